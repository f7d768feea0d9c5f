// --branches: a row for each conditional branch that was executed.
#include "libtrace/reports/branches/blocks.h"
#include "libtrace/reports/branches/row_builder.h"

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
    [PCT] = PMU_FIGURE_COLUMN("pct", 2, PMU_COLUMN_SHARE | PMU_COLUMN_OF_SUMS),
};

static void add_branch(pmu_item_vec *items, struct pmu_code_location at, uint64_t executed,
                       const struct pmu_site *site)
{
    struct pmu_branch_sums sums = {executed, site->endings.count, site->endings,
                                   .penalty = site->penalty};
    pmu_vec_push(items, (struct pmu_view_item){{at, at}, sums, site->kind});
}

// Without its code or type, a branch that ever falls through is conditional. One that never does
// may be, unless it behaves like a call or a return.
static void find_taken(struct pmu_row_builder *builder, const struct pmu_sites *sites,
                       pmu_item_vec *items)
{
    for (pmu_id location = 1; location < builder->run->catalog.locations.count; location++) {
        struct pmu_site site = sites->at[location];
        if (!site.endings.count)
            continue;
        struct pmu_code_location at = pmu_code_location_of(builder->run, location);
        uint64_t executed = pmu_flow_executed(&builder->flow, at.module, at.offset);
        bool is_open = site.kind == PMU_KIND_UNKNOWN && site.targets == 1;
        if (is_open && executed > site.endings.count)
            site.kind = PMU_KIND_CONDITIONAL;
        if (site.is_conditional || site.kind == PMU_KIND_CONDITIONAL ||
            (is_open && !site.leaves_function))
            add_branch(items, at, executed, &site);
    }
}

// Only the code shows the branches that were never taken.
static void find_untaken(struct pmu_row_builder *builder, const struct pmu_sites *sites,
                         pmu_item_vec *items)
{
    PMU_AUTO(pmu_free_at) pmu_block_vec blocks = {0};
    pmu_find_blocks(&builder->flow, &blocks);
    pmu_each (block, &blocks) {
        pmu_id location = pmu_set_find(&builder->run->catalog.locations,
                                       &(struct pmu_location){block->end, block->module});
        if (block->count && block->last.is_conditional &&
            (location == PMU_NOT_FOUND || !sites->at[location].endings.count))
            add_branch(items, pmu_code_location_at(builder->run, block->module, block->end),
                       block->count, &(struct pmu_site){PMU_KIND_CONDITIONAL});
    }
}

static void find_items(struct pmu_row_builder *builder)
{
    PMU_AUTO(pmu_free_at) pmu_item_vec items = {0};
    PMU_AUTO(pmu_sites_deinit) struct pmu_sites sites = {0};
    pmu_sites_init(&sites, &builder->flow);
    find_taken(builder, &sites, &items);
    find_untaken(builder, &sites, &items);
    pmu_add_items(builder, &items);
    pmu_each (item, &items) {
        if (item->kind == PMU_KIND_UNKNOWN) {
            pmu_notes_set(builder->notes, "without_code",
                          "a branch of no kind may be unconditional; one never taken is not seen");
            break;
        }
    }
}

static void add_rows(struct pmu_row_builder *builder, const struct pmu_view_item *item)
{
    uint64_t executed = item->sums.weight;
    struct pmu_outcomes taken = item->sums.taken;
    struct pmu_cell row[COLUMNS] = {
        [ADDR] = pmu_address_cell(builder, item->ends[0]),
        [EXECUTED] = pmu_cell_count(executed),
        [TAKEN] = pmu_cell_count(taken.count),
        [TAKEN_PCT] = pmu_cell_percent(taken.count, executed),
        [MISPREDICTS] = pmu_cell_count_if(taken.judged, taken.mispredicts),
        [MISPREDICT_PCT] = pmu_cell_percent(taken.mispredicts, taken.judged),
        [PENALTY] = pmu_penalty_cell(item->sums.penalty),
        [KIND] = pmu_table_text(builder->table, pmu_branch_kind_name(item->kind)),
        [PCT] = pmu_cell_percent(executed, builder->total->weight),
    };
    pmu_name_cells(builder, &row[DSO], item->ends[0]);
    pmu_add_row(builder, row);
}

const struct pmu_branch_view pmu_branches_view = {
    "branches", PMU_DETAIL_RANGES, columns, COLUMNS, "taken_pct", find_items, add_rows,
};
