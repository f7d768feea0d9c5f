// The control-flow graph of one function of a flow, with its loops. It has the arcs that ran and,
// where the code is known, all that could. Code outside any known function counts as one function,
// up to the next known one.
#pragma once

#include "libtrace/code/loop_forest.h"
#include "libtrace/reports/branches/sites.h"

struct pmu_flow_cfg {
    const struct pmu_flow *flow;
    const struct pmu_sites *sites;
    pmu_id module;
    bool has_bounds, has_code;
    const struct pmu_flow_range *ranges, *ranges_end; // those that start in the function
    struct pmu_cfg cfg;
    struct pmu_loop_forest loops;
};

// The graph of the function whose first range is `first`.
struct pmu_flow_cfg pmu_flow_cfg_of(const struct pmu_flow *flow, const struct pmu_sites *sites,
                                    const struct pmu_flow_range *first);
void pmu_flow_cfg_deinit(struct pmu_flow_cfg *function);

static inline uint64_t pmu_node_offset(const struct pmu_flow_cfg *function, uint32_t node)
{
    return function->cfg.starts.at[node];
}

// Whether the instruction at an offset is in the loop and leads straight back to its head.
bool pmu_loop_repeats_from(const struct pmu_flow_cfg *function, uint32_t head, uint64_t offset);
