// Turns what the stacks showed of a loop's head into its cycles and its trip count.
#pragma once

#include "libtrace/reports/branches/flow_cfg.h"
#include "libtrace/reports/branches/loops.h"

enum {
    // The standard deviations by which a count of entries may be off by chance.
    PMU_TRIP_DEVIATIONS = 3
};

// A tally of iterations or visits, at its probe, or of a last branch, at its source.
struct pmu_loop_tally {
    uint64_t offset, count;
    pmu_id module;
    enum pmu_tally_kind kind;
    pmu_id edge; // the key's `other`, or the last branch
    uint32_t value;
};

// Those of a flow, by kind, module and offset.
struct pmu_loop_tallies {
    PMU_VEC(struct pmu_loop_tally);
};

void pmu_loop_tallies_init(struct pmu_loop_tallies *index, const struct pmu_flow *flow);

// Where a loop is measured.
struct pmu_loop_probe {
    const struct pmu_flow_cfg *function;
    uint32_t head;
    // The head; or any node that each iteration passes, if no entry came between two visits to it.
    uint32_t node;
};

bool pmu_probe_was_visited(const struct pmu_loop_tallies *index, struct pmu_loop_probe probe);

// Sets the loop's cycles, from the iterations whose value has these flags.
void pmu_time_iterations(const struct pmu_loop_tallies *index, struct pmu_loop_probe probe,
                         uint32_t flags, struct pmu_loop *loop);

// Sets the loop's trip_mean, in visits to the probe, with trips_seen and is_lower_bound.
// `falls_in` counts the entries to the loop that are no jumps.
void pmu_measure_trips(const struct pmu_loop_tallies *index, struct pmu_loop_probe probe,
                       double falls_in, struct pmu_loop *loop);
