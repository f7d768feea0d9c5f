// Turns what the stacks showed of a loop's head into its cycles and its trip count.
#pragma once

#include "libtrace/reports/branches/flow_cfg.h"
#include "libtrace/reports/branches/loops.h"

enum {
    // The standard deviations by which a count of entries may be off by chance.
    PMU_TRIP_DEVIATIONS = 3
};

// A flow's findings of iterations and trips, by the location that they were seen at.
struct pmu_sightings {
    pmu_u32_vec findings; // positions in the profile
    pmu_u32_vec first;    // by location, and one more: a position in `findings`
};

void pmu_sightings_init(struct pmu_sightings *sightings, const struct pmu_flow *flow);
void pmu_sightings_deinit(struct pmu_sightings *sightings);

// Where a loop was watched.
struct pmu_lookout {
    const struct pmu_flow_cfg *routine;
    uint32_t head;
    // The head; or any node that each round passes, if no entry came between two visits to it.
    uint32_t node;
};

bool pmu_sightings_exist(const struct pmu_sightings *sightings, struct pmu_lookout lookout);

// Sets the loop's cycles.
void pmu_time_iterations(const struct pmu_sightings *sightings, struct pmu_lookout lookout,
                         struct pmu_loop *loop);

// Sets the loop's trip_mean, in visits to the lookout, with trips_seen and is_lower_bound.
// Its entries must be set.
void pmu_measure_trips(const struct pmu_sightings *sightings, struct pmu_lookout lookout,
                       struct pmu_loop *loop);
