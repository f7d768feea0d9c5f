// --hist: a row for each range and number of cycles.
#include "libtrace/reports/branches/draft.h"
#include "libtrace/reports/branches/peaks.h"

enum {
    START,
    END,
    CYCLES,
    COUNT,
    PCT,
    DSO,
    SYM,
    SRCLINE,
    AFTER_MISPREDICT,
    PEAK_PCT,
    COLUMNS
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

static void add_range(struct pmu_draft *draft, const struct pmu_flow_range *range,
                      struct pmu_subject subject, const struct pmu_histogram *histogram)
{
    struct pmu_cell shared[COLUMNS] = {
        [START] = pmu_draft_address(draft, subject.first),
        [END] = pmu_draft_address(draft, subject.second),
    };
    pmu_draft_name(draft, &shared[DSO], subject.first);
    struct pmu_peaks peaks = pmu_histogram_peaks(histogram);
    const struct pmu_passage *passage = range->passages, *end = passage + range->passage_count;
    size_t peak = 0;
    pmu_each (bin, histogram) {
        struct pmu_cell *row = memcpy(pmu_draft_add_row(draft), shared, sizeof(shared));
        row[CYCLES] = pmu_cell_count(bin->value);
        row[COUNT] = pmu_cell_count(bin->count);
        row[PCT] = pmu_cell_percent(bin->count, histogram->total);
        if (peak < peaks.count && peaks.at[peak].cycles == bin->value)
            row[PEAK_PCT] = pmu_cell_percent(peaks.at[peak++].count, histogram->total);
        for (; passage < end && passage->cycles == bin->value; passage++) {
            uint64_t more = passage->entry_outcome == PMU_BRANCH_MISPREDICTED ? passage->count : 0;
            if (passage->entry_outcome)
                row[AFTER_MISPREDICT] = pmu_cell_count(row[AFTER_MISPREDICT].count + more);
        }
    }
}

static void add_rows(struct pmu_draft *draft)
{
    PMU_AUTO_HISTOGRAM histogram = {0};
    bool has_cycles = false;
    pmu_each (range, &draft->flow.ranges) {
        struct pmu_subject subject = pmu_draft_range(draft, range);
        has_cycles |= range->timed > 0;
        if (range->timed && pmu_draft_has(draft, subject.first) &&
            pmu_draft_begin(draft, subject)) {
            pmu_range_histogram(range, 0, &histogram);
            add_range(draft, range, subject, &histogram);
        }
    }
    if (!has_cycles && draft->flow.ranges.count)
        pmu_notes_warn(draft->notes, "the entries carry no cycles, so there is no histogram; "
                                     "--blocks still gives counts");
}

const struct pmu_branch_view pmu_hist_view = {
    "hist", PMU_DETAIL_RANGES, false, columns, COLUMNS, NULL, add_rows,
};
