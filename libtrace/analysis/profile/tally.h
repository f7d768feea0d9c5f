// Adds up the samples of one run. This is the hot loop: for each sample it looks up labels in
// arrays and adds into a small hash. Text is made once for each distinct thread or place.
#pragma once

#include "libtrace/analysis/profile/totals.h"

struct pmu_tally;

// `totals` and `run` must outlive it.
struct pmu_tally *pmu_tally_create(struct pmu_totals *totals, const struct pmu_run *run);
void pmu_tally_destroy(struct pmu_tally *tally);

// The fields and names that a tally uses for these totals.
pmu_wants pmu_tally_wants(const struct pmu_totals *totals);

void pmu_tally_add(struct pmu_tally *tally, const struct pmu_batch *batch);

// Moves the sums to the totals, once the run has ended and has all its tags.
PMU_MUST_CHECK struct pmu_error *pmu_tally_settle(struct pmu_tally *tally);
