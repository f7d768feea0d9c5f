// Follows loops through branch stacks, from addresses and function bounds alone.
//
// Which places are the heads of loops, and which ways to a head enter its loop rather than go
// round it, is known only when all stacks and the code have been seen. So the tracker notes the
// visits to every place that may be a head, in a form that sightings.h can judge either way.
#pragma once

#include "libtrace/reports/branches/stacks.h"

struct pmu_trip_tracker *pmu_trip_tracker_create(struct pmu_tally *iterations,
                                                 struct pmu_tally *trips, pmu_stay_set *stays);
void pmu_trip_tracker_destroy(struct pmu_trip_tracker *tracker);

// `chain` holds only taken branches. All chains are from one run.
void pmu_track_trips(struct pmu_trip_tracker *tracker, const struct pmu_run *run,
                     struct pmu_stack chain);

// A number that is equal for locations in one function, or in one module where none is known.
uint64_t pmu_region_of(const struct pmu_run *run, pmu_id location);

// Whether an edge stays in one function or, where none is known, is short enough to. It may yet be
// a recursive call or its return.
bool pmu_edge_is_local(const struct pmu_run *run, pmu_id edge);
