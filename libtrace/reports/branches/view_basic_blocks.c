// --basic-blocks: a row for each basic block that was executed.
#include "libtrace/reports/branches/blocks.h"
#include "libtrace/reports/branches/draft.h"

enum {
    START,
    END,
    COUNT,
    INSNS,
    DSO,
    SYM,
    SRCLINE,
    END_SRCLINE,
    PCT,
    DISASM,
    COLUMNS
};

static const struct pmu_column columns[COLUMNS] = {
    [START] = {"start"},
    [END] = {"end"},
    [COUNT] = PMU_SUM_COLUMN("count", PMU_COLUMN_COMPARED),
    [INSNS] = PMU_FIGURE_COLUMN("insns", 0, 0),
    PMU_NAME_COLUMNS(DSO, ""),
    [END_SRCLINE] = {"end_srcline", .flags = PMU_COLUMN_FINE},
    [PCT] = PMU_FIGURE_COLUMN("pct", 2, PMU_COLUMN_SHARE | PMU_COLUMN_COMPARED),
    [DISASM] = PMU_FIGURE_COLUMN("disasm", 0, 0),
};

static void add_rows(struct pmu_draft *draft)
{
    PMU_AUTO(pmu_free_at) pmu_block_vec blocks = {0};
    pmu_find_blocks(&draft->flow, &blocks);
    uint64_t all_insns = 0;
    pmu_each (block, &blocks) {
        if (block->count &&
            !pmu_draft_has(draft, pmu_spot_at(draft->run, block->module, block->start)))
            block->count = 0;
        all_insns += block->count * block->insns;
    }
    pmu_each (block, &blocks) {
        if (!block->count)
            continue;
        struct pmu_spot start = pmu_spot_at(draft->run, block->module, block->start);
        struct pmu_spot end = pmu_spot_at(draft->run, block->module, block->end);
        if (!pmu_draft_begin(draft, (struct pmu_subject){start, end, block->count, block->insns}))
            continue;
        struct pmu_cell *row = pmu_draft_add_row(draft);
        row[START] = pmu_draft_address(draft, start);
        row[END] = pmu_draft_address(draft, end);
        row[COUNT] = pmu_cell_count(block->count);
        pmu_draft_name(draft, &row[DSO], start);
        row[END_SRCLINE] = pmu_draft_line(draft, end);
        if (block->insns) {
            row[INSNS] = pmu_cell_count(block->insns);
            row[PCT] = pmu_cell_percent(block->count * block->insns, all_insns);
        }
        if (draft->request->disassembles)
            row[DISASM] = pmu_draft_disassembly(draft, block->module, block->start, block->end);
    }
}

const struct pmu_branch_view pmu_basic_blocks_view = {
    "basic-blocks", PMU_DETAIL_RANGES, true, columns, COLUMNS, "pct", add_rows,
};
