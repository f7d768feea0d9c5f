#include "libtrace/reports/branches/flow_cfg.h"

#include "libtrace/model/names.h"
#include "libtrace/reports/branches/loop_tracker.h"

enum {
    LONGEST_CALL_INSN = 15
};

typedef PMU_VEC(const struct pmu_decoded_code *) piece_vec;

// The symbol around a range, if its bounds are known.
static pmu_id symbol_of(const struct pmu_run *run, const struct pmu_flow_range *range)
{
    pmu_id symbol = pmu_naming_of(run, range->start).symbol;
    return run->catalog.symbols.at[symbol].size ? symbol : 0;
}

// Nodes are basic blocks. Without the code, a branch is taken to be one byte long.
static void find_nodes(struct pmu_flow_cfg *function, piece_vec *pieces)
{
    pmu_u64_vec *starts = &function->cfg.starts;
    for (const struct pmu_flow_range *range = function->ranges; range < function->ranges_end;
         range++) {
        const struct pmu_decoded_code *piece =
            pmu_decoded_code_at(function->flow->code, range->module, range->start_offset);
        if (piece && (!pieces->count || pieces->at[pieces->count - 1] != piece))
            pmu_vec_push(pieces, piece);
        function->has_code &= piece != NULL;
        pmu_vec_push(starts, range->start_offset);
        if (!piece || range->end_offset - piece->offset >= piece->code.bytes.size)
            pmu_vec_push(starts, range->end_offset + 1);
    }
    pmu_each (piece, pieces) {
        pmu_each (insn, &(*piece)->insns)
            if (pmu_starts_block(*piece, insn))
                pmu_vec_push(starts, pmu_insn_offset(*piece, insn));
        pmu_vec_push(starts, (*piece)->offset + (*piece)->code.bytes.size);
    }
    pmu_vec_sort(starts, pmu_compare_u64);
    size_t kept = 0;
    pmu_each (start, starts)
        if (!kept || *start != starts->at[kept - 1])
            starts->at[kept++] = *start;
    starts->count = kept;
}

static uint32_t target_of_jump(const struct pmu_flow_cfg *function, pmu_id edge)
{
    const struct pmu_run *run = function->flow->run;
    const struct pmu_transfer *transfer = &function->flow->transfers.at[edge];
    const struct pmu_location *to = &run->catalog.locations.at[transfer->to];
    bool may_jump = transfer->kind == PMU_KIND_UNKNOWN ? pmu_edge_is_local(run, edge)
                                                       : transfer->kind <= PMU_KIND_INDIRECT_JUMP;
    return may_jump && to->module == function->module
               ? pmu_cfg_node_starting_at(&function->cfg, to->offset)
               : PMU_NOT_FOUND;
}

static uint32_t return_of_call(const struct pmu_flow_cfg *function, pmu_id edge)
{
    const struct pmu_flow *flow = function->flow;
    const struct pmu_transfer *transfer = &flow->transfers.at[edge];
    bool may_call = transfer->kind == PMU_KIND_CALL || transfer->kind == PMU_KIND_INDIRECT_CALL ||
                    transfer->kind == PMU_KIND_SYSCALL;
    uint64_t call = flow->run->catalog.locations.at[transfer->from].offset;
    const struct pmu_flow_range *next =
        flow->ranges.at + pmu_flow_first_range(flow, function->module, call + 1);
    if (next >= function->ranges_end || next->start_offset - call > LONGEST_CALL_INSN)
        return PMU_NOT_FOUND;
    // A far branch may be a return itself. It is a call only if something came back behind it.
    if (transfer->kind == PMU_KIND_UNKNOWN)
        may_call =
            !pmu_edge_is_local(flow->run, edge) && function->sites->at[next->start].is_far_target;
    return may_call ? pmu_cfg_node_starting_at(&function->cfg, next->start_offset) : PMU_NOT_FOUND;
}

static void add_taken_arcs(struct pmu_flow_cfg *function, pmu_id branch)
{
    const struct pmu_flow *flow = function->flow;
    const struct pmu_site *site = &function->sites->at[branch];
    struct pmu_cfg *cfg = &function->cfg;
    uint32_t from = pmu_cfg_node_at(cfg, flow->run->catalog.locations.at[branch].offset);
    for (pmu_id edge = site->first_edge; edge; edge = function->sites->next_edge[edge]) {
        double count = pmu_ranges_of_edge(function->sites, flow, edge);
        pmu_cfg_add_arc(cfg,
                        (struct pmu_cfg_arc){from, target_of_jump(function, edge), count, edge});
        pmu_cfg_add_arc(cfg,
                        (struct pmu_cfg_arc){from, return_of_call(function, edge), count, 0, edge});
    }
}

static void add_executed_arcs(struct pmu_flow_cfg *function)
{
    struct pmu_cfg *cfg = &function->cfg;
    PMU_AUTO(pmu_map_deinit) struct pmu_map branches = {0};
    // By node: the ranges that start in it, less those that end in it.
    PMU_AUTO_FREE uint64_t *surplus = pmu_alloc(cfg->starts.count, sizeof(*surplus));
    for (const struct pmu_flow_range *range = function->ranges; range < function->ranges_end;
         range++) {
        uint32_t first = pmu_cfg_node_at(cfg, range->start_offset);
        uint32_t last = pmu_cfg_node_at(cfg, range->end_offset);
        if (first == PMU_NOT_FOUND || last == PMU_NOT_FOUND) // at the top of the address space
            continue;
        surplus[first] += range->taken.count;
        surplus[last] -= range->taken.count;
        if (!(*pmu_map_slot(&branches, range->end))++)
            add_taken_arcs(function, range->end);
    }
    uint64_t falling_through = 0;
    for (uint32_t node = 0; node < cfg->starts.count; node++) {
        falling_through += surplus[node];
        if (falling_through)
            pmu_cfg_add_arc(cfg, (struct pmu_cfg_arc){node, node + 1, (double)falling_through});
    }
}

struct pmu_flow_cfg pmu_flow_cfg_of(const struct pmu_flow *flow, const struct pmu_sites *sites,
                                    const struct pmu_flow_range *first)
{
    pmu_id symbol = symbol_of(flow->run, first);
    const struct pmu_flow_range *end = first;
    while (end < flow->ranges.at + flow->ranges.count && end->module == first->module &&
           symbol_of(flow->run, end) == symbol)
        end++;
    struct pmu_flow_cfg function = {flow, sites, first->module, symbol != 0, true, first, end};

    PMU_AUTO(pmu_free_at) piece_vec pieces = {0};
    find_nodes(&function, &pieces);
    add_executed_arcs(&function);
    pmu_each (piece, &pieces) {
        pmu_each (insn, &(*piece)->insns)
            pmu_cfg_add_insn_arcs(&function.cfg, insn, pmu_insn_offset(*piece, insn));
    }
    pmu_cfg_sort_arcs(&function.cfg);
    function.loops = pmu_loop_forest_of(&function.cfg);
    return function;
}

void pmu_flow_cfg_deinit(struct pmu_flow_cfg *function)
{
    pmu_cfg_deinit(&function->cfg);
    pmu_loop_forest_deinit(&function->loops);
}

bool pmu_loop_repeats_from(const struct pmu_flow_cfg *function, uint32_t head, uint64_t offset)
{
    const struct pmu_cfg *cfg = &function->cfg;
    uint32_t node = pmu_cfg_node_at(cfg, offset);
    if (!pmu_loop_holds(&function->loops, pmu_loop_of(&function->loops, head), node))
        return false;
    for (uint32_t arc = cfg->first_arc.at[node]; arc < cfg->first_arc.at[node + 1]; arc++)
        if (cfg->arcs.at[arc].to == head)
            return true;
    return false;
}
