// What the parts of the collector share: the run or table that is being turned into readings.
#pragma once

#include "libtrace/analysis/metrics/collect.h"
#include "libtrace/model/roster.h"

struct pmu_intake {
    const struct pmu_collect_options *options;
    struct pmu_readings *readings;
    struct pmu_notes *notes;
    const struct pmu_run *run;

    // What is known of the run.
    const char *cpuid;
    struct pmu_list constants;
    pmu_reading_vec defaults;
    uint64_t repeats;

    uint64_t failed_runs, failed_rows; // of a table, that were left out

    struct pmu_map trials;  // the ids of its parts, by cohort and a number that tells runs apart
    struct pmu_cell *cells; // the keys and then the variant, for the caller to fill
    struct pmu_table texts; // holds the text of cells
};

// Takes the CPU and the constants from the notes of `table`, which may be NULL, and else from the
// run.
void pmu_intake_begin(struct pmu_intake *intake, const struct pmu_run *run,
                      const struct pmu_table *table);
void pmu_intake_end(struct pmu_intake *intake);

// How many cells there are, and the name of each; NULL for the variant if there is no --by.
size_t pmu_intake_width(const struct pmu_intake *intake);
const char *pmu_intake_key(const struct pmu_intake *intake, size_t cell);

// Missing if the run has no such tag.
struct pmu_cell pmu_intake_tag(struct pmu_intake *intake, const char *key);

// A count, if that is how the text reads, or else the text.
struct pmu_cell pmu_intake_cell(struct pmu_intake *intake, struct pmu_span text);

// The id of the run's part in a cohort, which is added if it is new.
uint32_t pmu_intake_trial(struct pmu_intake *intake, uint32_t cohort, uint32_t number);

// A reading of so many seconds of elapsed time.
struct pmu_row_reading pmu_intake_elapsed(struct pmu_intake *intake, double seconds);

// Notes that a run failed: one with the tags of `group`, and else those of the run at hand.
void pmu_intake_failure(struct pmu_intake *intake, const struct pmu_run_group *group);

// Whether a run with this `exit` tag, or NULL, is to be left out.
bool pmu_intake_has_failed(const struct pmu_intake *intake, const char *exit_tag);

// ---- intake_counts.c ----

struct pmu_count_site {
    uint64_t time;
    pmu_id event, place;
    uint32_t cpu, unused;
};

// The counts of one run, added up as far as the keys allow.
struct pmu_count_sums {
    PMU_SET(struct pmu_count_site) sites;
    pmu_reading_vec sums; // by site
};

void pmu_count_sums_deinit(struct pmu_count_sums *sums);
void pmu_count_sums_add(struct pmu_count_sums *sums, const struct pmu_readings *readings,
                        const struct pmu_count *count);

// Leaves out the events that `profile`, if it is not NULL, has samples of.
PMU_MUST_CHECK struct pmu_error *pmu_intake_counts(struct pmu_intake *intake,
                                                   const struct pmu_count_sums *sums,
                                                   const struct pmu_table *profile);

// ---- intake_runs.c ----

// The runs that share rows of a table.
struct pmu_pooled_runs {
    const struct pmu_run_group *group; // one of them, for its tags; NULL if all are left out
    struct pmu_trial trial;            // without a cohort or defaults
    struct pmu_list events;            // that any of them is known to have sampled
    bool knows_time;                   // of some row
    uint64_t last_slice_end_ns;
};

// Which runs are behind which rows of a table. A zeroed one is empty.
struct pmu_table_runs {
    struct pmu_roster roster;
    struct pmu_pools pools;         // none if the table does not tell of its runs
    struct pmu_pooled_runs *pooled; // by pool
    bool *keeps_row;                // false for those of runs that failed
};

void pmu_table_runs_deinit(struct pmu_table_runs *runs);

// The series that a column of the table is read into.
struct pmu_named_series {
    const char *name;
    uint32_t id;
};

typedef PMU_VEC(struct pmu_named_series) pmu_named_series_vec;

// Fails if the table's slices of time are unlike the others, or if its rows add up runs that failed
// with runs that did not.
PMU_MUST_CHECK struct pmu_error *pmu_intake_table_runs(struct pmu_intake *intake,
                                                       const struct pmu_table *table,
                                                       const pmu_named_series_vec *series,
                                                       bool is_of_one_run,
                                                       struct pmu_table_runs *runs);

// ---- intake_table.c ----

// Whether a column numbers repeats: `run`, and in a user's table also `rep`, `trial` and the like.
bool pmu_column_tells_repeats(const struct pmu_table *table, const struct pmu_column *column);

// `is_of_one_run` for a profile that was made here, of the run's own samples.
PMU_MUST_CHECK struct pmu_error *
pmu_intake_table(struct pmu_intake *intake, const struct pmu_table *table, bool is_of_one_run);
