#include "libtrace/reports/annotate/loops.h"

#include "libtrace/code/nest.h"

static bool find_row(const pmu_code_rows *rows, uint64_t address, uint32_t *row)
{
    uint32_t end = (uint32_t)rows->count;
    for (*row = 0; *row < end;) {
        uint32_t middle = *row + (end - *row) / 2;
        if (rows->at[middle].insn.address < address)
            *row = middle + 1;
        else
            end = middle;
    }
    return *row < rows->count && rows->at[*row].insn.address == address;
}

// A node is a row, or the one after the last, which stands between indirect jumps and their
// targets.
static void link_rows(pmu_nest *nest, const pmu_code_rows *rows)
{
    uint32_t count = (uint32_t)rows->count, target;
    for (uint32_t row = 0; row < count; row++) {
        const struct pmu_insn *insn = &rows->at[row].insn;
        bool is_jump = insn->kind == PMU_INSN_JUMP;
        bool leaves = is_jump || insn->kind == PMU_INSN_RETURN || insn->kind == PMU_INSN_TRAP;
        if ((!leaves || insn->is_conditional) && row + 1 < count)
            pmu_nest_link(nest, row, row + 1);
        if (is_jump && insn->is_indirect)
            pmu_nest_link(nest, row, count);
        else if (is_jump && find_row(rows, insn->target, &target))
            pmu_nest_link(nest, row, target);
    }
    for (uint32_t row = 1; row < count; row++) {
        if (!nest->at[row].predecessors.count)
            pmu_nest_link(nest, count, row);
    }
}

void pmu_mark_loops(pmu_code_rows *rows)
{
    PMU_AUTO(pmu_nest_deinit) pmu_nest nest = {0};
    pmu_vec_extend_to(&nest, rows->count + 1);
    link_rows(&nest, rows);
    pmu_nest_find_loops(&nest);
    for (uint32_t node = 0; node < rows->count; node++) {
        struct pmu_code_row *row = &rows->at[node];
        row->loop = nest.at[node].loop;
        row->loop_depth = nest.at[node].depth;
        row->begins_loop = pmu_nest_is_head(&nest, node);
        row->ends_loop = nest.at[node].is_latch;
    }
}
