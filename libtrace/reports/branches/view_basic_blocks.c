// --basic-blocks: a row for each basic block that was executed.
#include "libtrace/reports/branches/blocks.h"
#include "libtrace/reports/branches/row_builder.h"

enum {
    START,
    END,
    COUNT,
    INSNS,
    DSO,
    SYM,
    SRCLINE,
    END_SRCLINE,
    EXECUTED_INSNS,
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
    [END_SRCLINE] = {"end_srcline"},
    [EXECUTED_INSNS] = PMU_SUM_COLUMN("executed_insns", PMU_COLUMN_HIDDEN),
    [PCT] = PMU_PCT_COLUMN(PMU_COLUMN_COMPARED),
    [DISASM] = PMU_FIGURE_COLUMN("disasm", 0, PMU_COLUMN_LISTING),
};

// An item for each stretch of the block that has one scope. The block counts at the first.
static void add_by_source(struct pmu_row_builder *builder, const struct pmu_block *block)
{
    struct pmu_code_location at = pmu_code_location_at(builder->run, block->module, block->start);
    struct pmu_view_item item = {{at, at}, {0, block->count}};
    struct pmu_insn insn;
    for (uint64_t offset = block->start;
         offset <= block->end &&
         pmu_read_insn(builder->flow.code, block->module, offset, &insn, NULL);
         offset += insn.size) {
        at = pmu_code_location_at(builder->run, block->module, offset);
        if (at.scope != item.ends[0].scope) {
            pmu_add_item(builder, &item);
            item = (struct pmu_view_item){{at, at}};
        }
        item.sums.weight += block->count;
    }
    pmu_add_item(builder, &item);
}

static void find_items(struct pmu_row_builder *builder)
{
    PMU_AUTO(pmu_free_at) pmu_block_vec blocks = {0};
    pmu_find_blocks(&builder->flow, &blocks);
    pmu_each (block, &blocks)
        if (block->count && block->insns && pmu_sums_by_source(builder))
            add_by_source(builder, block);
        else if (block->count)
            pmu_add_item(builder,
                         &(struct pmu_view_item){
                             {pmu_code_location_at(builder->run, block->module, block->start),
                              pmu_code_location_at(builder->run, block->module, block->end)},
                             {block->count * block->insns, block->count},
                             .detail = block});
}

static void add_rows(struct pmu_row_builder *builder, const struct pmu_view_item *item)
{
    const struct pmu_block *block = item->detail;
    struct pmu_cell row[COLUMNS] = {
        [COUNT] = pmu_cell_count(item->sums.count),
        [EXECUTED_INSNS] = pmu_cell_count_if(item->sums.weight, item->sums.weight),
    };
    if (block) {
        // Single blocks are listed by how often they ran.
        builder->entry->order = (struct pmu_row_size){block->count, block->insns};
        row[START] = pmu_address_cell(builder, item->ends[0]);
        row[END] = pmu_address_cell(builder, item->ends[1]);
        row[INSNS] = pmu_cell_count_if(block->insns, block->insns);
        pmu_name_cells(builder, &row[DSO], item->ends[0]);
        row[END_SRCLINE] = pmu_line_cell(builder, item->ends[1]);
        row[DISASM] = pmu_disassembly_cell(builder, item);
    }
    pmu_add_row(builder, row);
}

const struct pmu_branch_view pmu_basic_blocks_view = {
    "basic-blocks",     PMU_DETAIL_RANGES,   columns, COLUMNS, "pct", find_items, add_rows,
    .needs_code = true, .lists_insns = true,
};
