// How many instructions an iteration of a loop executes.
#pragma once

#include "libtrace/reports/branches/flow_cfg.h"

// What the caller knows of a loop.
struct pmu_loop_passes {
    double visits; // to its head, for each entry; NAN if unknown
    double exits;  // the ranges that leave it
};

// By loop, to be freed: the instructions for each visit to its head, with inner loops but without
// callees. NAN if some of the code, or the visits of an inner loop, are unknown.
double *pmu_insns_of_loops(const struct pmu_flow_cfg *function,
                           const struct pmu_loop_passes *passes);
