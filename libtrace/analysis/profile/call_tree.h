// Call chains as a prefix tree of labels. Node 0 is the root, and a parent precedes its children.
#pragma once

#include "libtrace/analysis/profile/labels.h"

typedef uint32_t pmu_node;

struct pmu_tree_node {
    pmu_node parent;
    pmu_label label;
};

// A zeroed tree is empty.
struct pmu_call_tree {
    PMU_SET(struct pmu_tree_node) nodes;
};

static inline void pmu_call_tree_deinit(struct pmu_call_tree *tree)
{
    pmu_set_deinit(&tree->nodes);
}

// The child with that label, which is added if there is none.
static inline pmu_node pmu_call_tree_child(struct pmu_call_tree *tree, pmu_node parent,
                                           pmu_label label)
{
    if (!tree->nodes.count)
        pmu_vec_push(&tree->nodes, (struct pmu_tree_node){0, PMU_NOT_FOUND});
    return pmu_set_intern(&tree->nodes, &(struct pmu_tree_node){parent, label});
}
