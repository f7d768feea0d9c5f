// --hist: a row for each range and number of cycles.
#include "libtrace/analysis/branches/sheet.h"

enum {
    START, END, CYCLES, COUNT, PCT, DSO, SYM, SRCLINE, AFTER_MISPREDICT, PEAK_PCT, COLUMNS
};

static const struct pmu_column columns[COLUMNS] = {
    [START] = {"start"},
    [END] = {"end"},
    [CYCLES] = {"cycles"},
    [COUNT] = PMU_SUM_COLUMN("count", 0),
    [PCT] = PMU_FIGURE_COLUMN("pct", 2, PMU_COLUMN_SHARE),
    PMU_NAME_COLUMNS(DSO, ""),
    [AFTER_MISPREDICT] = PMU_SUM_COLUMN("after_mispredict", PMU_COLUMN_FINE),
    [PEAK_PCT] = PMU_FIGURE_COLUMN("peak_pct", 1, PMU_COLUMN_FINE),
};

static void add_range(struct pmu_sheet *sheet, const struct pmu_flow_range *range,
                      struct pmu_subject subject, const struct pmu_histogram *histogram)
{
    struct pmu_cell shared[COLUMNS] = {
        [START] = pmu_sheet_address(sheet, subject.first),
        [END] = pmu_sheet_address(sheet, subject.second),
    };
    pmu_sheet_name(sheet, &shared[DSO], subject.first);
    struct pmu_peaks peaks = pmu_histogram_peaks(histogram);
    const struct pmu_passage *passage = range->passages, *end = passage + range->passage_count;
    size_t peak = 0;
    pmu_each (bin, histogram) {
        struct pmu_cell *row = memcpy(pmu_sheet_add_row(sheet), shared, sizeof(shared));
        row[CYCLES] = pmu_cell_count(bin->cycles);
        row[COUNT] = pmu_cell_count(bin->count);
        row[PCT] = pmu_cell_percent(bin->count, histogram->total);
        if (peak < peaks.count && peaks.at[peak].cycles == bin->cycles)
            row[PEAK_PCT] = pmu_cell_percent(peaks.at[peak++].count, histogram->total);
        for (; passage < end && passage->cycles == bin->cycles; passage++) {
            uint64_t more = passage->entry_outcome == PMU_BRANCH_MISPREDICTED ? passage->count : 0;
            if (passage->entry_outcome)
                row[AFTER_MISPREDICT] = pmu_cell_count(row[AFTER_MISPREDICT].count + more);
        }
    }
}

static void add_rows(struct pmu_sheet *sheet)
{
    PMU_AUTO_HISTOGRAM histogram = {0};
    bool has_cycles = false;
    pmu_each (range, &sheet->flow.ranges) {
        struct pmu_subject subject = pmu_sheet_range(sheet, range);
        has_cycles |= range->timed > 0;
        if (range->timed && pmu_sheet_has(sheet, subject.first) &&
            pmu_sheet_begin(sheet, subject)) {
            pmu_range_histogram(range, 0, &histogram);
            add_range(sheet, range, subject, &histogram);
        }
    }
    if (!has_cycles && sheet->flow.ranges.count)
        pmu_notes_warn(sheet->notes, "the entries carry no cycles, so there is no histogram; "
                                     "--blocks still gives counts");
}

const struct pmu_branch_view pmu_hist_view = {
    "hist", PMU_DETAIL_RANGES, false, columns, COLUMNS, NULL, add_rows,
};
