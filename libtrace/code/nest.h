// Finds the loops of a control-flow graph, however its blocks were laid out. A loop is a head, and
// all that leads from there back to it. Its head is where a search from node 0 first enters it;
// what that does not reach is searched from the lowest node on.
#pragma once

#include <stdbool.h>

#include "libtrace/base/vec.h"

struct pmu_nest_node {
    pmu_u32_vec successors, predecessors;
    // From the search: a node's descendants have the numbers from `first` to `last`.
    uint32_t first, last;
    uint32_t loop;  // the head of its innermost loop, plus one; 0 outside all loops
    uint32_t outer; // of a head: the same for the next loop out
    // Of a head: the loops within its own, and that itself, have the ranks from `rank` on.
    uint32_t rank, rank_count;
    uint32_t depth; // the number of loops that it is in
    bool is_latch;  // it leads straight back to a head
};

// A zeroed nest is empty. Extend it to its nodes, link them, and then find the loops.
typedef PMU_VEC(struct pmu_nest_node) pmu_nest;

void pmu_nest_deinit(pmu_nest *nest);

// The search takes a node's links in the order they were made.
void pmu_nest_link(pmu_nest *nest, uint32_t from, uint32_t to);

void pmu_nest_find_loops(pmu_nest *nest);

static inline bool pmu_nest_is_head(const pmu_nest *nest, uint32_t node)
{
    return nest->at[node].loop == node + 1;
}

// Whether a node is in the loop of `head`, at any depth. A node that does not exist is in none.
static inline bool pmu_nest_holds(const pmu_nest *nest, uint32_t head, uint32_t node)
{
    uint32_t loop = node < nest->count ? nest->at[node].loop : 0;
    return loop && nest->at[loop - 1].rank - nest->at[head].rank < nest->at[head].rank_count;
}
