// Adds up the samples of one run. This is the hot loop: for each sample it looks up tuples in
// arrays and adds into a small hash. Text is made once for each distinct thread or location.
#pragma once

#include "libtrace/aggregate/aggregate.h"

struct pmu_sample_sums;

// `aggregate` and `run` must outlive it.
struct pmu_sample_sums *pmu_sample_sums_create(struct pmu_aggregate *aggregate,
                                               struct pmu_run *run);
void pmu_sample_sums_destroy(struct pmu_sample_sums *sums);

// The fields and names that the aggregate's keys need.
pmu_wants pmu_sample_sums_wants(const struct pmu_aggregate *aggregate);

void pmu_sample_sums_add(struct pmu_sample_sums *sums, const struct pmu_batch *batch);

// Moves the sums to the aggregate, once the run has ended. `tags` is its run set there.
PMU_MUST_CHECK struct pmu_error *pmu_sample_sums_finish(struct pmu_sample_sums *sums,
                                                        pmu_tuple tags);
