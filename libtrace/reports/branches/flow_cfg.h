// The control-flow graph of one function of a flow, with its loops. It has what ran and, where the
// code is known, all that could. Calls are taken to return. Code that lies in no known function
// makes one routine, up to the next function.
#pragma once

#include "libtrace/code/nest.h"
#include "libtrace/reports/branches/flow.h"

// A way from one node to another, by a jump, by falling through or by way of a call.
struct pmu_routine_arc {
    uint32_t from, to;
    double count;      // of the ranges that go this way; 0 if only the code shows it
    pmu_id jump;       // the edge, if it is one that was taken
    bool is_recursive; // by way of a call to the routine itself
};

struct pmu_flow_cfg {
    const struct pmu_flow *flow;
    pmu_id module;
    bool has_bounds, has_code;
    const struct pmu_flow_range *ranges, *ranges_end;
    pmu_u64_vec starts; // the offset of each node, which ends where the next starts
    PMU_VEC(struct pmu_routine_arc) arcs; // by `from`
    pmu_u32_vec first_arc;                // by node, and one more
    pmu_nest nest;

    pmu_id *first_edge; // by location: a list of the taken edges that start there
    pmu_id *next_edge;
};

void pmu_routine_init(struct pmu_flow_cfg *routine, const struct pmu_flow *flow);
void pmu_routine_deinit(struct pmu_flow_cfg *routine);

// Turns to the flow's first routine, or the next. False after the last.
bool pmu_routine_next(struct pmu_flow_cfg *routine);

static inline uint64_t pmu_node_offset(const struct pmu_flow_cfg *routine, uint32_t node)
{
    return routine->starts.at[node];
}

// PMU_NOT_FOUND outside the routine.
uint32_t pmu_routine_node_at(const struct pmu_flow_cfg *routine, uint64_t offset);

static inline bool pmu_loop_holds(const struct pmu_flow_cfg *routine, uint32_t head,
                                  uint64_t offset)
{
    return pmu_nest_holds(&routine->nest, head, pmu_routine_node_at(routine, offset));
}

// Whether the loop of `head` goes on after an edge: it jumps within it, or makes a call or
// a detour through another function.
bool pmu_loop_outlasts(const struct pmu_flow_cfg *routine, uint32_t head, pmu_id edge);

// Whether the instruction at an offset is in the loop and leads straight back to its head.
bool pmu_loop_repeats_from(const struct pmu_flow_cfg *routine, uint32_t head, uint64_t offset);
