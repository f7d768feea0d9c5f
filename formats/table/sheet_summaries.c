#include "formats/table/sheet_summaries.h"

#include <inttypes.h>

// Labels, as is_label_among() spells them. No benchmark goes by the first kind.
#define SURE_LABELS "total totals grandtotal geomean gmean geometricmean"
#define STATISTICS                                                                             \
    "sum subtotal overall mean average avg median harmonicmean hmean sd std stdev stddev sem " \
    "stderr standarddeviation standarderror var variance cv range count p50 p90 p95 p99"
#define EXTREMES "min max minimum maximum"

#define NUMBERING_COLUMNS                                                                        \
    "run rep repeat repetition trial run_id rep_id trial_id iter iteration id index i cpu core " \
    "socket node rank thread tid pid place"
// Here "max" is a setting like any other.
#define SETTING_COLUMNS "threads nthreads num_threads procs ranks nodes cores level"

// "Std. dev.:" is "stddev".
static bool is_label_among(struct pmu_span label, const char *words)
{
    char letters[32];
    size_t size = 0;
    if (label.size > sizeof(letters))
        return false;
    for (size_t i = 0; i < label.size; i++)
        if (!label.at[i] || !strchr(" .:_-*", label.at[i]))
            letters[size++] = label.at[i];
    return size && pmu_is_among(pmu_span(letters, size), words);
}

// A function may well be named "total", and a benchmark "sum".
bool pmu_sheet_is_footer(const struct pmu_sheet *sheet, struct pmu_span label)
{
    if (sheet->lines.count < 2 || pmu_is_among(sheet->names.at[0], "sym symbol function comm"))
        return false;
    if (is_label_among(label, SURE_LABELS))
        return true;
    bool is_statistic =
        is_label_among(label, STATISTICS) ||
        (is_label_among(label, EXTREMES) && !pmu_is_among(sheet->names.at[0], SETTING_COLUMNS));
    return is_statistic && pmu_cell_marks(pmu_sheet_cell(sheet, 0, 0));
}

// Such as "3", "CPU3" or "run 3".
static bool is_numbered(struct pmu_span cell)
{
    return cell.size && pmu_is_digit(cell.at[cell.size - 1]) && !is_label_among(cell, STATISTICS);
}

// Where rows are events, one that has only a total is not counted twice.
static void mark_summaries(const struct pmu_sheet *sheet, size_t column, bool *is_summary)
{
    size_t events = pmu_sheet_find(sheet, "event events counter event_name");
    PMU_AUTO(pmu_strings_deinit) struct pmu_strings numbered_events = {0};
    bool has_numbers = false;
    for (size_t row = 0; row < sheet->lines.count; row++) {
        if (!is_numbered(pmu_sheet_cell(sheet, row, column)))
            continue;
        has_numbers = true;
        if (events != SIZE_MAX)
            pmu_strings_intern(&numbered_events, pmu_sheet_cell(sheet, row, events));
    }
    for (size_t row = 0; has_numbers && row < sheet->lines.count; row++) {
        struct pmu_span cell = pmu_sheet_cell(sheet, row, column);
        if (!is_numbered(cell) &&
            is_label_among(cell, "all " SURE_LABELS " " STATISTICS " " EXTREMES))
            is_summary[row] |=
                events == SIZE_MAX ||
                pmu_strings_find(&numbered_events, pmu_sheet_cell(sheet, row, events)) !=
                    PMU_NOT_FOUND;
    }
}

void pmu_sheet_drop_summaries(struct pmu_sheet *sheet)
{
    size_t width = sheet->names.count, kept = 0;
    PMU_AUTO_FREE bool *is_summary = pmu_alloc(sheet->lines.count, sizeof(*is_summary));
    for (size_t column = 0; column < width; column++)
        if (pmu_is_among(sheet->names.at[column], NUMBERING_COLUMNS))
            mark_summaries(sheet, column, is_summary);
    for (size_t row = 0; row < sheet->lines.count; row++) {
        if (is_summary[row]) {
            pmu_notes_warn(&sheet->notes, "line %" PRIu64 " sums up other rows, and is left out",
                           sheet->lines.at[row]);
            continue;
        }
        if (kept != row)
            memcpy(sheet->cells.at + kept * width, sheet->cells.at + row * width,
                   width * sizeof(*sheet->cells.at));
        sheet->lines.at[kept++] = sheet->lines.at[row];
    }
    sheet->lines.count = kept;
    sheet->cells.count = kept * width;
}
