// The call tree of one run, with the costs of its samples. If `inline` is a key or inlining is
// shown, each inlined call is a node of its own.
#pragma once

#include "libtrace/aggregate/aggregate.h"
#include "libtrace/aggregate/code_tuples.h"

// A frame's node below one context.
struct pmu_frame_node {
    pmu_tuple context;
    pmu_node node; // 0 until known
};

// Set `code`, and zero the rest.
struct pmu_chain_sums {
    struct pmu_code_tuples *code;
    struct pmu_call_tree tree; // as that of the aggregate, but its contexts lack the run's tags
    struct pmu_costs ends;     // by the event's id in the run
    PMU_VEC(bool) has_chain;   // likewise: whether any of its samples had one
    // Most frames occur in one context only.
    PMU_VEC(struct pmu_frame_node) first_node_of_frame;
    struct pmu_map later_nodes; // by context and frame
    bool has_inliners;
    pmu_u32_vec pending_frames, pending_scopes;
};

void pmu_chain_sums_deinit(struct pmu_chain_sums *tree);

// Takes a batch with each sample's context and the tuple that `code` gave it.
void pmu_chain_sums_add(struct pmu_chain_sums *tree, const struct pmu_batch *batch,
                        const pmu_tuple *contexts, const pmu_tuple *leaves);

// Moves it all to the aggregate, to which `events` have been added.
void pmu_chain_sums_finish(struct pmu_chain_sums *tree, const pmu_run_events *events,
                           pmu_tuple tags, struct pmu_aggregate *aggregate);
