// Picks out what the tracker tallied at a loop's head: its cycles, and its visits in one stack.
#pragma once

#include "libtrace/reports/branches/flow_cfg.h"
#include "libtrace/reports/branches/loops.h"

// A tally of iterations or visits, at its probe.
struct pmu_loop_tally {
    uint64_t offset, count;
    pmu_id module;
    enum pmu_tally_kind kind;
    pmu_id jump; // the key's `other`
    uint32_t value;
};

// Those of a flow, by kind, module and offset.
struct pmu_loop_tallies {
    PMU_VEC(struct pmu_loop_tally);
    double ranges_of_a_stack;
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

// The probe's node is the target of the loop's back edge, which each stack that repeats it has.
struct pmu_loop_stacks pmu_stacks_of_loop(const struct pmu_loop_tallies *index,
                                          struct pmu_loop_probe probe);
