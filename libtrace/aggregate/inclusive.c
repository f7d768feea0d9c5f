#include "libtrace/aggregate/inclusive.h"

#include <math.h>

struct pmu_tree_links pmu_link_tree(const struct pmu_call_tree *tree, const pmu_node *nodes,
                                    size_t count)
{
    struct pmu_tree_links links = {pmu_alloc(tree->nodes.count + 1, sizeof(pmu_node)),
                                   pmu_alloc(tree->nodes.count + 1, sizeof(pmu_node))};
    for (size_t i = nodes ? count : tree->nodes.count; i-- > 0;) {
        pmu_node node = nodes ? nodes[i] : (pmu_node)i;
        if (node) {
            pmu_node *first = &links.first_child[tree->nodes.at[node].parent];
            links.next_sibling[node] = *first;
            *first = node;
        }
    }
    return links;
}

void pmu_tree_links_deinit(struct pmu_tree_links *links)
{
    free(links->first_child);
    free(links->next_sibling);
}

bool pmu_tree_walk_next(struct pmu_tree_walk *walk)
{
    if (walk->links->first_child[walk->node]) {
        walk->node = walk->links->first_child[walk->node];
        walk->depth++;
        return true;
    }
    while (walk->node && !walk->links->next_sibling[walk->node]) {
        walk->node = walk->tree->nodes.at[walk->node].parent;
        walk->depth--;
    }
    walk->node = walk->links->next_sibling[walk->node];
    return walk->node;
}

void pmu_sum_subtrees(const struct pmu_call_tree *tree, const struct pmu_costs *own,
                      struct pmu_costs *inclusive)
{
    for (size_t event = 0; tree->nodes.count && event < own->events.count; event++) {
        pmu_cost_at(inclusive, event, tree->nodes.count - 1);
        struct pmu_cost *sums = inclusive->events.at[event].at;
        for (size_t node = tree->nodes.count - 1; node > 0; node--) {
            pmu_cost_add(&sums[node], pmu_cost_of(own, event, node));
            pmu_cost_add(&sums[tree->nodes.at[node].parent], sums[node]);
        }
    }
}

pmu_tuple *pmu_rows_of_nodes(struct pmu_tuples *tuples, const struct pmu_call_tree *tree)
{
    pmu_tuple *rows = pmu_alloc(tree->nodes.count + 1, sizeof(*rows));
    PMU_AUTO_FREE pmu_tuple *contexts = pmu_alloc(tree->nodes.count, sizeof(*contexts));
    rows[0] = PMU_NOT_FOUND;
    for (size_t i = 1; i < tree->nodes.count; i++) {
        struct pmu_tree_node node = tree->nodes.at[i];
        contexts[i] = node.parent ? contexts[node.parent] : node.tuple;
        rows[i] = node.parent ? pmu_tuples_join(tuples, contexts[i], node.tuple) : PMU_NOT_FOUND;
    }
    return rows;
}

void pmu_sum_rows_once(const struct pmu_aggregate *aggregate, const pmu_tuple *row_of_node,
                       struct pmu_costs *rows)
{
    PMU_AUTO_COSTS inclusive = {0};
    pmu_sum_subtrees(&aggregate->chains.tree, &aggregate->chains.costs, &inclusive);
    PMU_AUTO_LINKS links = pmu_link_tree(&aggregate->chains.tree, NULL, 0);
    PMU_AUTO_VEC(pmu_tuple) chain = {0}; // the row at each depth, down to the node at hand
    PMU_AUTO_FREE size_t *outermost = pmu_alloc(aggregate->tuples.all.count, sizeof(*outermost));
    for (struct pmu_tree_walk walk = {&aggregate->chains.tree, &links};
         pmu_tree_walk_next(&walk);) {
        pmu_tuple row = row_of_node[walk.node];
        pmu_vec_extend_to(&chain, walk.depth + 1);
        chain.at[walk.depth] = row;
        if (row == PMU_NOT_FOUND)
            continue;
        size_t seen_at = outermost[row];
        if (seen_at && seen_at < walk.depth && chain.at[seen_at] == row)
            continue;
        outermost[row] = walk.depth;
        pmu_costs_add_item(rows, row, &inclusive, walk.node);
    }
}

void pmu_sum_children(struct pmu_aggregate *aggregate)
{
    const struct pmu_call_tree *tree = &aggregate->chains.tree;
    PMU_AUTO_FREE pmu_tuple *row_of_node = pmu_rows_of_nodes(&aggregate->tuples, tree);
    pmu_sum_rows_once(aggregate, row_of_node, &aggregate->children);
    for (size_t node = 1; node < tree->nodes.count; node++)
        if (row_of_node[node] != PMU_NOT_FOUND)
            pmu_aggregate_add_row(aggregate, row_of_node[node]);
}

// A table has no column for the samples in callees, so their number comes from the mean period. It
// is unknown if a filter has left no samples to take that from.
void pmu_take_children_for_own(struct pmu_aggregate *aggregate)
{
    bool lacks_samples = false;
    for (size_t event = 0; event < aggregate->events.count; event++) {
        struct pmu_cost all = aggregate->events.at[event].cost;
        pmu_each (row, &aggregate->rows) {
            struct pmu_cost cost = pmu_cost_of(&aggregate->children, event, *row);
            if (!cost.samples && all.period)
                cost.samples = (uint64_t)fmin(
                    0x1p63, ceil((double)cost.period * (double)all.samples / (double)all.period));
            lacks_samples |= cost.period && !cost.samples && !all.samples;
            *pmu_cost_at(&aggregate->own, event, *row) = cost;
        }
    }
    pmu_each (group, &aggregate->runs.groups)
        group->flags |= lacks_samples ? PMU_RUNS_LACK_SAMPLES : 0;
}
