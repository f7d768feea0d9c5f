// What metrics are computed from: the amount of each event, in each row, in each run.
// Counts, samples and tables all come to this.
#pragma once

#include "libtrace/base/list.h"
#include "libtrace/base/map.h"
#include "libtrace/model/table.h"

#define PMU_ELAPSED_EVENT "elapsed"
#define PMU_RATIO_TABLE "ratio" // the kind of pmu-ratio's own

enum pmu_series_kind {
    PMU_SERIES_COUNTED,
    PMU_SERIES_SAMPLED,
    PMU_SERIES_PRINTED, // a metric that a log printed: several readings give their mean
    PMU_SERIES_DERIVED, // a column that may not be added up: several readings give nothing
};

// An event, across runs.
struct pmu_event_series {
    const char *name;
    const char *unit; // or NULL
    enum pmu_series_kind kind;
    bool is_incidental; // shown only if it is asked for
};

struct pmu_row_reading {
    double value;
    double samples;     // behind the value of a sampled event; NaN if that is unknown
    double period;      // what one more sample would add
    double running_pct; // the sum, over its parts, of the share of time that each was counted
    double spread;      // the standard error that perf stat -r gave, else 0
    uint32_t row, run, series;
    uint32_t group;  // equal and not 0 for events of a run that were counted together
    uint32_t parts;  // how many values were added up; 0 if there is no value
    uint32_t status; // enum pmu_count_status: that of a part without a value, if there was one
    bool is_idle;    // the parts without a value had no time in which to count, and leave no gap
};

typedef PMU_VEC(struct pmu_row_reading) pmu_reading_vec;

// Those of the sampled runs in a trial that are alike in their events and their time.
struct pmu_trial_member {
    double runs;
    bool is_timed;
    uint64_t elapsed_ns;       // of all together
    uint64_t start_ns, end_ns; // of each; one that is not timed ends with its last slice
    const uint32_t *lacks;     // the series that only other members sampled
    size_t lack_count;
};

enum pmu_trial_size {
    PMU_SIZE_KNOWN,
    PMU_SIZE_PRESUMED, // its table says nothing of runs, and is taken for one
    PMU_SIZE_UNKNOWN,  // it is some of the several runs of a table
};

// One run, or the runs that a table adds up, as far as they belong to one cohort.
struct pmu_trial {
    uint32_t cohort;
    uint32_t repeats; // that perf stat -r folded into it, else 0
    uint32_t origin;  // the same runs among those of all variants, plus one; else 0
    enum pmu_trial_size size;
    double weight; // how many runs it adds up; 1 if that is not known
    // For the rows that have no reading of their own: the run's time, and no samples.
    pmu_reading_vec defaults;

    // Where there are members, they tell the weight and the time of each row, and the default
    // for the time is one second.
    const struct pmu_trial_member *members;
    size_t member_count;
    uint64_t slice_ns; // the length of a row's slice of time; 0 if rows are not slices
};

// The runs that a value is taken over: those of one variant that agree in the tags among the keys.
struct pmu_cohort {
    pmu_u32_vec runs;
    const char *cpuid; // or NULL
    bool has_several_cpus;
    struct pmu_list constants; // NAME=VALUE, as far as all the runs agree
    struct pmu_list tags;      // KEY=VALUE, of the first run
};

// A zeroed one is empty.
struct pmu_readings {
    struct pmu_table rows; // of keys
    struct pmu_strings row_texts;
    pmu_u32_vec family_of_row; // rows of one family agree in their tags
    struct pmu_strings families;
    struct pmu_strings full_names; // of functions, as "NAME (QUALIFIER)"
    pmu_u32_vec name_sizes;        // by full name

    struct pmu_table variants; // of one column, and without --by of one missing cell
    struct pmu_strings variant_texts;

    struct pmu_map cohort_ids; // by family and variant; its positions are the ids
    struct pmu_map failures;   // the pairs of a family and a variant in which a run failed
    PMU_VEC(struct pmu_cohort) cohorts;
    PMU_VEC(struct pmu_trial) runs;
    PMU_VEC(struct pmu_event_series) series;
    struct pmu_strings series_texts;
    pmu_reading_vec readings;
    struct pmu_arena arena; // holds the members of trials
    uint64_t slice_ns;      // of the samples so far, if time is a key

    bool shows_cores; // the key `pmu` was asked for
    bool splits_runs; // a key divides a run by something other than time or CPU
};

void pmu_readings_deinit(struct pmu_readings *readings);

// The id of the series with this name and kind, which is added if there is none. `scale` turns an
// amount in series.unit into the unit that the series first had.
PMU_MUST_CHECK struct pmu_error *pmu_readings_series(struct pmu_readings *readings,
                                                     struct pmu_event_series series, uint32_t *id,
                                                     double *scale);

// Where cells belong: one for each key, and one more for the variant.
struct pmu_whereabouts {
    uint32_t row, cohort;
};

uint32_t pmu_readings_cohort(struct pmu_readings *readings, const struct pmu_cell *cells);
struct pmu_whereabouts pmu_readings_place(struct pmu_readings *readings,
                                          const struct pmu_cell *cells);

// A cohort of no variant, for the runs of the cells' family where a key such as `sym` divides each
// run among the variants. Once the readings are settled, its runs are in every variant.
uint32_t pmu_readings_common_cohort(struct pmu_readings *readings, const struct pmu_cell *cells);

static inline uint32_t pmu_readings_variant_of(const struct pmu_readings *readings, uint32_t run)
{
    return (uint32_t)readings->cohort_ids.keys.at[readings->runs.at[run].cohort];
}

// Keeps the variant of a run that failed, and its row if its tags tell that.
void pmu_readings_add_failure(struct pmu_readings *readings, const struct pmu_cell *cells);

// Whether a variant has runs in a family, and all of them failed.
bool pmu_readings_only_failed(const struct pmu_readings *readings, uint32_t family,
                              uint32_t variant);

// The text for the cells of a function with a qualifier. It lasts as long as the readings.
const char *pmu_readings_full_name(struct pmu_readings *readings, struct pmu_span name,
                                   struct pmu_span qualifier);
// A cell's text, without the qualifier if it is such a name.
struct pmu_span pmu_readings_name_of(const struct pmu_readings *readings, struct pmu_span text);

// After keys other than tags have been changed, makes one row of those that are equal.
void pmu_readings_merge_equal_rows(struct pmu_readings *readings);

// The cell of the key or variant `time`, in seconds; NaN if there is none.
double pmu_readings_time(const struct pmu_readings *readings, uint32_t row, uint32_t variant);

// Whether a key has one value for a whole run, as a tag has.
bool pmu_key_is_of_run(const char *key);

// Adds a run to a cohort, and returns its id. `cpuid` may be NULL.
uint32_t pmu_readings_add_run(struct pmu_readings *readings, uint32_t cohort, const char *cpuid,
                              const struct pmu_list *constants);

// Completes the cohorts, adds up the readings that belong together, and orders all by row and run.
void pmu_readings_settle(struct pmu_readings *readings);

void pmu_reading_add(struct pmu_row_reading *sum, const struct pmu_row_reading *part);
