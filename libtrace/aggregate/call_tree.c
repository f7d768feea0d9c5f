#include "libtrace/aggregate/call_tree.h"

void pmu_call_tree_deinit(struct pmu_call_tree *tree)
{
    pmu_vec_deinit(&tree->nodes);
    free(tree->younger.slots);
    tree->younger = (struct pmu_index){0};
}

static uint32_t hash_of(pmu_node parent, pmu_tuple tuple)
{
    return (uint32_t)pmu_hash_mix(0, pmu_pair(parent, tuple));
}

static pmu_node add_node(struct pmu_call_tree *tree, pmu_node parent, pmu_tuple tuple)
{
    pmu_vec_push(&tree->nodes, (struct pmu_tree_node){parent, tuple});
    return (pmu_node)tree->nodes.count - 1;
}

static pmu_node younger_child(struct pmu_call_tree *tree, pmu_node parent, pmu_tuple tuple)
{
    struct pmu_index *index = &tree->younger;
    if (pmu_index_is_full(index))
        pmu_index_grow(index);
    uint32_t hash = hash_of(parent, tuple);
    size_t at = hash & index->mask;
    for (; index->slots[at].position; at = (at + 1) & index->mask) {
        pmu_node child = index->slots[at].position - 1;
        if (index->slots[at].hash == hash && tree->nodes.at[child].parent == parent &&
            tree->nodes.at[child].tuple == tuple)
            return child;
    }
    pmu_node child = add_node(tree, parent, tuple);
    index->slots[at] = (struct pmu_index_slot){hash, child + 1};
    index->used++;
    return child;
}

pmu_node pmu_call_tree_child(struct pmu_call_tree *tree, pmu_node parent, pmu_tuple tuple)
{
    if (!tree->nodes.count)
        add_node(tree, 0, 0);
    struct pmu_tree_node above = tree->nodes.at[parent];
    if (above.eldest)
        return above.eldest_tuple == tuple ? above.eldest : younger_child(tree, parent, tuple);
    pmu_node child = add_node(tree, parent, tuple);
    tree->nodes.at[parent].eldest = child;
    tree->nodes.at[parent].eldest_tuple = tuple;
    return child;
}

void pmu_call_tree_prefetch(const struct pmu_call_tree *tree, pmu_node parent, pmu_tuple tuple)
{
    __builtin_prefetch(&tree->nodes.at[parent]);
    if (tree->younger.slots)
        __builtin_prefetch(&tree->younger.slots[hash_of(parent, tuple) & tree->younger.mask]);
}
