// --branches: a row for each conditional branch that was executed.
#include "libtrace/reports/branches/blocks.h"
#include "libtrace/reports/branches/row_builder.h"
#include "libtrace/reports/branches/sites.h"

enum {
    ADDR,
    EXECUTED,
    TAKEN,
    TAKEN_PCT,
    MISPREDICTS,
    MISPREDICT_PCT,
    DSO,
    SYM,
    SRCLINE,
    PENALTY,
    KIND,
    PCT,
    MISPREDICT_ALL_PCT,
    COLUMNS
};

static const struct pmu_column columns[COLUMNS] = {
    [ADDR] = {"addr"},
    [EXECUTED] = PMU_SUM_COLUMN("executed", PMU_COLUMN_COMPARED),
    [TAKEN] = PMU_SUM_COLUMN("taken", 0),
    [TAKEN_PCT] = PMU_FIGURE_COLUMN("taken_pct", 2, PMU_COLUMN_COMPARED | PMU_COLUMN_OF_SUMS),
    [MISPREDICTS] = PMU_SUM_COLUMN("mispredicts", 0),
    [MISPREDICT_PCT] =
        PMU_FIGURE_COLUMN("mispredict_pct", 2, PMU_COLUMN_COMPARED | PMU_COLUMN_OF_SUMS),
    PMU_NAME_COLUMNS(DSO, ""),
    [PENALTY] = PMU_FIGURE_COLUMN("penalty", 1, PMU_COLUMN_OF_SUMS),
    [KIND] = {"kind"},
    [PCT] = PMU_PCT_COLUMN(0),
    [MISPREDICT_ALL_PCT] = PMU_FIGURE_COLUMN("mispredict_all_pct", 2, PMU_COLUMN_OF_SUMS),
};

static bool has_outcomes(const struct pmu_site *site)
{
    return site->endings.count || pmu_executions_in_entries(site);
}

// Without its code or type, a branch that ever falls through is conditional. One that never does
// may be, unless it behaves like a call or a return.
static void find_recorded(struct pmu_row_builder *builder, const struct pmu_sites *sites)
{
    PMU_AUTO_FREE struct pmu_penalty *of_edge = pmu_penalties_of(&builder->flow);
    PMU_AUTO_FREE struct pmu_penalty *penalties =
        pmu_alloc(builder->run->catalog.locations.count, sizeof(*penalties));
    for (pmu_id edge = 0; edge < builder->flow.transfers.count; edge++)
        pmu_penalty_add(&penalties[builder->flow.transfers.at[edge].from], of_edge[edge]);
    for (pmu_id location = 1; location < builder->run->catalog.locations.count; location++) {
        struct pmu_site site = sites->at[location];
        if (!has_outcomes(&site))
            continue;
        struct pmu_code_location at = pmu_code_location_of(builder->run, location);
        uint64_t executed = pmu_flow_executed(&builder->flow, at.module, at.offset) +
                            pmu_executions_in_entries(&site);
        struct pmu_outcomes taken = site.taken_of_all;
        pmu_outcomes_add(&taken, site.endings);
        bool is_open = site.kind == PMU_KIND_UNKNOWN && site.targets <= 1;
        if (is_open && executed > taken.count)
            site.kind = PMU_KIND_CONDITIONAL;
        struct pmu_branch_sums sums = {executed, taken.count, taken, site.not_taken,
                                       .penalty = penalties[location]};
        bool is_listed = site.is_conditional || site.kind == PMU_KIND_CONDITIONAL ||
                         site.not_taken.count || (is_open && !site.leaves_function);
        if (is_listed &&
            pmu_add_item(builder, &(struct pmu_view_item){{at, at}, sums, site.kind}) &&
            site.kind == PMU_KIND_UNKNOWN)
            pmu_notes_set(builder->notes, "without_code",
                          "a branch of no kind may be unconditional; one never taken is not seen");
    }
}

// Only the code shows the branches that were never taken.
static void find_untaken(struct pmu_row_builder *builder, const struct pmu_sites *sites)
{
    PMU_AUTO(pmu_free_at) pmu_block_vec blocks = {0};
    pmu_find_blocks(&builder->flow, &blocks);
    pmu_each (block, &blocks) {
        if (!block->count || !block->last.is_conditional ||
            has_outcomes(pmu_site_at(sites, &builder->flow, block->module, block->end)))
            continue;
        struct pmu_code_location at = pmu_code_location_at(builder->run, block->module, block->end);
        pmu_add_item(builder,
                     &(struct pmu_view_item){{at, at}, {block->count}, PMU_KIND_CONDITIONAL});
    }
}

static void find_items(struct pmu_row_builder *builder)
{
    PMU_AUTO(pmu_sites_deinit) struct pmu_sites sites = {0};
    pmu_sites_init(&sites, &builder->flow);
    find_recorded(builder, &sites);
    find_untaken(builder, &sites);
}

static void add_rows(struct pmu_row_builder *builder, const struct pmu_view_item *item)
{
    uint64_t executed = item->sums.weight;
    struct pmu_outcomes taken = item->sums.taken, all = taken;
    pmu_outcomes_add(&all, item->sums.not_taken);
    // The prediction of executions without an entry is taken to be known as often as of those with.
    double judged = (double)executed * (double)all.judged / (double)all.count;
    struct pmu_cell row[COLUMNS] = {
        [ADDR] = pmu_address_cell(builder, item->ends[0]),
        [EXECUTED] = pmu_cell_count(executed),
        [TAKEN] = pmu_cell_count(taken.count),
        [TAKEN_PCT] = pmu_cell_percent(taken.count, executed),
        [MISPREDICTS] = pmu_cell_count_if(all.judged, all.mispredicts),
        [MISPREDICT_ALL_PCT] = pmu_cell_real(100 * (double)all.mispredicts / judged),
        [MISPREDICT_PCT] = pmu_cell_percent(taken.mispredicts, taken.judged),
        [PENALTY] = pmu_penalty_cell(item->sums.penalty),
        [KIND] = pmu_table_text(builder->table, pmu_branch_kind_name(item->kind)),
    };
    pmu_name_cells(builder, &row[DSO], item->ends[0]);
    pmu_add_row(builder, row);
}

const struct pmu_branch_view pmu_branches_view = {
    "branches",  PMU_DETAIL_OUTCOMES, columns,  COLUMNS,
    "taken_pct", find_items,          add_rows, .lists_insns = true,
};
