// The run sets of an aggregate, as metrics need them.
#pragma once

#include "libtrace/reports/metrics/readings.h"

struct pmu_set_source {
    pmu_tuple tuple;    // its tags
    pmu_u32_vec groups; // of the aggregate's runs
    pmu_u32_vec events; // of the aggregate, that any group sampled
    bool is_sampled;    // even if only a dummy event was
    bool has_failed;    // and so is left out
    bool has_rows;
    unsigned flags;               // of any group
    uint64_t last_end_ns;         // of its slices of time
    struct pmu_run_set described; // all but its `repeats`
};

struct pmu_run_sets {
    struct pmu_aggregate *aggregate;
    size_t key; // PMU_RUN_SET_KEY
    PMU_VEC(struct pmu_set_source);
    pmu_u32_vec of_value;      // plus one, by the value of that key
    struct pmu_costs costs;    // by event and set
    uint64_t failed_runs;      // that are left out
    const char *failed_status; // the exit tag of the first of those
    bool are_interrupted;      // all runs are, and so are used even if the command failed
};

// Fills zeroed sets. Fails if runs that are to be left out share their rows with others.
PMU_MUST_CHECK struct pmu_error *pmu_run_sets_init(struct pmu_run_sets *sets,
                                                   struct pmu_aggregate *aggregate,
                                                   bool keeps_failed_runs);
void pmu_run_sets_deinit(struct pmu_run_sets *sets);

static inline uint32_t pmu_set_of_row(const struct pmu_run_sets *sets, pmu_tuple row)
{
    return sets->of_value.at[pmu_tuple_values(&sets->aggregate->tuples, row)[sets->key]] - 1;
}

// The mean period of an event in a set, or 0 if that is unknown.
double pmu_set_period(const struct pmu_run_sets *sets, uint32_t set, uint32_t event);

// Fills a set's `described`. `series_of_event` is by event of the aggregate.
void pmu_describe_run_set(struct pmu_run_sets *sets, uint32_t set, const uint32_t *series_of_event,
                          struct pmu_readings *readings);

// Appends NAME=VALUE for each constant that a group's tags and facts give to formulas.
void pmu_list_constants(const struct pmu_run_group *group,
                        const struct pmu_definitions *definitions, struct pmu_list *constants);
