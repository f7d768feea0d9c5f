// What a misprediction adds to the cycles of the range that follows it.
#pragma once

#include "libtrace/reports/branches/flow.h"

// The difference of the medians, averaged over the ranges that followed, by their mispredictions.
struct pmu_penalty {
    double cycles; // summed; a whole number, and so the same in any order
    uint64_t mispredicts;
};

static inline void pmu_penalty_add(struct pmu_penalty *sum, struct pmu_penalty more)
{
    sum->cycles += more.cycles;
    sum->mispredicts += more.mispredicts;
}

// By edge, to be freed.
struct pmu_penalty *pmu_penalties_of(const struct pmu_flow *flow);

// Missing if no range was timed after both outcomes.
static inline struct pmu_cell pmu_penalty_cell(struct pmu_penalty penalty)
{
    return pmu_cell_real(penalty.cycles / (double)penalty.mispredicts);
}
