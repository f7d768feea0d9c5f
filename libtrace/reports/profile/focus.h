// The part of the call tree that a query is about.
#pragma once

#include "libtrace/reports/profile/graph.h"

// Whether each node is a frame of the query's function. Fails if none is. To be freed either way.
PMU_MUST_CHECK struct pmu_error *pmu_find_focus(const struct pmu_aggregate *aggregate,
                                                const struct pmu_graph_query *query,
                                                bool **is_focus);

// A tree of contexts and frames, like that of the aggregate.
struct pmu_focused_tree {
    const struct pmu_call_tree *tree;
    const struct pmu_costs *ends; // of the chains that end at each node
    struct pmu_costs focus_ends;  // towards callers: the part of that in the function itself

    struct pmu_call_tree made_tree;
    struct pmu_costs made_ends;
};

#define PMU_AUTO_FOCUSED_TREE PMU_AUTO(pmu_focused_tree_deinit) struct pmu_focused_tree

void pmu_focused_tree_deinit(struct pmu_focused_tree *focused);

// Fills a zeroed one, which may point into the aggregate.
PMU_MUST_CHECK struct pmu_error *pmu_focus_tree(const struct pmu_aggregate *aggregate,
                                                const struct pmu_graph_query *query,
                                                struct pmu_focused_tree *focused);
