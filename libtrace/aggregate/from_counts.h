// Adds up the counts of one run.
#pragma once

#include "libtrace/aggregate/aggregate.h"

// Where and when an event was counted.
struct pmu_count_site {
    uint64_t time;
    pmu_id event, place;
    uint32_t cpu, unused;
};

// A zeroed one is empty.
struct pmu_count_sums {
    PMU_SET(struct pmu_count_site) sites;
    pmu_amount_vec sums; // by site
    double longest_ns;   // that any counter was enabled; 0 if none tells
};

// Leaves it empty.
void pmu_count_sums_deinit(struct pmu_count_sums *sums);

void pmu_count_sums_add(struct pmu_count_sums *sums, const struct pmu_aggregate *aggregate,
                        const struct pmu_count *count);

// Moves the sums to the aggregate, once the run has ended. `tags` is its run set there. The counted
// total of an event that the run also sampled is left out. Unless `interval` is 0, the key `time`
// is the start of a stretch of that length, and otherwise the end of a log's own interval.
PMU_MUST_CHECK struct pmu_error *pmu_count_sums_finish(struct pmu_count_sums *sums,
                                                       struct pmu_aggregate *aggregate,
                                                       const struct pmu_run *run, pmu_tuple tags,
                                                       uint64_t interval);
