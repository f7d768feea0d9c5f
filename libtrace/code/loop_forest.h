// The loops of a control-flow graph, however its blocks are laid out. A loop is a head, and all
// that leads from there back to it. The head is the node where a depth-first search from node 0
// first enters the loop. The search takes a node's arcs in their order, and starts again from the
// lowest node that it has not reached.
#pragma once

#include "libtrace/code/cfg.h"

struct pmu_cfg_loop {
    uint32_t head;  // a node
    uint32_t outer; // the next loop out
    uint32_t depth; // 1 for an outermost loop
    // This loop and those within it have the `span` ranks from `rank` on.
    uint32_t rank, span;
    uint32_t shortcut; // a loop further out, to climb in a logarithmic number of steps
};

struct pmu_loop_forest {
    // Loop 0 stands for the whole function, and has no head. The others come before their outer.
    PMU_VEC(struct pmu_cfg_loop);
    pmu_u32_vec innermost; // by node: its loop
};

// Takes nearly linear time, also where loops have several entries.
struct pmu_loop_forest pmu_loop_forest_of(const struct pmu_cfg *cfg);
void pmu_loop_forest_deinit(struct pmu_loop_forest *forest);

// The innermost loop of a node; 0 for PMU_NOT_FOUND.
static inline uint32_t pmu_loop_of(const struct pmu_loop_forest *forest, uint32_t node)
{
    return node < forest->innermost.count ? forest->innermost.at[node] : 0;
}

static inline bool pmu_is_loop_head(const struct pmu_loop_forest *forest, uint32_t node)
{
    return forest->at[pmu_loop_of(forest, node)].head == node;
}

// Whether a node is in a loop, at any depth.
static inline bool pmu_loop_holds(const struct pmu_loop_forest *forest, uint32_t loop,
                                  uint32_t node)
{
    const struct pmu_cfg_loop *outer = &forest->at[loop];
    return forest->at[pmu_loop_of(forest, node)].rank - outer->rank < outer->span;
}

// The innermost loop that holds both nodes.
uint32_t pmu_common_loop(const struct pmu_loop_forest *forest, uint32_t node, uint32_t other);

// The loop directly within `loop` that holds a node of it; `loop` itself if there is none.
uint32_t pmu_loop_within(const struct pmu_loop_forest *forest, uint32_t loop, uint32_t node);
