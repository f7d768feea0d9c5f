// Sampling by time sees the blocks of one iteration unequally often, so their counts cannot be
// divided by the head's. Each block's share follows from the probabilities of the branches instead.
//
// A loop's parts are its own nodes and the loops directly within it. Without the arcs back to the
// heads, the arcs among parts form no cycle.
#include "libtrace/reports/branches/loop_insns.h"

// The parts are the nodes, and then the loops.
struct part {
    double share;     // how often it runs for each visit to the head of its loop
    double leaving;   // the count of all its arcs
    uint32_t ways_on; // its arcs that stay in the loop
    uint32_t waiting; // the arcs to it whose sources lack their shares
};

static uint32_t part_of(const struct pmu_flow_cfg *function, uint32_t loop, uint32_t node)
{
    uint32_t inner = pmu_loop_within(&function->loops, loop, node);
    return inner == loop ? node : (uint32_t)function->cfg.starts.count + inner;
}

static void link_parts(const struct pmu_flow_cfg *function, struct part *parts,
                       struct pmu_cfg *graph)
{
    pmu_each (arc, &function->cfg.arcs) {
        parts[arc->from].leaving += arc->count;
        uint32_t loop = pmu_common_loop(&function->loops, arc->from, arc->to);
        if (!loop)
            continue;
        uint32_t from = part_of(function, loop, arc->from), to = part_of(function, loop, arc->to);
        parts[from].ways_on++;
        if (arc->to != function->loops.at[loop].head) {
            pmu_cfg_add_arc(graph, (struct pmu_cfg_arc){from, to, arc->count});
            parts[to].waiting++;
        }
    }
    pmu_cfg_sort_arcs(graph);
}

static void spread_shares(const struct pmu_flow_cfg *function, struct part *parts,
                          const struct pmu_cfg *graph)
{
    PMU_AUTO(pmu_free_at) pmu_u32_vec ready = {0};
    for (uint32_t loop = 1; loop < function->loops.count; loop++) {
        parts[function->loops.at[loop].head].share = 1;
        pmu_vec_push(&ready, function->loops.at[loop].head);
    }
    while (ready.count) {
        uint32_t number = ready.at[--ready.count];
        const struct part *from = &parts[number];
        for (uint32_t i = graph->first_arc.at[number]; i < graph->first_arc.at[number + 1]; i++) {
            const struct pmu_cfg_arc *arc = &graph->arcs.at[i];
            parts[arc->to].share += from->leaving > 0 ? from->share * arc->count / from->leaving
                                                      : from->share / from->ways_on;
            if (!--parts[arc->to].waiting)
                pmu_vec_push(&ready, arc->to);
        }
    }
}

static double insns_of_node(const struct pmu_flow_cfg *function, uint32_t node)
{
    double insns = 0;
    struct pmu_insn insn;
    for (uint64_t offset = pmu_node_offset(function, node);
         offset < pmu_node_offset(function, node + 1); offset += insn.size, insns++)
        if (!pmu_read_insn(function->flow->code, function->module, offset, &insn, NULL))
            return NAN;
    return insns;
}

double *pmu_insns_of_loops(const struct pmu_flow_cfg *function,
                           const struct pmu_loop_passes *passes)
{
    const struct pmu_loop_forest *loops = &function->loops;
    size_t nodes = function->cfg.starts.count;
    PMU_AUTO_FREE struct part *parts = pmu_alloc(nodes + loops->count, sizeof(*parts));
    for (uint32_t loop = 1; loop < loops->count; loop++)
        parts[nodes + loop].leaving = passes[loop].exits;
    PMU_AUTO(pmu_cfg_deinit) struct pmu_cfg graph = {0};
    pmu_vec_extend_to(&graph.starts, nodes + loops->count);
    link_parts(function, parts, &graph);
    spread_shares(function, parts, &graph);

    double *insns = pmu_alloc(loops->count, sizeof(*insns));
    for (uint32_t node = 0; node < nodes; node++)
        if (parts[node].share > 0)
            insns[pmu_loop_of(loops, node)] += parts[node].share * insns_of_node(function, node);
    for (uint32_t loop = 1; loop < loops->count; loop++)
        if (parts[nodes + loop].share > 0)
            insns[loops->at[loop].outer] +=
                parts[nodes + loop].share * passes[loop].visits * insns[loop];
    return insns;
}
