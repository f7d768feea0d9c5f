// --blocks: a row for each range.
#include "libtrace/reports/branches/draft.h"
#include "libtrace/reports/branches/peaks.h"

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
    [MIN] = PMU_FIGURE_COLUMN("min", 0, 0),
    [P50] = PMU_FIGURE_COLUMN("p50", 0, PMU_COLUMN_COMPARED),
    [MEAN] = PMU_FIGURE_COLUMN("mean", 2, PMU_COLUMN_COMPARED),
    [P90] = PMU_FIGURE_COLUMN("p90", 0, 0),
    [P99] = PMU_FIGURE_COLUMN("p99", 0, PMU_COLUMN_COMPARED),
    [MAX] = PMU_FIGURE_COLUMN("max", 0, 0),
    [PCT] = PMU_FIGURE_COLUMN("pct", 2, PMU_COLUMN_SHARE),
    [INSNS] = PMU_FIGURE_COLUMN("insns", 0, 0),
    [IPC] = PMU_FIGURE_COLUMN("ipc", 2, 0),
    PMU_NAME_COLUMNS(DSO, ""),
    [END_SRCLINE] = {"end_srcline", .flags = PMU_COLUMN_FINE},
    [BLOCKS] = PMU_FIGURE_COLUMN("blocks", 0, 0),
    [PEAKS] = PMU_FIGURE_COLUMN("peaks", 0, 0),
    [CYCLES] = PMU_SUM_COLUMN("cycles", PMU_COLUMN_FINE),
    [COUNT_PCT] = PMU_FIGURE_COLUMN("count_pct", 2, PMU_COLUMN_FINE),
    [AFTER_MISPREDICT] = PMU_SUM_COLUMN("after_mispredict", PMU_COLUMN_FINE),
    [PREDICTED_P50] = PMU_FIGURE_COLUMN("predicted_p50", 0, PMU_COLUMN_FINE),
    [MISPREDICTED_P50] = PMU_FIGURE_COLUMN("mispredicted_p50", 0, PMU_COLUMN_FINE),
    [PREDICTED_MEAN] = PMU_FIGURE_COLUMN("predicted_mean", 2, PMU_COLUMN_FINE),
    [MISPREDICTED_MEAN] = PMU_FIGURE_COLUMN("mispredicted_mean", 2, PMU_COLUMN_FINE),
    [PENALTY] = PMU_FIGURE_COLUMN("penalty", 0, 0),
    [DISASM] = PMU_FIGURE_COLUMN("disasm", 0, 0),
};

// "4 (90%), 300 (10%)"
static struct pmu_cell describe_peaks(struct pmu_draft *draft,
                                      const struct pmu_histogram *histogram)
{
    struct pmu_peaks peaks = pmu_histogram_peaks(histogram);
    for (size_t i = 0; i < peaks.count; i++) {
        double percent = 100 * (double)peaks.at[i].count / (double)histogram->total;
        pmu_put(&draft->text, i ? ", " : "");
        pmu_put_decimal(&draft->text, peaks.at[i].cycles);
        pmu_put(&draft->text, " (");
        pmu_put_decimal(&draft->text, (uint64_t)round(percent));
        pmu_put(&draft->text, "%)");
    }
    return pmu_draft_text(draft);
}

static void fill_latency(struct pmu_draft *draft, struct pmu_cell *row,
                         const struct pmu_flow_range *range, struct pmu_histogram *histogram)
{
    pmu_range_histogram(range, 0, histogram);
    row[MIN] = pmu_cell_quantile(histogram, 0);
    row[P50] = pmu_cell_quantile(histogram, 50);
    row[P90] = pmu_cell_quantile(histogram, 90);
    row[P99] = pmu_cell_quantile(histogram, 99);
    row[MAX] = pmu_cell_quantile(histogram, 100);
    row[MEAN] = pmu_cell_ratio(range->cycles, range->timed);
    row[CYCLES] = pmu_cell_count(range->cycles);
    row[PEAKS] = describe_peaks(draft, histogram);
    if (range->insns)
        row[IPC] = pmu_cell_ratio(range->insns * range->timed, range->cycles);

    pmu_range_histogram(range, PMU_BRANCH_PREDICTED, histogram);
    bool is_judged = histogram->total;
    row[PREDICTED_P50] = pmu_cell_quantile(histogram, 50);
    row[PREDICTED_MEAN] = pmu_cell_real(pmu_histogram_mean(histogram));
    pmu_range_histogram(range, PMU_BRANCH_MISPREDICTED, histogram);
    row[MISPREDICTED_P50] = pmu_cell_quantile(histogram, 50);
    row[MISPREDICTED_MEAN] = pmu_cell_real(pmu_histogram_mean(histogram));
    row[AFTER_MISPREDICT] = pmu_cell_count_if(is_judged || histogram->total, histogram->total);
    if (is_judged && histogram->total)
        row[PENALTY] = pmu_cell_integer((int64_t)row[MISPREDICTED_P50].count -
                                        (int64_t)row[PREDICTED_P50].count);
}

static void add_rows(struct pmu_draft *draft)
{
    uint64_t all_cycles = 0, all_count = 0;
    pmu_each (range, &draft->flow.ranges) {
        if (pmu_draft_has(draft, pmu_spot_of(draft->run, range->start))) {
            all_cycles += range->cycles;
            all_count += range->taken.count;
        }
    }
    if (!all_cycles)
        draft->table->columns.at[draft->first_column + COUNT_PCT].flags = PMU_COLUMN_SHARE;

    PMU_AUTO_HISTOGRAM histogram = {0};
    pmu_each (range, &draft->flow.ranges) {
        struct pmu_subject subject = pmu_draft_range(draft, range);
        if (!pmu_draft_has(draft, subject.first) || !pmu_draft_begin(draft, subject))
            continue;
        struct pmu_cell *row = pmu_draft_add_row(draft);
        row[START] = pmu_draft_address(draft, subject.first);
        row[END] = pmu_draft_address(draft, subject.second);
        row[COUNT] = pmu_cell_count(range->taken.count);
        row[COUNT_PCT] = pmu_cell_percent(range->taken.count, all_count);
        row[TIMED] = pmu_cell_count(range->timed);
        row[SATURATED] = pmu_cell_count(range->saturated);
        row[INSNS] = pmu_cell_count_if(range->insns, range->insns);
        row[BLOCKS] = pmu_cell_count_if(range->blocks, range->blocks);
        pmu_draft_name(draft, &row[DSO], subject.first);
        row[END_SRCLINE] = pmu_draft_line(draft, subject.second);
        if (range->timed) {
            row[PCT] = pmu_cell_percent(range->cycles, all_cycles);
            fill_latency(draft, row, range, &histogram);
        }
        if (draft->request->disassembles)
            row[DISASM] =
                pmu_draft_disassembly(draft, range->module, range->start_offset, range->end_offset);
    }
}

const struct pmu_branch_view pmu_blocks_view = {
    "blocks", PMU_DETAIL_RANGES, false, columns, COLUMNS, "mean", add_rows,
};
