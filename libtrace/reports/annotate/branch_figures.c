#include "libtrace/reports/annotate/branch_figures.h"

#include "libtrace/aggregate/cells.h"
#include "libtrace/model/names.h"

enum {
    EXECUTED,  // the ranges that ran through the instruction
    TAKEN_PCT, // of a conditional branch
    // The median cycles of the most frequent timed range that ends here, and where that starts.
    RANGE_CYCLES,
    RANGE_START,
    COLUMNS
};

void pmu_add_branch_columns(const struct pmu_annotation *annotation, struct pmu_table *table)
{
    static const struct pmu_column columns[COLUMNS] = {
        [EXECUTED] = {"executed", .role = PMU_COLUMN_ADDITIVE},
        [TAKEN_PCT] = {"taken_pct", .role = PMU_COLUMN_DERIVED, .decimals = 1},
        [RANGE_CYCLES] = {"range_cycles", .role = PMU_COLUMN_DERIVED},
        [RANGE_START] = {"range_start", .role = PMU_COLUMN_DERIVED},
    };
    for (size_t i = 0; annotation->flow.ranges.count && i < COLUMNS; i++)
        pmu_table_add_column(table, columns[i]);
}

struct pmu_cell *pmu_put_branch_cells(struct pmu_annotation *annotation, struct pmu_cell *cells,
                                      pmu_id module, uint64_t offset)
{
    const struct pmu_flow *flow = &annotation->flow;
    size_t first = pmu_flow_first_range(flow, module, 0);
    if (first == flow->ranges.count || flow->ranges.at[first].module != module)
        return flow->ranges.count ? cells + COLUMNS : cells;
    const struct pmu_site *site = pmu_site_at(&annotation->sites, flow, module, offset);
    uint64_t executed = pmu_flow_executed(flow, module, offset);
    cells[EXECUTED] = pmu_cell_count(executed);
    struct pmu_insn insn;
    if (site->not_taken.count)
        cells[TAKEN_PCT] =
            pmu_cell_percent(site->transfers, site->transfers + site->not_taken.count);
    else if (pmu_read_insn(flow->code, module, offset, &insn, NULL) && insn.is_conditional)
        cells[TAKEN_PCT] = pmu_cell_percent(site->endings.count, executed);

    const struct pmu_flow_range *most_timed = NULL;
    for (const struct pmu_flow_range *range = site->first_range; range;
         range = annotation->sites.next_range[range - flow->ranges.at])
        if (range->timed > (most_timed ? most_timed->timed : 0))
            most_timed = range;
    if (most_timed) {
        cells[RANGE_CYCLES] = pmu_cell_count(pmu_range_quantile(flow, most_timed, 50));
        cells[RANGE_START] =
            pmu_cell_address(pmu_shown_address(flow->run, module, most_timed->start_offset));
    }
    return cells + COLUMNS;
}
