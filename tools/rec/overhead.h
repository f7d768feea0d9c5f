// What sampling costs the command, from runs with and without it.
#pragma once

#include "tools/rec/settings.h"

// Sums over the pairs of runs. A zeroed one has none.
struct pmu_rec_overhead {
    uint64_t pairs;
    uint64_t sampled, unsampled; // elapsed nanoseconds
};

// Adds a pair, and states its cost in the sampled run.
void pmu_rec_overhead_add(struct pmu_rec_overhead *overhead, struct pmu_run *run,
                          const struct pmu_outcome *sampled, const struct pmu_outcome *unsampled);

// One line with the cost and, where that is high, a period that would bring it down. `period` is
// the mean period of the samples, or 0 if they have none in common. To be freed.
char *pmu_rec_overhead_text(const struct pmu_rec_overhead *overhead, double period);
