// The run sets of an aggregate, as metrics need them. A set is usually one run. A table that adds
// up several runs gives a set with several members, which its rows do not tell apart.
#pragma once

#include "libtrace/aggregate/aggregate.h"

// Amounts of one set, in order of series.
struct pmu_amount_range {
    const struct pmu_amount *at;
    size_t count;
};

struct pmu_set_member {
    const struct pmu_run_group *group;
    pmu_u32_vec lacks; // the series that only other members sampled
};

struct pmu_run_set {
    pmu_tuple tuple; // its tags
    PMU_VEC(struct pmu_set_member) members;
    pmu_u32_vec events; // of the aggregate, that any member sampled
    bool is_sampled;    // even if only a dummy event was
    bool has_failed;    // and so is left out, and has no members
    unsigned flags;     // of any group
    enum pmu_run_count certainty;
    uint32_t folded_runs; // how many runs perf stat -r averaged into it, else 0
    double seconds;       // that its first member took, to the precision that the input gave
    uint64_t slice_ns;    // the length of a row's slice of time; 0 if rows are not slices
    uint64_t last_end_ns; // of its slices
    // For the rows that have no amount of their own: no samples, and one second of time, which the
    // members then scale. In order of series.
    pmu_amount_vec defaults;
};

// The series that the cost of a sampled event gives, named as the columns of a profile are.
enum pmu_cost_series {
    PMU_COST_PERIOD,   // EVENT
    PMU_COST_SAMPLES,  // samples(EVENT)
    PMU_COST_CHILDREN, // children(EVENT), only where all of the input has that column
    PMU_COST_SERIES_LIMIT,
};

struct pmu_run_sets {
    struct pmu_aggregate *aggregate;
    size_t key; // PMU_RUN_SET_KEY
    PMU_VEC(struct pmu_run_set);
    pmu_u32_vec of_value;   // plus one, by the value of that key
    struct pmu_costs costs; // by event and set
    uint32_t (*series_of_event)[PMU_COST_SERIES_LIMIT];
    size_t series_per_event;
    uint64_t failed_runs;      // that are left out
    const char *failed_status; // the exit tag of the first of those
    bool are_interrupted;      // all runs are, and so are used even if the command failed
};

// Fills zeroed sets, and adds to `series` what the sets that are used have sampled. Fails if runs
// that are to be left out share their rows with others.
PMU_MUST_CHECK struct pmu_error *pmu_run_sets_init(struct pmu_run_sets *sets,
                                                   struct pmu_aggregate *aggregate,
                                                   bool keeps_failed_runs,
                                                   struct pmu_series_table *series);
void pmu_run_sets_deinit(struct pmu_run_sets *sets);

// Completes the sets that are used. It comes after the input's own series are added, as one of
// those may give the elapsed time another unit.
void pmu_describe_run_sets(struct pmu_run_sets *sets, struct pmu_series_table *series);

static inline uint32_t pmu_set_of_row(const struct pmu_run_sets *sets, pmu_tuple row)
{
    return sets->of_value.at[pmu_tuple_values(&sets->aggregate->tuples, row)[sets->key]] - 1;
}

// Appends an amount for each series of each event that a row has a cost of.
void pmu_add_costs_of_row(const struct pmu_run_sets *sets, pmu_tuple row, pmu_amount_vec *amounts);
