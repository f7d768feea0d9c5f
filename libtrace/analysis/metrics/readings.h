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
};

typedef PMU_VEC(struct pmu_row_reading) pmu_reading_vec;

// One run, or as much of it as belongs to one cohort.
struct pmu_trial {
    uint32_t cohort;
    uint32_t repeats; // that perf stat -r folded into it, else 0
    double weight;    // how many runs it adds up; 0 if that is unknown
    // For the rows that have no reading of their own: the run's time, and no samples.
    pmu_reading_vec defaults;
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

    struct pmu_table variants; // of one column, and without --by of one missing cell
    struct pmu_strings variant_texts;

    struct pmu_map cohort_ids; // by family and variant; its positions are the ids
    PMU_VEC(struct pmu_cohort) cohorts;
    PMU_VEC(struct pmu_trial) runs;
    PMU_VEC(struct pmu_event_series) series;
    struct pmu_strings series_texts;
    pmu_reading_vec readings;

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

// Whether a key has one value for a whole run, as a tag has.
bool pmu_key_is_of_run(const char *key);

// Adds a run to a cohort, and returns its id. `cpuid` may be NULL.
uint32_t pmu_readings_add_run(struct pmu_readings *readings, uint32_t cohort, const char *cpuid,
                              const struct pmu_list *constants);

// Adds up the readings that belong together, and orders all by row and run.
void pmu_readings_settle(struct pmu_readings *readings);

void pmu_reading_add(struct pmu_row_reading *sum, const struct pmu_row_reading *part);
