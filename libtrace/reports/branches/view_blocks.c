// --blocks: a row for each range.
#include "libtrace/reports/branches/peaks.h"
#include "libtrace/reports/branches/row_builder.h"

enum {
    START,
    END,
    COUNT,
    TIMED,
    SATURATED,
    MIN,
    P50,
    MEAN,
    P90,
    P99,
    MAX,
    PCT,
    INSNS,
    IPC,
    DSO,
    SYM,
    SRCLINE,
    END_SRCLINE,
    BLOCKS,
    PEAKS,
    CYCLES,
    COUNT_PCT,
    AFTER_MISPREDICT,
    PREDICTED_P50,
    MISPREDICTED_P50,
    PREDICTED_MEAN,
    MISPREDICTED_MEAN,
    PENALTY,
    DISASM,
    COLUMNS
};

static const struct pmu_column columns[COLUMNS] = {
    [START] = {"start"},
    [END] = {"end"},
    [COUNT] = PMU_SUM_COLUMN("count", PMU_COLUMN_COMPARED),
    [TIMED] = PMU_SUM_COLUMN("timed", 0),
    [SATURATED] = PMU_SUM_COLUMN("saturated", 0),
    [MIN] = PMU_FIGURE_COLUMN("min", 0, PMU_COLUMN_OF_SUMS),
    [P50] = PMU_FIGURE_COLUMN("p50", 0, PMU_COLUMN_COMPARED | PMU_COLUMN_OF_SUMS),
    [MEAN] = PMU_FIGURE_COLUMN("mean", 2, PMU_COLUMN_COMPARED | PMU_COLUMN_OF_SUMS),
    [P90] = PMU_FIGURE_COLUMN("p90", 0, PMU_COLUMN_OF_SUMS),
    [P99] = PMU_FIGURE_COLUMN("p99", 0, PMU_COLUMN_COMPARED | PMU_COLUMN_OF_SUMS),
    [MAX] = PMU_FIGURE_COLUMN("max", 0, PMU_COLUMN_OF_SUMS),
    [PCT] = PMU_PCT_COLUMN(0),
    [INSNS] = PMU_FIGURE_COLUMN("insns", 0, 0),
    [IPC] = PMU_FIGURE_COLUMN("ipc", 2, PMU_COLUMN_OF_SUMS),
    PMU_NAME_COLUMNS(DSO, ""),
    [END_SRCLINE] = {"end_srcline"},
    [BLOCKS] = PMU_FIGURE_COLUMN("blocks", 0, 0),
    [PEAKS] = PMU_FIGURE_COLUMN("peaks", 0, PMU_COLUMN_OF_SUMS),
    [CYCLES] = PMU_SUM_COLUMN("cycles", 0),
    [COUNT_PCT] = PMU_FIGURE_COLUMN("count_pct", 2, PMU_COLUMN_OF_COUNT | PMU_COLUMN_OF_SUMS),
    [AFTER_MISPREDICT] = PMU_SUM_COLUMN("after_mispredict", 0),
    [PREDICTED_P50] = PMU_FIGURE_COLUMN("predicted_p50", 0, 0),
    [MISPREDICTED_P50] = PMU_FIGURE_COLUMN("mispredicted_p50", 0, 0),
    [PREDICTED_MEAN] = PMU_FIGURE_COLUMN("predicted_mean", 2, 0),
    [MISPREDICTED_MEAN] = PMU_FIGURE_COLUMN("mispredicted_mean", 2, 0),
    [PENALTY] = PMU_FIGURE_COLUMN("penalty", 0, 0),
    [DISASM] = PMU_FIGURE_COLUMN("disasm", 0, PMU_COLUMN_LISTING),
};

// "4 (90%), 300 (10%)"
static struct pmu_cell describe_peaks(struct pmu_row_builder *builder,
                                      const struct pmu_histogram *histogram)
{
    struct pmu_peaks peaks = pmu_histogram_peaks(histogram);
    for (size_t i = 0; i < peaks.count; i++) {
        double percent = 100 * (double)peaks.at[i].count / (double)histogram->total;
        pmu_put(&builder->text, i ? ", " : "");
        pmu_put_decimal(&builder->text, peaks.at[i].cycles);
        pmu_put(&builder->text, " (");
        pmu_put_decimal(&builder->text, (uint64_t)round(percent));
        pmu_put(&builder->text, "%)");
    }
    return pmu_built_text(builder);
}

static void fill_latency(struct pmu_row_builder *builder, struct pmu_cell *row,
                         const struct pmu_branch_sums *sums)
{
    const struct pmu_histogram *all = builder->cycles;
    row[MIN] = pmu_cell_quantile(all, 0);
    row[P50] = pmu_cell_quantile(all, 50);
    row[P90] = pmu_cell_quantile(all, 90);
    row[P99] = pmu_cell_quantile(all, 99);
    row[MAX] = pmu_cell_quantile(all, 100);
    row[MEAN] = pmu_cell_ratio(sums->weight, sums->timed);
    row[CYCLES] = pmu_cell_count(sums->weight);
    row[PEAKS] = describe_peaks(builder, all);
    row[IPC] = pmu_cell_real(sums->timed_insns / (double)sums->weight);

    const struct pmu_histogram *predicted = &builder->cycles[PMU_BRANCH_PREDICTED];
    const struct pmu_histogram *mispredicted = &builder->cycles[PMU_BRANCH_MISPREDICTED];
    row[PREDICTED_P50] = pmu_cell_quantile(predicted, 50);
    row[PREDICTED_MEAN] = pmu_cell_real(pmu_histogram_mean(predicted));
    row[MISPREDICTED_P50] = pmu_cell_quantile(mispredicted, 50);
    row[MISPREDICTED_MEAN] = pmu_cell_real(pmu_histogram_mean(mispredicted));
    row[AFTER_MISPREDICT] =
        pmu_cell_count_if(predicted->total || mispredicted->total, mispredicted->total);
    if (predicted->total && mispredicted->total)
        row[PENALTY] = pmu_cell_integer((int64_t)row[MISPREDICTED_P50].count -
                                        (int64_t)row[PREDICTED_P50].count);
}

static void find_items(struct pmu_row_builder *builder)
{
    pmu_each (range, &builder->flow.ranges)
        pmu_add_range(builder, range);
}

static void add_rows(struct pmu_row_builder *builder, const struct pmu_view_item *item)
{
    struct pmu_cell row[COLUMNS] = {
        [COUNT] = pmu_cell_count(item->sums.count),
        [TIMED] = pmu_cell_count(item->sums.timed),
        [SATURATED] = pmu_cell_count(item->sums.saturated),
    };
    if (item->sums.timed)
        fill_latency(builder, row, &item->sums);
    if (item->range) {
        row[START] = pmu_address_cell(builder, item->ends[0]);
        row[END] = pmu_address_cell(builder, item->ends[1]);
        row[INSNS] = pmu_cell_count_if(item->range->insns, item->range->insns);
        row[BLOCKS] = pmu_cell_count_if(item->range->blocks, item->range->blocks);
        pmu_name_cells(builder, &row[DSO], item->ends[0]);
        row[END_SRCLINE] = pmu_line_cell(builder, item->ends[1]);
        row[DISASM] = pmu_disassembly_cell(builder, item);
    }
    pmu_add_row(builder, row);
}

const struct pmu_branch_view pmu_blocks_view = {
    "blocks", PMU_DETAIL_RANGES, columns,  COLUMNS,
    "mean",   find_items,        add_rows, .shares_cycles = true,
};
