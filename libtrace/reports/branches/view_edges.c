// --edges, --calls and --indirect: a row for each taken branch and target, of all kinds or some.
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

#define EDGE_COLUMNS                                                                              \
    [FROM] = {"from"}, [TO] = {"to"}, [COUNT] = PMU_SUM_COLUMN("count", PMU_COLUMN_COMPARED),     \
    [PCT] =                                                                                       \
        PMU_FIGURE_COLUMN("pct", 2, PMU_COLUMN_SHARE | PMU_COLUMN_COMPARED | PMU_COLUMN_OF_SUMS), \
    [MISPREDICTS] = PMU_SUM_COLUMN("mispredicts", 0), PMU_NAME_COLUMNS(DSO, ""),                  \
    PMU_NAME_COLUMNS(TO_DSO, "to_"), [KIND] = {"kind"},                                           \
    [TARGET_PCT] = PMU_FIGURE_COLUMN("target_pct", 2, 0)

static const struct pmu_column edge_columns[] = {
    EDGE_COLUMNS, [OWN] = PMU_FIGURE_COLUMN("cycles_mean", 2, PMU_COLUMN_OF_SUMS),
    [TIMED] = PMU_SUM_COLUMN("timed", 0)};
static const struct pmu_column call_columns[] = {EDGE_COLUMNS, [OWN] = {"callee"}};
static const struct pmu_column indirect_columns[] = {
    EDGE_COLUMNS, [OWN] = PMU_FIGURE_COLUMN("penalty", 1, 0)};

typedef bool edge_test(struct pmu_row_builder *builder, const struct pmu_transfer *transfer,
                       const struct pmu_site *site);

static struct pmu_view_item item_of(struct pmu_row_builder *builder, const struct pmu_sites *sites,
                                    pmu_id edge)
{
    const struct pmu_transfer *transfer = &builder->flow.transfers.at[edge];
    return (struct pmu_view_item){{pmu_code_location_of(builder->run, transfer->from),
                                   pmu_code_location_of(builder->run, transfer->to)},
                                  {transfer->taken.count, .taken = transfer->taken,
                                   .timed = transfer->timed, .cycles = transfer->cycles,
                                   .penalty = sites->penalties[edge]},
                                  transfer->kind,
                                  .detail = &sites->at[transfer->from]};
}

// `keeps` is NULL for all. Returns how many were picked.
static size_t find_some(struct pmu_row_builder *builder, edge_test *keeps)
{
    PMU_AUTO(pmu_sites_deinit) struct pmu_sites sites = {0};
    pmu_sites_init(&sites, &builder->flow);
    PMU_AUTO(pmu_free_at) pmu_item_vec items = {0};
    const struct pmu_flow *flow = &builder->flow;
    PMU_AUTO_FREE bool *is_kept = pmu_alloc(flow->transfers.count, sizeof(*is_kept));
    for (pmu_id edge = 0; edge < flow->transfers.count; edge++) {
        const struct pmu_transfer *transfer = &flow->transfers.at[edge];
        is_kept[edge] = transfer->taken.count &&
                        (!keeps || keeps(builder, transfer, &sites.at[transfer->from]));
        if (is_kept[edge] && flow->detail != PMU_DETAIL_EDGE_CYCLES)
            pmu_vec_push(&items, item_of(builder, &sites, edge));
    }
    pmu_each (entries, &flow->timed_entries) {
        struct pmu_view_item item = item_of(builder, &sites, entries->edge);
        uint64_t count = entries->taken.count;
        item.cycles = entries->cycles;
        item.sums = (struct pmu_branch_sums){count, .taken = entries->taken,
                                             .timed = item.cycles ? count : 0,
                                             .cycles = item.cycles * count};
        if (is_kept[entries->edge])
            pmu_vec_push(&items, item);
    }
    pmu_add_items(builder, &items);
    return items.count;
}

static void add_rows(struct pmu_row_builder *builder, const struct pmu_view_item *item)
{
    const struct pmu_site *site = item->detail;
    struct pmu_outcomes taken = item->sums.taken;
    struct pmu_cell row[COLUMNS] = {
        [COUNT] = pmu_cell_count(taken.count),
        [PCT] = pmu_cell_percent(taken.count, builder->total->weight),
        [MISPREDICTS] = pmu_cell_count_if(taken.judged, taken.mispredicts),
        [TIMED] = pmu_cell_count(item->sums.timed),
    };
    if (site) {
        row[FROM] = pmu_address_cell(builder, item->ends[0]);
        row[TO] = pmu_address_cell(builder, item->ends[1]);
        pmu_name_cells(builder, &row[DSO], item->ends[0]);
        pmu_name_cells(builder, &row[TO_DSO], item->ends[1]);
        row[KIND] = pmu_table_text(builder->table, pmu_branch_kind_name(item->kind));
        row[TARGET_PCT] = pmu_cell_percent(taken.count, site->transfers);
    }
    const struct pmu_branch_view *view = builder->request->view;
    row[OWN] = view == &pmu_calls_view   ? row[TO_SYM]
               : view == &pmu_edges_view ? pmu_cell_ratio(item->sums.cycles, item->sums.timed)
                                         : pmu_penalty_cell(item->sums.penalty);
    pmu_add_row(builder, row);
}

static void find_edges(struct pmu_row_builder *builder)
{
    find_some(builder, NULL);
}

static bool has_only_calls(const struct pmu_flow *flow)
{
    pmu_each (tallies, &flow->sources)
        if (!pmu_filter_keeps_only_calls((*tallies)->source.filter))
            return false;
    return true;
}

// Without its code or type, a branch to the start of another function is taken for a call.
static bool is_call(struct pmu_row_builder *builder, const struct pmu_transfer *transfer,
                    const struct pmu_site *site)
{
    (void)site;
    if (transfer->kind != PMU_KIND_UNKNOWN)
        return transfer->kind == PMU_KIND_CALL || transfer->kind == PMU_KIND_INDIRECT_CALL;
    if (has_only_calls(&builder->flow))
        return true;
    struct pmu_code_location to = pmu_code_location_of(builder->run, transfer->to);
    if (!to.symbol)
        pmu_notes_add(builder->notes, "branches_of_unknown_kind", transfer->taken.count);
    return to.symbol && to.offset == builder->run->catalog.symbols.at[to.symbol].offset &&
           to.symbol != pmu_code_location_of(builder->run, transfer->from).symbol;
}

static void find_calls(struct pmu_row_builder *builder)
{
    if (!find_some(builder, is_call) && pmu_notes_find(builder->notes, "branches_of_unknown_kind"))
        pmu_notes_warn(builder->notes,
                       "without code, symbols or branch types, calls cannot be told "
                       "from other branches; give the program with --exe");
}

// Without its code or type, only several targets give a branch away. It may then be a return.
static bool is_indirect(struct pmu_row_builder *builder, const struct pmu_transfer *transfer,
                        const struct pmu_site *site)
{
    (void)builder;
    return transfer->kind == PMU_KIND_INDIRECT_JUMP || transfer->kind == PMU_KIND_INDIRECT_CALL ||
           (transfer->kind == PMU_KIND_UNKNOWN && site->targets > 1);
}

static void find_indirect(struct pmu_row_builder *builder)
{
    find_some(builder, is_indirect);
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
