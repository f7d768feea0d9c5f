// --edges, --calls and --indirect: a row for each taken branch and target, of all kinds or some.
#include "libtrace/reports/branches/calls.h"
#include "libtrace/reports/branches/row_builder.h"

// Each view has these, and then one of its own.
enum {
    FROM,
    TO,
    COUNT,
    PCT,
    MISPREDICTS,
    DSO,
    SYM,
    SRCLINE,
    TO_DSO,
    TO_SYM,
    TO_SRCLINE,
    KIND,
    TARGET_PCT,
    OWN,
    TIMED, // --edges has two
    COLUMNS
};

#define EDGE_COLUMNS                                                                               \
    [FROM] = {"from"}, [TO] = {"to"}, [COUNT] = PMU_SUM_COLUMN("count", PMU_COLUMN_COMPARED),      \
    [PCT] = PMU_PCT_COLUMN(PMU_COLUMN_COMPARED), [MISPREDICTS] = PMU_SUM_COLUMN("mispredicts", 0), \
    PMU_NAME_COLUMNS(DSO, ""), PMU_NAME_COLUMNS(TO_DSO, "to_"), [KIND] = {"kind"},                 \
    [TARGET_PCT] = PMU_FIGURE_COLUMN("target_pct", 2, 0)

static const struct pmu_column edge_columns[] = {
    EDGE_COLUMNS, [OWN] = PMU_FIGURE_COLUMN("cycles_mean", 2, PMU_COLUMN_OF_SUMS),
    [TIMED] = PMU_SUM_COLUMN("timed", 0)};
static const struct pmu_column call_columns[] = {EDGE_COLUMNS, [OWN] = {"callee"}};
static const struct pmu_column indirect_columns[] = {
    EDGE_COLUMNS, [OWN] = PMU_FIGURE_COLUMN("penalty", 1, 0)};

// By location, to be freed: the entries that start there.
static uint64_t *count_departures(const struct pmu_flow *flow)
{
    uint64_t *departures = pmu_alloc(flow->run->catalog.locations.count, sizeof(*departures));
    pmu_each (transfer, &flow->transfers)
        departures[transfer->from] += transfer->taken.count;
    return departures;
}

static void add_edge(struct pmu_row_builder *builder, const struct pmu_transfer *transfer,
                     struct pmu_view_item item)
{
    item.ends[0] = pmu_code_location_of(builder->run, transfer->from);
    item.ends[1] = pmu_code_location_of(builder->run, transfer->to);
    item.kind = transfer->kind;
    item.sums.weight = item.sums.taken.count;
    pmu_add_item(builder, &item);
}

// Both arrays are by edge, and may be NULL: to keep all, or for no penalties.
static void add_edges(struct pmu_row_builder *builder, const bool *is_kept,
                      const struct pmu_penalty *penalties)
{
    const struct pmu_flow *flow = &builder->flow;
    pmu_each (entries, &flow->timed_entries) {
        uint64_t timed = entries->cycles ? entries->taken.count : 0;
        struct pmu_branch_sums sums = {
            .taken = entries->taken, .timed = timed, .cycles = entries->cycles * timed};
        if (!is_kept || is_kept[entries->edge])
            add_edge(builder, &flow->transfers.at[entries->edge],
                     (struct pmu_view_item){.sums = sums, .cycles = entries->cycles});
    }
    PMU_AUTO_FREE uint64_t *departures = count_departures(flow);
    for (pmu_id edge = 0; flow->detail != PMU_DETAIL_EDGE_CYCLES && edge < flow->transfers.count;
         edge++) {
        const struct pmu_transfer *transfer = &flow->transfers.at[edge];
        struct pmu_branch_sums sums = {
            .taken = transfer->taken, .timed = transfer->timed, .cycles = transfer->cycles};
        if (penalties)
            sums.penalty = penalties[edge];
        if (transfer->taken.count && (!is_kept || is_kept[edge]))
            add_edge(builder, transfer,
                     (struct pmu_view_item){.sums = sums, .detail = &departures[transfer->from]});
    }
}

static void add_rows(struct pmu_row_builder *builder, const struct pmu_view_item *item)
{
    const uint64_t *departures = item->detail;
    struct pmu_outcomes taken = item->sums.taken;
    struct pmu_cell row[COLUMNS] = {
        [COUNT] = pmu_cell_count(taken.count),
        [MISPREDICTS] = pmu_cell_count_if(taken.judged, taken.mispredicts),
        [TIMED] = pmu_cell_count(item->sums.timed),
    };
    if (departures) {
        row[FROM] = pmu_address_cell(builder, item->ends[0]);
        row[TO] = pmu_address_cell(builder, item->ends[1]);
        pmu_name_cells(builder, &row[DSO], item->ends[0]);
        pmu_name_cells(builder, &row[TO_DSO], item->ends[1]);
        row[KIND] = pmu_table_text(builder->table, pmu_branch_kind_name(item->kind));
        row[TARGET_PCT] = pmu_cell_percent(taken.count, *departures);
    }
    const struct pmu_branch_view *view = builder->request->view;
    row[OWN] = view == &pmu_calls_view   ? row[TO_SYM]
               : view == &pmu_edges_view ? pmu_cell_ratio(item->sums.cycles, item->sums.timed)
                                         : pmu_penalty_cell(item->sums.penalty);
    pmu_add_row(builder, row);
}

static void find_edges(struct pmu_row_builder *builder)
{
    add_edges(builder, NULL, NULL);
}

static void find_calls(struct pmu_row_builder *builder)
{
    PMU_AUTO_FREE bool *is_call = pmu_find_calls(&builder->flow, builder->notes);
    add_edges(builder, is_call, NULL);
}

// Without its code or type, only several targets give a branch away. It may then be a return.
static void find_indirect(struct pmu_row_builder *builder)
{
    const struct pmu_flow *flow = &builder->flow;
    PMU_AUTO_FREE uint64_t *departures = count_departures(flow);
    PMU_AUTO_FREE bool *is_indirect = pmu_alloc(flow->transfers.count, sizeof(*is_indirect));
    pmu_each (edge, &flow->transfers)
        is_indirect[edge - flow->transfers.at] =
            edge->kind == PMU_KIND_INDIRECT_JUMP || edge->kind == PMU_KIND_INDIRECT_CALL ||
            (edge->kind == PMU_KIND_UNKNOWN && edge->taken.count < departures[edge->from]);
    PMU_AUTO_FREE struct pmu_penalty *penalties = pmu_penalties_of(flow);
    add_edges(builder, is_indirect, penalties);
}

const struct pmu_branch_view pmu_edges_view = {
    "edges", PMU_DETAIL_EDGES, edge_columns, COLUMNS,
    "pct",   find_edges,       add_rows,     .is_of_edges = true};

const struct pmu_branch_view pmu_calls_view = {
    "calls", PMU_DETAIL_EDGES, call_columns, OWN + 1,
    "pct",   find_calls,       add_rows,     .is_of_edges = true};

const struct pmu_branch_view pmu_indirect_view = {
    "indirect",   PMU_DETAIL_PENALTIES, indirect_columns, OWN + 1,
    "target_pct", find_indirect,        add_rows,         .is_of_edges = true};
