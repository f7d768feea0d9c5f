// --hist: a row for each range and number of cycles.
#include "libtrace/reports/branches/peaks.h"
#include "libtrace/reports/branches/row_builder.h"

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
    [CYCLES] = {"cycles", .flags = PMU_COLUMN_OF_SUMS},
    [COUNT] = PMU_SUM_COLUMN("count", 0),
    [PCT] = PMU_FIGURE_COLUMN("pct", 2, PMU_COLUMN_SHARE | PMU_COLUMN_OF_SUMS),
    PMU_NAME_COLUMNS(DSO, ""),
    [AFTER_MISPREDICT] = PMU_SUM_COLUMN("after_mispredict", 0),
    [PEAK_PCT] = PMU_FIGURE_COLUMN("peak_pct", 1, PMU_COLUMN_OF_SUMS),
};

static void find_items(struct pmu_row_builder *builder)
{
    pmu_each (range, &builder->flow.ranges)
        if (range->timed)
            pmu_add_range(builder, range);
    if (builder->flow.ranges.count && builder->flow.timings.count == 1)
        pmu_notes_warn(builder->notes, "the entries carry no cycles, so there is no histogram; "
                                       "--blocks still gives counts");
}

// The count of a value, for a caller that asks for each in ascending order.
static uint64_t take_bin(const struct pmu_histogram *histogram, size_t *next, uint64_t value)
{
    bool has_it = *next < histogram->count && histogram->at[*next].value == value;
    return has_it ? histogram->at[(*next)++].count : 0;
}

static void add_rows(struct pmu_row_builder *builder, const struct pmu_view_item *item)
{
    struct pmu_cell row[COLUMNS] = {
        [START] = pmu_address_cell(builder, item->ends[0]),
        [END] = pmu_address_cell(builder, item->ends[1]),
    };
    pmu_name_cells(builder, &row[DSO], item->ends[0]);
    const struct pmu_histogram *all = builder->cycles;
    struct pmu_peaks peaks = pmu_histogram_peaks(all);
    size_t peak = 0, next_hit = 0, next_miss = 0;
    pmu_each (bin, all) {
        uint64_t hits = take_bin(&builder->cycles[PMU_BRANCH_PREDICTED], &next_hit, bin->value);
        uint64_t misses =
            take_bin(&builder->cycles[PMU_BRANCH_MISPREDICTED], &next_miss, bin->value);
        bool is_peak = peak < peaks.count && peaks.at[peak].cycles == bin->value;
        row[CYCLES] = pmu_cell_count(bin->value);
        row[COUNT] = pmu_cell_count(bin->count);
        row[PCT] = pmu_cell_percent(bin->count, all->total);
        row[AFTER_MISPREDICT] = pmu_cell_count_if(hits || misses, misses);
        row[PEAK_PCT] =
            is_peak ? pmu_cell_percent(peaks.at[peak++].count, all->total) : (struct pmu_cell){0};
        pmu_add_row(builder, row);
    }
}

const struct pmu_branch_view pmu_hist_view = {
    "hist", PMU_DETAIL_RANGES, columns, COLUMNS, NULL, find_items, add_rows,
};
