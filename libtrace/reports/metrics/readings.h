// An aggregate, laid out for metrics: the amount of each event, in each row, in each run.
// A value is taken over repeats, which are run sets. A run set is usually one run; a table that
// adds up several runs gives a set with several members.
#pragma once

#include "libtrace/aggregate/compare.h"
#include "libtrace/metrics/definitions.h"

#define PMU_RATIO_TABLE "ratio" // the kind of pmu-ratio's own

// Amounts of one run, in order of series.
struct pmu_amount_range {
    const struct pmu_amount *at;
    size_t count;
};

// Runs of one set that have the same events and the same length.
struct pmu_set_member {
    double runs;
    bool is_timed;
    uint64_t elapsed_ns;       // of all together
    double seconds;            // the same, to the precision that the input gave
    uint64_t start_ns, end_ns; // of each; one that is not timed ends with its last slice
    const uint32_t *lacks;     // the series that only other members sampled
    size_t lack_count;
};

// One run, or the runs that a table adds up.
struct pmu_run_set {
    uint32_t repeats;     // the id of the repeats that it belongs to
    uint32_t folded_runs; // how many runs perf stat -r averaged into it, else 0
    enum pmu_run_count certainty;
    uint64_t slice_ns; // the length of a row's slice of time; 0 if rows are not slices
    const struct pmu_set_member *members;
    size_t member_count;
    // For the rows that have no amount of their own: no samples, and one second of time, which the
    // members then scale.
    struct pmu_amount_range defaults;
};

// The runs that a value is taken over: those of one variant that agree in the tags among the keys.
struct pmu_repeats {
    pmu_u32_vec runs;  // in ascending order
    const char *cpuid; // or NULL
    bool has_several_cpus;
    struct pmu_list constants; // NAME=VALUE, as far as all the runs agree
};

// A variant whose workload failed, in its runs with some tags.
struct pmu_failure {
    uint32_t variant;
    bool is_total;    // no such run went well
    const char *tags; // their values, for people; "" if no key is a tag
};

// A zeroed one is empty.
struct pmu_readings {
    struct pmu_table rows;     // of keys
    pmu_u32_vec tags_of_row;   // equal for rows that agree in their tags
    struct pmu_table variants; // of one column, and without --by of one missing cell

    struct pmu_map repeats_ids; // by the pair of tags and variant; its positions are the ids
    PMU_VEC(struct pmu_repeats) repeats;
    struct pmu_map failure_ids; // likewise
    PMU_VEC(struct pmu_failure) failures;
    PMU_VEC(struct pmu_run_set) runs;

    struct pmu_series_table series;
    pmu_amount_vec amounts; // by row, run and series
    struct pmu_arena arena;

    bool shows_cores; // the key `pmu` was asked for
    bool splits_runs; // a key divides a run by something other than time or CPU
};

void pmu_readings_deinit(struct pmu_readings *readings);

struct pmu_readings_options {
    const struct pmu_definitions *definitions; // tell which tags serve as constants
    const char *by;                            // the key whose values are the variants, or NULL
    bool keeps_failed_runs;
};

// Fills zeroed readings from an aggregate that has the key PMU_RUN_SET_KEY.
PMU_MUST_CHECK struct pmu_error *pmu_readings_init(struct pmu_readings *readings,
                                                   struct pmu_aggregate *aggregate,
                                                   const struct pmu_readings_options *options,
                                                   struct pmu_notes *notes);

// The runs of a row in a variant, or NULL if it has none that are used.
const struct pmu_repeats *pmu_readings_repeats(const struct pmu_readings *readings, uint32_t row,
                                               uint32_t variant);

// Whether it has runs, and all of them failed.
bool pmu_readings_only_failed(const struct pmu_readings *readings, uint32_t row, uint32_t variant);

// The cell of the key or variant `time`, in seconds; NaN if there is none.
double pmu_readings_time(const struct pmu_readings *readings, uint32_t row, uint32_t variant);
