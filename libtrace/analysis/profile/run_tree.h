// The call tree of one run, with the costs of its samples. If `inline` is a key or inlining is
// shown, each inlined call is a node of its own.
#pragma once

#include "libtrace/analysis/profile/places.h"
#include "libtrace/analysis/profile/totals.h"

// A frame's node below one context.
struct pmu_frame_node {
    pmu_label context;
    pmu_node node; // 0 until known
};

// Set `places`, and zero the rest.
struct pmu_run_tree {
    struct pmu_places *places;
    struct pmu_call_tree tree; // as that of the totals, but its contexts lack the run's tags
    struct pmu_costs ends;     // by the event's id in the run
    PMU_VEC(bool) has_chain;   // likewise: whether any of its samples had one
    // Most frames occur in one context only.
    PMU_VEC(struct pmu_frame_node) first_node_of_frame;
    struct pmu_map later_nodes; // by context and frame
    bool has_inliners;
    pmu_u32_vec pending_frames, pending_scopes;
};

void pmu_run_tree_deinit(struct pmu_run_tree *tree);

// Takes a batch with each sample's context and the label that `places` gave it.
void pmu_run_tree_add(struct pmu_run_tree *tree, const struct pmu_batch *batch,
                      const pmu_label *contexts, const pmu_label *leaves);

// Moves it all to the totals, to which `events` have been added.
void pmu_run_tree_settle(struct pmu_run_tree *tree, const pmu_run_events *events, pmu_label tags,
                         struct pmu_totals *totals);
