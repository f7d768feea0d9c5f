// Follows loops through branch stacks, from addresses and function bounds alone.
//
// Which addresses are the heads of loops, and which jumps enter a loop rather than repeat it, is
// known only when all stacks and the code have been seen. So the target of each jump in a stack is
// a probe, whose visits in that stack are tallied, and loop_probes.h picks out those of the heads.
// Nothing carries over from one stack to the next, so any split of the input gives the same sums.
#pragma once

#include "libtrace/reports/branches/stacks.h"

// `counters` is by kind of tally.
struct pmu_loop_tracker *pmu_loop_tracker_create(struct pmu_tally_counter *counters);
void pmu_loop_tracker_destroy(struct pmu_loop_tracker *tracker);

// `chain` holds only taken branches. All chains are from one run.
void pmu_track_loops(struct pmu_loop_tracker *tracker, const struct pmu_run *run,
                     struct pmu_stack chain);

// A number that is equal for locations in one function, or in one module where none is known.
uint64_t pmu_region_of(const struct pmu_run *run, pmu_id location);

// Whether an edge stays in one function or, where none is known, is short enough to. It may yet be
// a recursive call or its return.
bool pmu_edge_is_local(const struct pmu_run *run, pmu_id edge);

bool pmu_starts_function(const struct pmu_run *run, pmu_id location);
