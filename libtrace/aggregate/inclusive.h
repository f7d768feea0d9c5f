// Costs that take in those of callees. Each of these visits a node of the tree once or twice,
// however many samples there are and however deep their chains.
#pragma once

#include "libtrace/aggregate/aggregate.h"

// The first child and the next sibling of each node, or 0.
struct pmu_tree_links {
    pmu_node *first_child, *next_sibling;
};

#define PMU_AUTO_LINKS PMU_AUTO(pmu_tree_links_deinit) struct pmu_tree_links

// Links the nodes that are listed, with siblings in that order; or all if `nodes` is NULL.
struct pmu_tree_links pmu_link_tree(const struct pmu_call_tree *tree, const pmu_node *nodes,
                                    size_t count);
void pmu_tree_links_deinit(struct pmu_tree_links *links);

// A walk that meets a parent before its children. Set `tree` and `links`, and zero the rest.
struct pmu_tree_walk {
    const struct pmu_call_tree *tree;
    const struct pmu_tree_links *links;
    pmu_node node;
    size_t depth; // 1 for a child of the root
};

// Moves to the next node, or returns false at the end.
bool pmu_tree_walk_next(struct pmu_tree_walk *walk);

// Gives each node the costs of itself and all below it.
void pmu_sum_subtrees(const struct pmu_call_tree *tree, const struct pmu_costs *own,
                      struct pmu_costs *inclusive);

// The tuple of each frame with that of its context, and PMU_NOT_FOUND for the other nodes.
// To be freed.
pmu_tuple *pmu_rows_of_nodes(struct pmu_tuples *tuples, const struct pmu_call_tree *tree);

// Adds the inclusive cost of each node to its row, unless that is PMU_NOT_FOUND. A sample counts
// once for a row, however often its chain passes through it.
void pmu_sum_rows_once(const struct pmu_aggregate *aggregate, const pmu_tuple *row_of_node,
                       struct pmu_costs *rows);

// Adds the call tree to the costs with callees. To be called once for a tree.
void pmu_sum_children(struct pmu_aggregate *aggregate);

// Puts each row's cost with callees in the place of its own, for a report that knows only one.
void pmu_take_children_for_own(struct pmu_aggregate *aggregate);
