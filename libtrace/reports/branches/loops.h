// The loops of a flow that were seen to go round, as code/loop_forest.h defines them.
#pragma once

#include "libtrace/reports/branches/flow.h"
#include "libtrace/reports/branches/trip_counts.h"

struct pmu_loop {
    pmu_id module;
    uint64_t head;       // an offset
    pmu_id back_edge;    // a location: the source of its most taken backward branch
    uint64_t iterations; // the ranges that run through the head
    uint32_t depth;      // 1 for an outermost loop
    uint64_t outer_head; // of the next loop out, if there is one
    // It has inner loops, and neither its code nor an entry was seen to tell which is the outer.
    bool is_nest_guessed;
    bool has_unclear_entries; // it lies in no known function, and is also entered past its head
    uint64_t entries, exits;  // that were seen
    struct pmu_trips trips;   // in iterations
    uint64_t cycles_p50;      // of an iteration with all that it calls; 0 if none was timed
    double cycles_mean;       // NAN if so
    // Of the loop's own code, without what it calls; NAN if unknown.
    double insns, ipc;
};

typedef PMU_VEC(struct pmu_loop) pmu_loop_vec;

// The flow's profile must have PMU_DETAIL_LOOPS.
void pmu_find_loops(const struct pmu_flow *flow, pmu_loop_vec *loops);
