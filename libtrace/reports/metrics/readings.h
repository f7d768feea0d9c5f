// An aggregate, laid out for metrics: the amount of each event, in each row, in each run.
#pragma once

#include "libtrace/aggregate/compare.h"
#include "libtrace/metrics/definitions.h"
#include "libtrace/reports/metrics/run_sets.h"

#define PMU_RATIO_TABLE "ratio" // the kind of pmu-ratio's own

struct pmu_repeats_key {
    pmu_tuple tags; // the values of the keys that are tags, without the variant
    uint32_t variant;
};

// The runs that a value is taken over: those of one variant that agree in the tags among the keys.
struct pmu_repeats {
    struct pmu_repeats_key key;
    pmu_u32_vec runs;      // in ascending order; none if all failed
    const char *failed_in; // if runs failed, and so are left out: " in " and its tags, or ""
    const struct pmu_run_group *first;
    const char *cpuid; // or NULL
    bool has_several_cpus;
    struct pmu_list constants; // NAME=VALUE, as far as all the runs agree
};

// A run set as one of some repeats. It is among several if a key such as `sym` gives the variants.
struct pmu_repeat {
    uint32_t repeats, set;
};

// A zeroed one is empty.
struct pmu_readings {
    struct pmu_run_table run_table;
    struct pmu_run_sets sets;

    struct pmu_table rows;     // of keys
    pmu_u32_vec tags_of_row;   // the `tags` of its repeats
    struct pmu_table variants; // of one column, and without --by of one missing cell

    PMU_SET(struct pmu_repeats_key) repeats_keys;
    PMU_VEC(struct pmu_repeats) repeats; // in the same order
    PMU_SET(struct pmu_repeat) runs;

    struct pmu_series_table series; // the first is sampled, if any is
    pmu_amount_vec amounts;         // by row, run and series

    bool shows_cores;    // the key `pmu` was asked for
    bool has_given_keys; // by -s
    bool has_only_tags;  // among its keys
    bool splits_runs;    // a key divides a run by something other than time or CPU
};

void pmu_readings_deinit(struct pmu_readings *readings);

// Frees the amounts and the runs, which a report that is computed and ranked does without.
void pmu_readings_drop_runs(struct pmu_readings *readings);

struct pmu_readings_options {
    const struct pmu_definitions *definitions; // tell which tags serve as constants
    const char *by;                            // the key whose values are the variants, or NULL
    bool keeps_failed_runs;
};

// Takes the amounts and the runs out of a complete aggregate with the key PMU_RUN_SET_KEY, which
// is not needed afterwards.
PMU_MUST_CHECK struct pmu_error *pmu_readings_finish(struct pmu_readings *readings,
                                                     struct pmu_aggregate *aggregate,
                                                     const struct pmu_readings_options *options,
                                                     struct pmu_notes *notes);

// The runs of a row in a variant, or NULL if it has none, not even failed ones.
const struct pmu_repeats *pmu_readings_repeats(const struct pmu_readings *readings, uint32_t row,
                                               uint32_t variant);

// The cell of the key or variant `time`, in seconds; NaN if there is none.
double pmu_readings_time(const struct pmu_readings *readings, uint32_t row, uint32_t variant);
