#include "libtrace/analysis/profile/call_tree.h"

void pmu_call_tree_deinit(struct pmu_call_tree *tree)
{
    pmu_vec_deinit(&tree->nodes);
    free(tree->younger.slots);
    tree->younger = (struct pmu_index){0};
}

static uint32_t hash_of(pmu_node parent, pmu_label label)
{
    return (uint32_t)pmu_hash_mix(0, pmu_pair(parent, label));
}

static pmu_node add_node(struct pmu_call_tree *tree, pmu_node parent, pmu_label label)
{
    pmu_vec_push(&tree->nodes, (struct pmu_tree_node){parent, label});
    return (pmu_node)tree->nodes.count - 1;
}

static pmu_node younger_child(struct pmu_call_tree *tree, pmu_node parent, pmu_label label)
{
    struct pmu_index *index = &tree->younger;
    if (pmu_index_is_full(index))
        pmu_index_grow(index);
    uint32_t hash = hash_of(parent, label);
    size_t at = hash & index->mask;
    for (; index->slots[at].position; at = (at + 1) & index->mask) {
        pmu_node child = index->slots[at].position - 1;
        if (index->slots[at].hash == hash && tree->nodes.at[child].parent == parent &&
            tree->nodes.at[child].label == label)
            return child;
    }
    pmu_node child = add_node(tree, parent, label);
    index->slots[at] = (struct pmu_index_slot){hash, child + 1};
    index->used++;
    return child;
}

pmu_node pmu_call_tree_child(struct pmu_call_tree *tree, pmu_node parent, pmu_label label)
{
    if (!tree->nodes.count)
        add_node(tree, 0, 0);
    struct pmu_tree_node above = tree->nodes.at[parent];
    if (above.eldest)
        return above.eldest_label == label ? above.eldest : younger_child(tree, parent, label);
    pmu_node child = add_node(tree, parent, label);
    tree->nodes.at[parent].eldest = child;
    tree->nodes.at[parent].eldest_label = label;
    return child;
}

void pmu_call_tree_prefetch(const struct pmu_call_tree *tree, pmu_node parent, pmu_label label)
{
    __builtin_prefetch(&tree->nodes.at[parent]);
    if (tree->younger.slots)
        __builtin_prefetch(&tree->younger.slots[hash_of(parent, label) & tree->younger.mask]);
}
