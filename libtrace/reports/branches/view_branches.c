// --branches: a row for each conditional branch that was executed.
#include "libtrace/reports/branches/blocks.h"
#include "libtrace/reports/branches/draft.h"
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
    COLUMNS
};

static const struct pmu_column columns[COLUMNS] = {
    [ADDR] = {"addr"},
    [EXECUTED] = PMU_SUM_COLUMN("executed", PMU_COLUMN_COMPARED),
    [TAKEN] = PMU_SUM_COLUMN("taken", 0),
    [TAKEN_PCT] = PMU_FIGURE_COLUMN("taken_pct", 2, PMU_COLUMN_COMPARED),
    [MISPREDICTS] = PMU_SUM_COLUMN("mispredicts", 0),
    [MISPREDICT_PCT] = PMU_FIGURE_COLUMN("mispredict_pct", 2, PMU_COLUMN_COMPARED),
    PMU_NAME_COLUMNS(DSO, ""),
    [PENALTY] = PMU_FIGURE_COLUMN("penalty", 1, 0),
    [KIND] = {"kind", .flags = PMU_COLUMN_FINE},
    [PCT] = PMU_FIGURE_COLUMN("pct", 2, PMU_COLUMN_SHARE | PMU_COLUMN_FINE),
};

struct branch {
    struct pmu_spot spot;
    uint64_t executed;
    struct pmu_site site;
};

typedef PMU_VEC(struct branch) branch_vec;

static void offer(struct pmu_draft *draft, branch_vec *branches, struct branch branch)
{
    if (pmu_draft_has(draft, branch.spot))
        pmu_vec_push(branches, branch);
}

// Without its code or type, a branch that ever falls through is conditional. One that never does
// may be, unless it behaves like a call or a return.
static void find_taken(struct pmu_draft *draft, const struct pmu_sites *sites, branch_vec *branches)
{
    for (pmu_id location = 1; location < draft->run->catalog.locations.count; location++) {
        struct branch branch = {.site = sites->at[location]};
        if (!branch.site.endings.count)
            continue;
        branch.spot = pmu_spot_of(draft->run, location);
        branch.executed = pmu_flow_executed(&draft->flow, branch.spot.module, branch.spot.offset);
        bool is_unknown = branch.site.kind == PMU_KIND_UNKNOWN;
        if (is_unknown && branch.site.targets == 1 && branch.executed > branch.site.endings.count)
            branch.site.kind = PMU_KIND_CONDITIONAL;
        bool may_be = is_unknown && branch.site.targets == 1 && !branch.site.leaves_function;
        if (branch.site.is_conditional || branch.site.kind == PMU_KIND_CONDITIONAL || may_be)
            offer(draft, branches, branch);
    }
}

// Only the code shows the branches that were never taken.
static void find_untaken(struct pmu_draft *draft, const struct pmu_sites *sites,
                         branch_vec *branches)
{
    PMU_AUTO(pmu_free_at) pmu_block_vec blocks = {0};
    pmu_find_blocks(&draft->flow, &blocks);
    pmu_each (block, &blocks) {
        pmu_id location = pmu_set_find(&draft->run->catalog.locations,
                                       &(struct pmu_location){block->end, block->module});
        if (block->count && block->last.is_conditional &&
            (location == PMU_NOT_FOUND || !sites->at[location].endings.count))
            offer(draft, branches,
                  (struct branch){pmu_spot_at(draft->run, block->module, block->end),
                                  block->count,
                                  {PMU_KIND_CONDITIONAL}});
    }
}

static void add_rows(struct pmu_draft *draft)
{
    PMU_AUTO(pmu_sites_deinit) struct pmu_sites sites = {0};
    pmu_sites_init(&sites, &draft->flow);
    PMU_AUTO(pmu_free_at) branch_vec branches = {0};
    find_taken(draft, &sites, &branches);
    find_untaken(draft, &sites, &branches);
    uint64_t total = 0;
    pmu_each (branch, &branches)
        total += branch->executed;

    pmu_each (branch, &branches) {
        struct pmu_outcomes taken = branch->site.endings;
        if (!pmu_draft_begin(draft, (struct pmu_subject){branch->spot, branch->spot,
                                                         branch->executed, taken.count}))
            continue;
        struct pmu_cell *row = pmu_draft_add_row(draft);
        row[ADDR] = pmu_draft_address(draft, branch->spot);
        row[EXECUTED] = pmu_cell_count(branch->executed);
        row[TAKEN] = pmu_cell_count(taken.count);
        row[TAKEN_PCT] = pmu_cell_percent(taken.count, branch->executed);
        row[MISPREDICTS] = pmu_cell_count_if(taken.judged, taken.mispredicts);
        row[MISPREDICT_PCT] = pmu_cell_percent(taken.mispredicts, taken.judged);
        pmu_draft_name(draft, &row[DSO], branch->spot);
        row[PENALTY] = pmu_penalty_cell(branch->site.penalty);
        row[KIND] = pmu_table_text(draft->table, pmu_branch_kind_name(branch->site.kind));
        row[PCT] = pmu_cell_percent(branch->executed, total);
        if (branch->site.kind == PMU_KIND_UNKNOWN) {
            draft->table->columns.at[draft->first_column + KIND].flags = 0;
            pmu_notes_set(draft->notes, "without_code",
                          "a branch of no kind may be unconditional; one never taken is not seen");
        }
    }
}

const struct pmu_branch_view pmu_branches_view = {
    "branches", PMU_DETAIL_RANGES, false, columns, COLUMNS, "taken_pct", add_rows,
};
