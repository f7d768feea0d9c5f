#include "libtrace/reports/branches/flow_cfg.h"

#include "libtrace/model/names.h"
#include "libtrace/reports/branches/trips.h"

enum {
    LONGEST_CALL_INSN = 15
};

typedef PMU_VEC(const struct pmu_decoded_code *) piece_vec;

void pmu_routine_init(struct pmu_flow_cfg *routine, const struct pmu_flow *flow)
{
    *routine = (struct pmu_flow_cfg){
        .flow = flow,
        .ranges_end = flow->ranges.at,
        .first_edge = pmu_alloc(flow->run->catalog.locations.count, sizeof(pmu_id)),
        .next_edge = pmu_alloc(flow->transfers.count, sizeof(pmu_id)),
    };
    for (pmu_id edge = 1; edge < flow->transfers.count; edge++) {
        const struct pmu_transfer *transfer = &flow->transfers.at[edge];
        if (transfer->taken.count) {
            routine->next_edge[edge] = routine->first_edge[transfer->from];
            routine->first_edge[transfer->from] = edge;
        }
    }
}

void pmu_routine_deinit(struct pmu_flow_cfg *routine)
{
    pmu_vec_deinit(&routine->starts);
    pmu_vec_deinit(&routine->arcs);
    pmu_vec_deinit(&routine->first_arc);
    pmu_nest_deinit(&routine->nest);
    free(routine->first_edge);
    free(routine->next_edge);
}

// ---- Nodes ----

// The symbol around a range, if its bounds are known.
static pmu_id function_of(const struct pmu_run *run, const struct pmu_flow_range *range)
{
    pmu_id symbol = pmu_naming_of(run, range->start).symbol;
    return run->catalog.symbols.at[symbol].size ? symbol : 0;
}

static void take_ranges(struct pmu_flow_cfg *routine)
{
    const struct pmu_flow *flow = routine->flow;
    const struct pmu_flow_range *range = routine->ranges = routine->ranges_end;
    pmu_id function = function_of(flow->run, range);
    routine->module = range->module;
    routine->has_bounds = function;
    while (range < flow->ranges.at + flow->ranges.count && range->module == routine->module &&
           function_of(flow->run, range) == function)
        range++;
    routine->ranges_end = range;
}

static void cut_code(struct pmu_flow_cfg *routine, const struct pmu_decoded_code *piece)
{
    for (size_t i = 0; i < piece->insns.count; i++)
        if (piece->starts_block[i])
            pmu_vec_push(&routine->starts, pmu_decoded_offset(piece, piece->insns.at[i].address));
    pmu_vec_push(&routine->starts, piece->offset + piece->size);
}

// Without the code, all that is known of a branch's size is that it is over 0.
static void cut_nodes(struct pmu_flow_cfg *routine, piece_vec *pieces)
{
    pmu_u64_vec *starts = &routine->starts;
    starts->count = 0;
    routine->has_code = true;
    for (const struct pmu_flow_range *range = routine->ranges; range < routine->ranges_end;
         range++) {
        const struct pmu_decoded_code *piece =
            pmu_decoded_code_at(routine->flow->code, range->module, range->start_offset);
        if (piece && (!pieces->count || pieces->at[pieces->count - 1] != piece)) {
            pmu_vec_push(pieces, piece);
            cut_code(routine, piece);
        }
        pmu_vec_push(starts, range->start_offset);
        if (!piece || range->end_offset - piece->offset >= piece->size) {
            pmu_vec_push(starts, range->end_offset + 1);
            routine->has_code &= piece != NULL;
        }
    }
    pmu_vec_sort(starts, pmu_compare_u64);
    size_t kept = 0;
    pmu_each (start, starts)
        if (!kept || *start != starts->at[kept - 1])
            starts->at[kept++] = *start;
    starts->count = kept;
}

uint32_t pmu_routine_node_at(const struct pmu_flow_cfg *routine, uint64_t offset)
{
    size_t low = 0, high = routine->starts.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (routine->starts.at[middle] <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low && low < routine->starts.count ? (uint32_t)low - 1 : PMU_NOT_FOUND;
}

static uint32_t node_starting_at(const struct pmu_flow_cfg *routine, uint64_t offset)
{
    uint32_t node = pmu_routine_node_at(routine, offset);
    return node != PMU_NOT_FOUND && routine->starts.at[node] == offset ? node : PMU_NOT_FOUND;
}

// ---- Arcs ----

static uint32_t target_of_jump(const struct pmu_flow_cfg *routine, pmu_id edge)
{
    const struct pmu_run *run = routine->flow->run;
    const struct pmu_transfer *transfer = &routine->flow->transfers.at[edge];
    const struct pmu_location *to = &run->catalog.locations.at[transfer->to];
    bool may_jump = transfer->kind == PMU_KIND_UNKNOWN ? pmu_edge_is_local(run, edge)
                                                       : transfer->kind <= PMU_KIND_INDIRECT_JUMP;
    return may_jump && to->module == routine->module ? node_starting_at(routine, to->offset)
                                                     : PMU_NOT_FOUND;
}

static uint32_t return_of_call(const struct pmu_flow_cfg *routine, pmu_id edge)
{
    const struct pmu_flow *flow = routine->flow;
    const struct pmu_transfer *transfer = &flow->transfers.at[edge];
    bool may_call = transfer->kind == PMU_KIND_CALL || transfer->kind == PMU_KIND_INDIRECT_CALL ||
                    transfer->kind == PMU_KIND_SYSCALL;
    if (transfer->kind == PMU_KIND_UNKNOWN)
        may_call = !pmu_edge_is_local(flow->run, edge);
    uint64_t call = flow->run->catalog.locations.at[transfer->from].offset;
    const struct pmu_flow_range *next =
        flow->ranges.at + pmu_flow_first_range(flow, routine->module, call + 1);
    return may_call && next < routine->ranges_end && next->start_offset - call <= LONGEST_CALL_INSN
               ? node_starting_at(routine, next->start_offset)
               : PMU_NOT_FOUND;
}

static void add_arc(struct pmu_flow_cfg *routine, struct pmu_routine_arc arc)
{
    if (arc.from != PMU_NOT_FOUND && arc.to != PMU_NOT_FOUND)
        pmu_vec_push(&routine->arcs, arc);
}

// The ranges that end in an indirect branch are shared out among its targets.
static void add_taken_arcs(struct pmu_flow_cfg *routine, const struct pmu_flow_range *range,
                           uint32_t from)
{
    const struct pmu_transfer *transfers = routine->flow->transfers.at;
    double taken = 0;
    for (pmu_id edge = routine->first_edge[range->end]; edge; edge = routine->next_edge[edge])
        taken += (double)transfers[edge].taken.count;
    for (pmu_id edge = routine->first_edge[range->end]; edge; edge = routine->next_edge[edge]) {
        double count = (double)transfers[edge].taken.count / taken * (double)range->taken.count;
        uint32_t target = target_of_jump(routine, edge), after = return_of_call(routine, edge);
        add_arc(routine, (struct pmu_routine_arc){from, target, count, edge});
        bool is_recursive = routine->has_bounds && pmu_edge_is_local(routine->flow->run, edge);
        add_arc(routine, (struct pmu_routine_arc){from, after, count, 0, is_recursive});
    }
}

static void add_executed_arcs(struct pmu_flow_cfg *routine)
{
    for (const struct pmu_flow_range *range = routine->ranges; range < routine->ranges_end;
         range++) {
        uint32_t node = pmu_routine_node_at(routine, range->start_offset);
        if (node == PMU_NOT_FOUND) // at the very top of the address space
            continue;
        for (;
             node + 2 < routine->starts.count && routine->starts.at[node + 1] <= range->end_offset;
             node++)
            add_arc(routine, (struct pmu_routine_arc){node, node + 1, (double)range->taken.count});
        add_taken_arcs(routine, range, node);
    }
}

static void add_coded_arcs(struct pmu_flow_cfg *routine, const struct pmu_decoded_code *piece)
{
    pmu_each (insn, &piece->insns) {
        uint64_t offset = pmu_decoded_offset(piece, insn->address);
        uint32_t node = pmu_routine_node_at(routine, offset);
        bool is_jump = insn->kind == PMU_INSN_JUMP;
        bool leaves = is_jump || insn->kind == PMU_INSN_RETURN || insn->kind == PMU_INSN_TRAP;
        if (!leaves || insn->is_conditional)
            add_arc(routine,
                    (struct pmu_routine_arc){node, node_starting_at(routine, offset + insn->size)});
        if (is_jump && !insn->is_indirect)
            add_arc(routine,
                    (struct pmu_routine_arc){
                        node, node_starting_at(routine, pmu_decoded_offset(piece, insn->target))});
    }
}

// What ran comes first, so that the search for loops goes the way that the program did.
static int compare_arcs(const void *left, const void *right)
{
    const struct pmu_routine_arc *a = left, *b = right;
    if (a->from != b->from)
        return PMU_COMPARE(a->from, b->from);
    if ((a->count > 0) != (b->count > 0))
        return PMU_COMPARE(b->count, a->count);
    return a->to != b->to ? PMU_COMPARE(a->to, b->to) : PMU_COMPARE(a->count, b->count);
}

static void link_nodes(struct pmu_flow_cfg *routine)
{
    pmu_vec_sort(&routine->arcs, compare_arcs);
    pmu_nest_deinit(&routine->nest);
    pmu_vec_extend_to(&routine->nest, routine->starts.count - 1);
    routine->first_arc.count = 0;
    for (uint32_t node = 0, arc = 0; node <= routine->nest.count; node++) {
        pmu_vec_push(&routine->first_arc, arc);
        for (; arc < routine->arcs.count && routine->arcs.at[arc].from == node; arc++)
            pmu_nest_link(&routine->nest, node, routine->arcs.at[arc].to);
    }
}

bool pmu_routine_next(struct pmu_flow_cfg *routine)
{
    const struct pmu_flow *flow = routine->flow;
    if (!flow->ranges.count || routine->ranges_end == flow->ranges.at + flow->ranges.count)
        return false;
    PMU_AUTO(pmu_free_at) piece_vec pieces = {0};
    take_ranges(routine);
    cut_nodes(routine, &pieces);
    routine->arcs.count = 0;
    add_executed_arcs(routine);
    pmu_each (piece, &pieces)
        add_coded_arcs(routine, *piece);
    link_nodes(routine);
    pmu_nest_find_loops(&routine->nest);
    return true;
}

// ---- Loops ----

bool pmu_loop_outlasts(const struct pmu_flow_cfg *routine, uint32_t head, pmu_id edge)
{
    const struct pmu_flow *flow = routine->flow;
    const struct pmu_transfer *transfer = &flow->transfers.at[edge];
    const struct pmu_location *locations = flow->run->catalog.locations.at;
    if (transfer->kind == PMU_KIND_RETURN ||
        !pmu_loop_holds(routine, head, locations[transfer->from].offset))
        return false;
    return transfer->kind > PMU_KIND_INDIRECT_JUMP || !pmu_edge_is_local(flow->run, edge) ||
           pmu_loop_holds(routine, head, locations[transfer->to].offset);
}

bool pmu_loop_repeats_from(const struct pmu_flow_cfg *routine, uint32_t head, uint64_t offset)
{
    uint32_t node = pmu_routine_node_at(routine, offset);
    if (!pmu_nest_holds(&routine->nest, head, node))
        return false;
    pmu_each (successor, &routine->nest.at[node].successors)
        if (*successor == head)
            return true;
    return false;
}
