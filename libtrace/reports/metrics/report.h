// pmu-ratio's result: for each row, kind of core and metric, a value in each variant.
#pragma once

#include "libtrace/metrics/choose.h"
#include "libtrace/metrics/request.h"
#include "libtrace/reports/metrics/estimate.h"
#include "libtrace/reports/metrics/readings.h"

#define PMU_MULTIPLEXED "multiplexed"   // how that caveat starts
#define PMU_IS_OUTLIER " is an outlier" // how that one ends

struct pmu_metric_options {
    const struct pmu_definitions *definitions;
    struct pmu_list names;       // metrics, groups and events; none for all that can be computed
    struct pmu_list extra_names; // with no `names`, metrics and events to show in any case
    const char *model;           // overrides the recording's, unless it is NULL
    struct pmu_list constants;   // NAME=VALUE, which override the recording's
    const char *baseline;        // a variant, or NULL
    double confidence;           // between 0 and 1
    uint64_t min_samples;
    enum pmu_center center;
    bool shows_speedup; // a change is the baseline over the variant, and not the reverse
    bool adds_geomean;
    bool keeps_terms;
};

// A metric or an event, in one set of modes.
struct pmu_measure {
    struct pmu_request request;
    const char *name; // with its modes, where those tell it from another
    const char *unit; // or NULL
    bool has_value;   // anywhere
    bool is_watched;  // conclusions are likely to rest on it, so what is odd about it is a warning
    bool is_left_out; // it has no lines any more
};

// People are not shown the members of a group that have no value at all. A warning names those.
static inline bool pmu_measure_is_shown(const struct pmu_measure *measure)
{
    return !measure->is_left_out && (measure->has_value || !measure->request.group);
}

// A number that is missing is NaN.
struct pmu_value {
    double value, runs, change;                  // the change is as shown, also as a speedup
    struct pmu_bounds interval, change_interval; // seldom symmetric
    const char *caveat;                          // what is wrong or missing; "" if nothing is
    const struct pmu_choice *choice;             // NULL if the row has no run of this variant
    double fewest_samples;                       // behind any of its events, if they were sampled
    struct pmu_bounds over_baseline;     // of its ratio, whatever is shown; an end may be infinite
    const struct pmu_evidence *evidence; // an empty one, that of pmu_no_value, for a lone count
};

extern const struct pmu_value pmu_no_value;

// Whether the row has runs of the value's variant, and all of them failed.
static inline bool pmu_value_has_failed(const struct pmu_value *value)
{
    return value->runs == 0;
}

// Whether the row has runs of the value's variant, if only failed ones.
static inline bool pmu_value_has_runs(const struct pmu_value *value)
{
    return value->choice || pmu_value_has_failed(value);
}

// The row of the lines that are the geometric mean of the others. They come last.
#define PMU_GEOMEAN_ROW UINT32_MAX

struct pmu_report_line {
    uint32_t row, measure; // the row is one of the readings, or PMU_GEOMEAN_ROW
    const char *core;      // or NULL
    size_t values;         // where its values start, one for each variant
};

struct pmu_metric_report {
    const struct pmu_metric_options *options;
    const struct pmu_readings *readings;
    PMU_VEC(struct pmu_measure) measures;
    PMU_VEC(struct pmu_report_line) lines; // those of a row lie together, and within it, of a core
    PMU_VEC(struct pmu_value) values;
    size_t variant_count, baseline;
    bool shows_cores;
    struct pmu_notes notes;

    struct pmu_bound_formulas *formulas;
    struct pmu_strings texts;
    struct pmu_arena arena;
};

#define PMU_AUTO_METRIC_REPORT PMU_AUTO(pmu_metric_report_deinit) struct pmu_metric_report

// Fills a zeroed report, which the options and the readings must outlive. It fails if nothing that
// was asked for has counts in the input; any other gap is a warning.
PMU_MUST_CHECK struct pmu_error *pmu_report_compute(struct pmu_metric_report *report,
                                                    const struct pmu_metric_options *options,
                                                    const struct pmu_readings *readings);
void pmu_metric_report_deinit(struct pmu_metric_report *report);

static inline const struct pmu_value *pmu_report_value(const struct pmu_metric_report *report,
                                                       const struct pmu_report_line *line,
                                                       size_t variant)
{
    return &report->values.at[line->values + variant];
}

static inline const struct pmu_measure *pmu_report_measure(const struct pmu_metric_report *report,
                                                           const struct pmu_report_line *line)
{
    return &report->measures.at[line->measure];
}

// ---- report_lines.c ----

// The tag whose values are the variants, or NULL.
const char *pmu_report_by(const struct pmu_metric_report *report);

// The lines of one row and one kind of core.
struct pmu_report_block {
    const struct pmu_report_line *at;
    size_t count;
};

struct pmu_report_block pmu_next_block(const struct pmu_metric_report *report,
                                       struct pmu_report_block last);

#define pmu_each_block(block, report)                          \
    for (struct pmu_report_block block = {(report)->lines.at}; \
         ((block) = pmu_next_block(report, block)).count;)

// A line's cell in a column of the readings' rows. The geometric mean has the text "geomean" in the
// first, even among numbers, and nothing in the others.
struct pmu_cell pmu_report_key(const struct pmu_metric_report *report,
                               const struct pmu_report_line *line, size_t column);

// Appends the keys of a line and its core, as "app, main, cpu_core".
void pmu_put_report_keys(struct pmu_buffer *out, const struct pmu_metric_report *report,
                         const struct pmu_report_line *line);
void pmu_put_report_variant(struct pmu_buffer *out, const struct pmu_metric_report *report,
                            size_t variant);

// Appends words such as "elapsed of gzip in v=new".
void pmu_put_report_subject(struct pmu_buffer *out, const struct pmu_metric_report *report,
                            const struct pmu_report_line *line, size_t variant);

// Whether this is its name, perhaps without the modes that it has gained, as in cycles:u.
bool pmu_measure_answers_to(const struct pmu_measure *measure, const char *name);

// The measure of just this name, or else the first that answers to it.
bool pmu_report_find_measure(const struct pmu_metric_report *report, const char *name,
                             size_t *measure);

// ---- change.c ----

// A step of pmu_report_compute(), as are the functions of the next two files.
void pmu_report_compare(struct pmu_metric_report *report);

// Appends what a variant's change is: "tuned / base", or as a speedup "base / tuned".
void pmu_put_change_label(struct pmu_buffer *out, const struct pmu_metric_report *report,
                          size_t variant);

// Whether the runs tell the value from the baseline's, so that the change cannot be 1.
bool pmu_change_is_beyond_noise(const struct pmu_value *value);

// Whether the change has no interval only because what it divides by may be 0.
static inline bool pmu_change_is_unbounded(const struct pmu_value *value)
{
    return !isnan(value->change) && !isnan(value->over_baseline.lo) &&
           isnan(value->change_interval.lo);
}

// ---- geomean.c ----

void pmu_report_add_geomean(struct pmu_metric_report *report);

// ---- run_checks.c ----

void pmu_report_check_runs(struct pmu_metric_report *report);

// ---- long_table.c ----

// Adds a column for each key, and one for the core if the report shows that.
void pmu_report_add_key_columns(const struct pmu_metric_report *report, struct pmu_table *table);
// Fills those columns, and returns the next cell.
struct pmu_cell *pmu_report_put_keys(const struct pmu_metric_report *report,
                                     const struct pmu_report_line *line, struct pmu_table *table,
                                     struct pmu_cell *cells);
struct pmu_cell pmu_report_variant_cell(const struct pmu_metric_report *report, size_t variant,
                                        struct pmu_table *table);

// Fills an empty table with a row for each value, and the notes.
PMU_MUST_CHECK struct pmu_error *pmu_report_long_table(const struct pmu_metric_report *report,
                                                       struct pmu_table *table);

// ---- rank.c ----

struct pmu_ranking {
    bool is_by_measure, is_ascending;
    size_t measure;       // rows go by its value in the baseline, or else in the first variant
    bool is_by_change;    // or by its change instead, in the first variant that is compared
    uint64_t top;         // 0 for all
    double percent_limit; // a row stays if it has this share of any event
};

// Orders and cuts whole rows of keys. The geometric mean stays last, and is of the cut rows too.
void pmu_report_rank(struct pmu_metric_report *report, const struct pmu_ranking *ranking);

// A suite that was counted with the default events is about its time, and the rest would fill many
// columns. Takes out the lines of such routine measures, unless they are watched, and notes them.
void pmu_report_leave_out_routine(struct pmu_metric_report *report);

// ---- gate.c ----

struct pmu_gate {
    char *name; // of a measure
    double percent;
    bool is_above;
};

// Adds a line of words to `trips` for each value whose change is wholly beyond the gate.
// So it does for each variant with a failed run. It fails if there is nothing to judge.
PMU_MUST_CHECK struct pmu_error *pmu_report_check_gate(struct pmu_metric_report *report,
                                                       const struct pmu_gate *gate,
                                                       struct pmu_strings *trips);
