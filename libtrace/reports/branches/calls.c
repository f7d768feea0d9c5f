// Without its code or type, a branch to the start of a function may be a call or a tail call. Only
// a call is returned to, so a branch counts as one if a return was seen to land right behind it.
#include "libtrace/reports/branches/calls.h"

#include "libtrace/base/search.h"
#include "libtrace/base/sort.h"
#include "libtrace/model/names.h"
#include "libtrace/reports/branches/loop_tracker.h"

enum {
    SHORTEST_CALL = 2, // in bytes
    LONGEST_CALL = 7,
    NEGLIGIBLE = 100, // less than one part in this many is not worth a warning
};

struct departure {
    uint64_t offset;
    pmu_id symbol, location;
};

// A function's cold part jumps back into it, and an interrupt comes back anywhere.
static bool is_return(const struct pmu_run *run, const struct pmu_transfer *transfer)
{
    pmu_id from = pmu_naming_of(run, transfer->from).symbol;
    if (!transfer->taken.count || transfer->kind != PMU_KIND_UNKNOWN)
        return transfer->taken.count && transfer->kind == PMU_KIND_RETURN;
    return from != pmu_naming_of(run, transfer->to).symbol &&
           !strstr(pmu_text(&run->catalog, run->catalog.symbols.at[from].name), ".cold") &&
           pmu_location_is_privileged(run, transfer->from) ==
               pmu_location_is_privileged(run, transfer->to);
}

// By location, to be freed: it is the last branch before the target of a return, and close enough.
static bool *find_returned_to(const struct pmu_flow *flow)
{
    const struct pmu_run *run = flow->run;
    PMU_AUTO_VEC(struct departure) all = {0};
    pmu_each (transfer, &flow->transfers)
        if (transfer->taken.count && transfer->kind != PMU_KIND_INTERRUPT)
            pmu_vec_push(&all, (struct departure){run->catalog.locations.at[transfer->from].offset,
                                                  pmu_naming_of(run, transfer->from).symbol,
                                                  transfer->from});
    pmu_vec_sort_by(&all, offset);
    pmu_vec_sort_by(&all, symbol);
    bool *is_returned_to = pmu_alloc(run->catalog.locations.count, sizeof(*is_returned_to));
    pmu_each (transfer, &flow->transfers) {
        pmu_id symbol = pmu_naming_of(run, transfer->to).symbol;
        uint64_t to = run->catalog.locations.at[transfer->to].offset;
        size_t next = PMU_FIRST_WHERE(i, all.count,
                                      all.at[i].symbol != symbol ? all.at[i].symbol > symbol
                                                                 : all.at[i].offset >= to);
        if (!symbol || !next || all.at[next - 1].symbol != symbol || !is_return(run, transfer))
            continue;
        uint64_t size = to - all.at[next - 1].offset;
        is_returned_to[all.at[next - 1].location] |= size >= SHORTEST_CALL && size <= LONGEST_CALL;
    }
    return is_returned_to;
}

bool *pmu_find_calls(const struct pmu_flow *flow, struct pmu_notes *notes)
{
    bool has_only_calls = true;
    pmu_each (tallies, &flow->sources)
        has_only_calls &= pmu_filter_keeps_only_calls((*tallies)->source.filter);
    PMU_AUTO_FREE bool *is_returned_to = find_returned_to(flow);
    bool *is_call = pmu_alloc(flow->transfers.count, sizeof(*is_call));
    uint64_t calls = 0, unnamed = 0, doubtful = 0;
    pmu_each (edge, &flow->transfers) {
        bool *is = &is_call[edge - flow->transfers.at];
        bool is_to_start = pmu_starts_function(flow->run, edge->to);
        if (edge->kind != PMU_KIND_UNKNOWN)
            *is = edge->kind == PMU_KIND_CALL || edge->kind == PMU_KIND_INDIRECT_CALL;
        else if (has_only_calls || (is_to_start && is_returned_to[edge->from]))
            *is = true;
        else if (is_to_start)
            doubtful += edge->taken.count;
        else if (!pmu_naming_of(flow->run, edge->to).symbol)
            unnamed += edge->taken.count;
        calls += *is ? edge->taken.count : 0;
    }
    if (unnamed + doubtful)
        pmu_notes_add(notes, "branches_of_unknown_kind", unnamed + doubtful);
    if (doubtful > calls / NEGLIGIBLE)
        pmu_notes_warn(notes, "without code or branch types, a branch whose return was not seen "
                              "may be a tail call, and is left out; give the program with --exe");
    else if (unnamed && !calls)
        pmu_notes_warn(notes, "without code, symbols or branch types, calls cannot be told "
                              "from other branches; give the program with --exe");
    return is_call;
}

// ---- Recursion ----

static struct pmu_cfg_arc arc_of(const struct pmu_flow *flow, const struct pmu_transfer *transfer)
{
    return (struct pmu_cfg_arc){pmu_naming_of(flow->run, transfer->from).symbol,
                                pmu_naming_of(flow->run, transfer->to).symbol};
}

struct pmu_loop_forest pmu_call_cycles_of(const struct pmu_flow *flow)
{
    PMU_AUTO(pmu_cfg_deinit) struct pmu_cfg graph = {0};
    pmu_vec_extend_to(&graph.starts, flow->run->catalog.symbols.count);
    pmu_each (transfer, &flow->transfers)
        if (transfer->taken.count && pmu_starts_function(flow->run, transfer->to) &&
            transfer->kind != PMU_KIND_INTERRUPT)
            pmu_cfg_add_arc(&graph, arc_of(flow, transfer));
    pmu_cfg_sort_arcs(&graph);
    return pmu_loop_forest_of(&graph);
}

bool pmu_call_is_recursive(const struct pmu_flow *flow, const struct pmu_loop_forest *cycles,
                           pmu_id edge)
{
    struct pmu_cfg_arc arc = arc_of(flow, &flow->transfers.at[edge]);
    return arc.from && (arc.from == arc.to || pmu_common_loop(cycles, arc.from, arc.to));
}
