// Adds up the samples of one run. This is the hot loop: for each sample it looks up labels in
// arrays and adds into a small hash. Text is made once for each distinct thread or place.
#pragma once

#include "libtrace/analysis/profile/totals.h"

struct pmu_adder;

// `totals` and `run` must outlive it.
struct pmu_adder *pmu_adder_create(struct pmu_totals *totals, const struct pmu_run *run);
void pmu_adder_destroy(struct pmu_adder *adder);

// The fields and names that an adder uses for these totals.
pmu_wants pmu_adder_wants(const struct pmu_totals *totals);

void pmu_adder_add(struct pmu_adder *adder, const struct pmu_batch *batch);

// Moves the sums to the totals, once the run has ended and has all its tags.
PMU_MUST_CHECK struct pmu_error *pmu_adder_settle(struct pmu_adder *adder);
