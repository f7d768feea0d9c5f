// Follows loops through branch stacks, from addresses and function bounds alone.
//
// A head is the target of a backward branch within a function. A trip starts when control reaches
// a head other than by such a branch, and is over when the function runs code below the head.
// What a stack leaves open is recorded as it is, and judged in loops.c once the code is known.
#pragma once

#include "libtrace/analysis/branches/stacks.h"

struct pmu_trip_tracker *pmu_trip_tracker_create(struct pmu_tally *iterations,
                                                 struct pmu_tally *trips);
void pmu_trip_tracker_destroy(struct pmu_trip_tracker *tracker);

// `chain` holds only taken branches. All chains are from one run.
void pmu_track_trips(struct pmu_trip_tracker *tracker, const struct pmu_run *run,
                     struct pmu_stack chain);

// A number that is equal for locations in one function, or in one module where none is known.
uint64_t pmu_region_of(const struct pmu_run *run, pmu_id location);

// Whether an edge goes backward within a region. It may yet be a recursive call or its return.
bool pmu_edge_goes_back(const struct pmu_run *run, pmu_id edge);
