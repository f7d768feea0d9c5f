#include "libtrace/analysis/profile/call_tree.h"

void pmu_call_tree_deinit(struct pmu_call_tree *tree)
{
    pmu_vec_deinit(&tree->nodes);
    pmu_vec_deinit(&tree->eldest_child);
    pmu_map_deinit(&tree->younger_child);
}

static pmu_node add_node(struct pmu_call_tree *tree, pmu_node parent, pmu_label label)
{
    pmu_vec_push(&tree->nodes, (struct pmu_tree_node){parent, label});
    pmu_vec_push(&tree->eldest_child, 0);
    return (pmu_node)tree->nodes.count - 1;
}

pmu_node pmu_call_tree_child(struct pmu_call_tree *tree, pmu_node parent, pmu_label label)
{
    if (!tree->nodes.count)
        add_node(tree, 0, 0);
    pmu_node child = tree->eldest_child.at[parent];
    if (!child) {
        child = add_node(tree, parent, label);
        tree->eldest_child.at[parent] = child;
    }
    if (tree->nodes.at[child].label == label)
        return child;
    uint64_t *younger = pmu_map_slot(&tree->younger_child, pmu_pair(parent, label));
    if (!*younger)
        *younger = add_node(tree, parent, label);
    return (pmu_node)*younger;
}
