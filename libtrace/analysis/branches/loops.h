// The loops of a flow. A loop is a head, with the executed paths that lead from it to a branch
// back to it without going below it. Calls on the way are taken to return.
#pragma once

#include "libtrace/analysis/branches/flow.h"

struct pmu_loop {
    pmu_id head, back_edge; // locations; of several back edges, the source of the most taken
    uint64_t iterations;    // the ranges that run through the head
    uint64_t entries;       // the ranges and edges that come in from below
    uint64_t trips_seen;    // from start to end within one stack
    double trip_mean;       // NAN if no stack shows any of a trip
    bool is_lower_bound;    // the longest trips did not fit in a stack
    uint64_t cycles_p50;    // of an iteration with all that it calls; 0 if none was timed
    double cycles_mean;     // NAN if so
    // Of the loop's own code, without what it calls; NAN if unknown.
    double insns, ipc;
};

typedef PMU_VEC(struct pmu_loop) pmu_loop_vec;

// The flow's profile must have PMU_DETAIL_LOOPS.
void pmu_find_loops(const struct pmu_flow *flow, pmu_loop_vec *loops);
