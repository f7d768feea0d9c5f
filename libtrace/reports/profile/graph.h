// The views of call chains: the tree, and the callers or callees of a function.
// They take an aggregate that has kept its call chains.
#pragma once

#include "libtrace/aggregate/aggregate.h"

#define PMU_TREE_KIND "agg-tree"
#define PMU_DEPTH_COLUMN "depth"
#define PMU_TABLE_HAS_NO_CHAINS \
    "a table has no call chains; give the recording that it was made from"

enum {
    PMU_DEFAULT_TREE_ROWS = 20000
};

enum pmu_graph_direction {
    PMU_WHOLE_GRAPH,
    PMU_CALLERS, // from the innermost call of the function outwards
    PMU_CALLEES, // from its outermost call inwards
};

struct pmu_graph_query {
    enum pmu_graph_direction direction;

    // For callers and callees.
    const char *symbol; // "NAME", or "NAME (QUALIFIER)" where several functions share the name
    // KEY=VALUE, as in a flat table. They narrow the function, or the samples for other keys.
    struct pmu_list conditions;
    bool joins_contexts; // one tree for all contexts, not one for each

    // A tree keeps its costliest nodes.
    uint64_t top; // 0 for PMU_DEFAULT_TREE_ROWS
    double percent_limit;
};

// Fails if the aggregate has anything but samples, and warns in its notes if they had no chains.
PMU_MUST_CHECK struct pmu_error *pmu_check_graph(struct pmu_aggregate *aggregate);

// A row for each node, after its parent and its costlier siblings. The columns are "depth", from
// 0, the keys, and the costs with children. Towards callers, a node's own cost is that of the
// function when it was reached that way.
PMU_MUST_CHECK struct pmu_error *pmu_tree_table(struct pmu_aggregate *aggregate,
                                                const struct pmu_graph_query *query,
                                                struct pmu_table *table);

// A row for each direct caller or callee, with the own and the inclusive cost of the called side.
PMU_MUST_CHECK struct pmu_error *pmu_neighbour_table(struct pmu_aggregate *aggregate,
                                                     const struct pmu_graph_query *query,
                                                     struct pmu_table *table);
