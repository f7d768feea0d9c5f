// --edges, --calls and --indirect: a row for each taken branch and target, of all kinds or some.
#include "libtrace/reports/branches/draft.h"
#include "libtrace/reports/branches/sites.h"

// Each view has these, and then perhaps one of its own.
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
    OWN
};

#define EDGE_COLUMNS                                                                          \
    [FROM] = {"from"}, [TO] = {"to"}, [COUNT] = PMU_SUM_COLUMN("count", PMU_COLUMN_COMPARED), \
    [PCT] = PMU_FIGURE_COLUMN("pct", 2, PMU_COLUMN_SHARE | PMU_COLUMN_COMPARED),              \
    [MISPREDICTS] = PMU_SUM_COLUMN("mispredicts", 0), PMU_NAME_COLUMNS(DSO, ""),              \
    PMU_NAME_COLUMNS(TO_DSO, "to_"), [KIND] = {"kind"},                                       \
    [TARGET_PCT] = PMU_FIGURE_COLUMN("target_pct", 2, 0)

static const struct pmu_column edge_columns[] = {EDGE_COLUMNS};
static const struct pmu_column call_columns[] = {EDGE_COLUMNS, [OWN] = {"callee"}};
static const struct pmu_column indirect_columns[] = {
    EDGE_COLUMNS, [OWN] = PMU_FIGURE_COLUMN("penalty", 1, 0)};

struct edge_view {
    bool (*keeps)(struct pmu_draft *draft, const struct pmu_transfer *transfer,
                  const struct pmu_site *site);
    // The cell of the view's own column.
    struct pmu_cell (*own)(const struct pmu_cell *row, struct pmu_penalty penalty);
};

static void add_edge(struct pmu_draft *draft, const struct edge_view *view,
                     const struct pmu_sites *sites, pmu_id edge, uint64_t total)
{
    const struct pmu_transfer *transfer = &draft->flow.transfers.at[edge];
    uint64_t count = transfer->taken.count;
    struct pmu_spot from = pmu_spot_of(draft->run, transfer->from);
    struct pmu_spot to = pmu_spot_of(draft->run, transfer->to);
    if (!pmu_draft_begin(draft, (struct pmu_subject){from, to, count}))
        return;
    struct pmu_cell *row = pmu_draft_add_row(draft);
    row[FROM] = pmu_draft_address(draft, from);
    row[TO] = pmu_draft_address(draft, to);
    row[COUNT] = pmu_cell_count(count);
    row[PCT] = pmu_cell_percent(count, total);
    row[MISPREDICTS] = pmu_cell_count_if(transfer->taken.judged, transfer->taken.mispredicts);
    pmu_draft_name(draft, &row[DSO], from);
    pmu_draft_name(draft, &row[TO_DSO], to);
    row[KIND] = pmu_table_text(draft->table, pmu_branch_kind_name(transfer->kind));
    row[TARGET_PCT] = pmu_cell_percent(count, sites->at[transfer->from].transfers);
    if (view->own)
        row[OWN] = view->own(row, sites->penalties[edge]);
}

static void add_view(struct pmu_draft *draft, const struct edge_view *view)
{
    PMU_AUTO(pmu_sites_deinit) struct pmu_sites sites = {0};
    pmu_sites_init(&sites, &draft->flow);
    PMU_AUTO(pmu_free_at) pmu_u32_vec kept = {0};
    uint64_t total = 0;
    for (pmu_id edge = 0; edge < draft->flow.transfers.count; edge++) {
        const struct pmu_transfer *transfer = &draft->flow.transfers.at[edge];
        if (!transfer->taken.count ||
            (view->keeps && !view->keeps(draft, transfer, &sites.at[transfer->from])))
            continue;
        bool has_source = pmu_draft_has(draft, pmu_spot_of(draft->run, transfer->from));
        if (pmu_draft_has(draft, pmu_spot_of(draft->run, transfer->to)) || has_source) {
            pmu_vec_push(&kept, edge);
            total += transfer->taken.count;
        }
    }
    pmu_each (edge, &kept)
        add_edge(draft, view, &sites, *edge, total);
}

static void add_edges(struct pmu_draft *draft)
{
    add_view(draft, &(struct edge_view){0});
}

static bool has_only_calls(const struct pmu_flow *flow)
{
    pmu_each (source, &flow->profile->sources)
        if (source->variant == flow->variant && !pmu_filter_keeps_only_calls(source->filter))
            return false;
    return true;
}

// Without its code or type, a branch to the start of another function is taken for a call.
static bool is_call(struct pmu_draft *draft, const struct pmu_transfer *transfer,
                    const struct pmu_site *site)
{
    (void)site;
    if (transfer->kind != PMU_KIND_UNKNOWN)
        return transfer->kind == PMU_KIND_CALL || transfer->kind == PMU_KIND_INDIRECT_CALL;
    if (has_only_calls(&draft->flow))
        return true;
    struct pmu_spot to = pmu_spot_of(draft->run, transfer->to);
    if (!to.symbol)
        pmu_notes_add(draft->notes, "branches_of_unknown_kind", transfer->taken.count);
    return to.symbol && to.offset == draft->run->catalog.symbols.at[to.symbol].offset &&
           to.symbol != pmu_spot_of(draft->run, transfer->from).symbol;
}

static struct pmu_cell callee_of(const struct pmu_cell *row, struct pmu_penalty penalty)
{
    (void)penalty;
    return row[TO_SYM];
}

static void add_calls(struct pmu_draft *draft)
{
    size_t before = draft->table->row_count;
    add_view(draft, &(struct edge_view){is_call, callee_of});
    if (draft->table->row_count == before &&
        pmu_notes_find(draft->notes, "branches_of_unknown_kind"))
        pmu_notes_warn(draft->notes, "without code, symbols or branch types, calls cannot be told "
                                     "from other branches; give the program with --exe");
}

// Without its code or type, only several targets give a branch away. It may then be a return.
static bool is_indirect(struct pmu_draft *draft, const struct pmu_transfer *transfer,
                        const struct pmu_site *site)
{
    (void)draft;
    return transfer->kind == PMU_KIND_INDIRECT_JUMP || transfer->kind == PMU_KIND_INDIRECT_CALL ||
           (transfer->kind == PMU_KIND_UNKNOWN && site->targets > 1);
}

static struct pmu_cell penalty_of(const struct pmu_cell *row, struct pmu_penalty penalty)
{
    (void)row;
    return pmu_penalty_cell(penalty);
}

static void add_indirect(struct pmu_draft *draft)
{
    add_view(draft, &(struct edge_view){is_indirect, penalty_of});
}

const struct pmu_branch_view pmu_edges_view = {
    "edges", PMU_DETAIL_EDGES, false, edge_columns, PMU_COUNT_OF(edge_columns), "pct", add_edges,
};

const struct pmu_branch_view pmu_calls_view = {
    "calls", PMU_DETAIL_EDGES, false, call_columns, PMU_COUNT_OF(call_columns), "pct", add_calls,
};

const struct pmu_branch_view pmu_indirect_view = {
    "indirect",   PMU_DETAIL_PENALTIES, false, indirect_columns, PMU_COUNT_OF(indirect_columns),
    "target_pct", add_indirect,
};
