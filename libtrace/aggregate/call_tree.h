// Call chains as a prefix tree of tuples. Node 0 is the root, and a parent precedes its children.
#pragma once

#include "libtrace/aggregate/tuples.h"

typedef uint32_t pmu_node;

struct pmu_tree_node {
    pmu_node parent;
    pmu_tuple tuple;
    // Most nodes have one child at most, which is found without hashing.
    pmu_node eldest;
    pmu_tuple eldest_tuple;
};

// A zeroed tree is empty.
struct pmu_call_tree {
    PMU_VEC(struct pmu_tree_node) nodes;
    struct pmu_index younger; // the other children, by parent and tuple
};

void pmu_call_tree_deinit(struct pmu_call_tree *tree);

// The child with that tuple, which is added if there is none.
pmu_node pmu_call_tree_child(struct pmu_call_tree *tree, pmu_node parent, pmu_tuple tuple);

// Starts to fetch what finding that child will read.
void pmu_call_tree_prefetch(const struct pmu_call_tree *tree, pmu_node parent, pmu_tuple tuple);
