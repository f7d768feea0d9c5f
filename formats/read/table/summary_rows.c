#include "formats/read/table/summary_rows.h"

#include <inttypes.h>

// Labels, as is_label_among() spells them. No benchmark goes by the first kind.
#define SURE_LABELS "total totals grandtotal geomean gmean geometricmean"
#define STATISTICS                                                                             \
    "sum subtotal overall mean average avg median harmonicmean hmean sd std stdev stddev sem " \
    "stderr standarddeviation standarderror var variance cv range count p50 p90 p95 p99"
#define EXTREMES "min max minimum maximum"

#define NUMBERING_COLUMNS PMU_REPEAT_COLUMNS " " PMU_CONCURRENT_COLUMNS " iter iteration id index i"
// Here "max" is a setting like any other.
#define SETTING_COLUMNS "threads nthreads num_threads procs ranks nodes cores level"

// A function may well be named "total".
#define FUNCTION_COLUMNS "sym symbol function comm dsym to_sym inline callee caller metric"

// "Std. dev. (s):" is "stddev".
static bool is_label_among(struct pmu_span label, const char *words)
{
    char letters[32];
    size_t size = 0;
    struct pmu_span remark;
    pmu_span_cut(label, '(', &label, &remark);
    if (label.size > sizeof(letters))
        return false;
    for (size_t i = 0; i < label.size; i++)
        if (!label.at[i] || !strchr(" .:_-*", label.at[i]))
            letters[size++] = label.at[i];
    return size && pmu_is_among(pmu_span(letters, size), words);
}

bool pmu_is_summary_label(struct pmu_span label)
{
    return is_label_among(label, SURE_LABELS " " STATISTICS " " EXTREMES);
}

// A benchmark may well be named "sum".
bool pmu_raw_is_footer(const struct pmu_raw_table *raw, struct pmu_span label)
{
    if (!raw->lines.count || pmu_is_among(raw->names.at[0], FUNCTION_COLUMNS) ||
        is_label_among(pmu_raw_cell(raw, 0, 0), SURE_LABELS))
        return false;
    if (is_label_among(label, SURE_LABELS))
        return true;
    bool is_statistic =
        is_label_among(label, STATISTICS) ||
        (is_label_among(label, EXTREMES) && !pmu_is_among(raw->names.at[0], SETTING_COLUMNS));
    return is_statistic && pmu_cell_marks(pmu_raw_cell(raw, 0, 0));
}

// Such as "3", "CPU3" or "run 3".
static bool is_numbered(struct pmu_span cell)
{
    return cell.size && pmu_is_digit(cell.at[cell.size - 1]) && !is_label_among(cell, STATISTICS);
}

// Such as "3", or "CPU3" under the heading "cpu".
static bool is_number_under(struct pmu_span heading, struct pmu_span cell)
{
    if (cell.size > heading.size && strncasecmp(cell.at, heading.at, heading.size) == 0)
        return is_numbered(cell);
    return pmu_cell_marks(cell);
}

static bool is_total(struct pmu_span cell)
{
    return is_label_among(cell, SURE_LABELS);
}

static bool is_name(struct pmu_span cell)
{
    return cell.size && !is_total(cell);
}

static bool is_summary_of_numbered(struct pmu_span cell)
{
    return !is_numbered(cell) && (is_label_among(cell, "all") || pmu_is_summary_label(cell));
}

// A row can sum up only rows of its own kind. Where rows are events, that is its event and run.
struct search {
    const struct pmu_raw_table *raw;
    size_t events, runs; // columns, or SIZE_MAX
    bool *is_summary;    // by row
};

static struct pmu_span kind_of(const struct search *search, size_t row, size_t column,
                               struct pmu_buffer *kind)
{
    kind->count = 0;
    if (search->events != SIZE_MAX)
        pmu_put_span(kind, pmu_raw_cell(search->raw, row, search->events));
    pmu_put_char(kind, '\n');
    if (search->events != SIZE_MAX && search->runs != SIZE_MAX && search->runs != column)
        pmu_put_span(kind, pmu_raw_cell(search->raw, row, search->runs));
    return pmu_buffer_span(kind);
}

static void find_kinds(const struct search *search, size_t column, bool (*is_part)(struct pmu_span),
                       struct pmu_strings *kinds)
{
    PMU_AUTO_BUFFER kind = {0};
    for (size_t row = 0; row < search->raw->lines.count; row++)
        if (is_part(pmu_raw_cell(search->raw, row, column)))
            pmu_strings_intern(kinds, kind_of(search, row, column, &kind));
}

static bool has_kind(const struct search *search, size_t row, size_t column,
                     struct pmu_strings *kinds)
{
    PMU_AUTO_BUFFER kind = {0};
    return pmu_strings_find(kinds, kind_of(search, row, column, &kind)) != PMU_NOT_FOUND;
}

// A total without parts is not counted twice, and stays.
static void mark_summaries(const struct search *search, size_t column,
                           bool (*is_part)(struct pmu_span), bool (*is_whole)(struct pmu_span))
{
    PMU_AUTO(pmu_strings_deinit) struct pmu_strings kinds = {0};
    bool is_searched = false;
    for (size_t row = 0; row < search->raw->lines.count; row++) {
        if (!is_whole(pmu_raw_cell(search->raw, row, column)))
            continue;
        if (!is_searched)
            find_kinds(search, column, is_part, &kinds);
        is_searched = true;
        search->is_summary[row] |= has_kind(search, row, column, &kinds);
    }
}

// Footers may outnumber the rows above them.
static bool is_of_numbers(const struct pmu_raw_table *raw, size_t column)
{
    size_t numbers = 0;
    for (size_t row = 0; row < raw->lines.count; row++) {
        numbers += is_number_under(raw->names.at[column], pmu_raw_cell(raw, row, column));
        if (row == 1 && numbers == 2)
            return true;
    }
    return 2 * numbers >= raw->lines.count;
}

static void warn_of_unnumbered(const struct search *search, size_t column, struct pmu_notes *notes)
{
    const struct pmu_raw_table *raw = search->raw;
    struct pmu_span heading = raw->names.at[column];
    if (!is_of_numbers(raw, column))
        return;
    PMU_AUTO(pmu_strings_deinit) struct pmu_strings kinds = {0};
    find_kinds(search, column, is_numbered, &kinds);
    for (size_t row = 0; row < raw->lines.count; row++) {
        if (search->is_summary[row] || is_number_under(heading, pmu_raw_cell(raw, row, column)) ||
            !has_kind(search, row, column, &kinds))
            continue;
        pmu_notes_warn(notes,
                       "line %" PRIu64 " has no number under '%.*s', but is counted; remove such "
                       "rows if they sum up others",
                       raw->lines.at[row], PMU_SPAN_ARGS(heading));
        return;
    }
}

static void search_columns(const struct search *search, struct pmu_notes *notes)
{
    const struct pmu_raw_table *raw = search->raw;
    // pmu-agg writes no totals among its rows, and leaves a key empty where samples lack it.
    bool is_by_hand = pmu_raw_first_cost(raw) == SIZE_MAX;
    for (size_t column = 0; column < raw->names.count; column++) {
        if (pmu_is_among(raw->names.at[column], NUMBERING_COLUMNS))
            mark_summaries(search, column, is_numbered, is_summary_of_numbered);
        if (is_by_hand && !pmu_is_among(raw->names.at[column], FUNCTION_COLUMNS))
            mark_summaries(search, column, is_name, is_total);
    }
    for (size_t column = 0; is_by_hand && column < raw->names.count; column++)
        if (pmu_is_among(raw->names.at[column], NUMBERING_COLUMNS))
            warn_of_unnumbered(search, column, notes);
}

void pmu_raw_drop_summaries(struct pmu_raw_table *raw)
{
    size_t width = raw->names.count, kept = 0;
    PMU_AUTO_FREE bool *is_summary = pmu_alloc(raw->lines.count, sizeof(*is_summary));
    struct search search = {raw, pmu_raw_find(raw, PMU_EVENT_HEADINGS), pmu_raw_find(raw, "run"),
                            is_summary};
    search_columns(&search, &raw->notes);
    for (size_t row = 0; row < raw->lines.count; row++) {
        if (is_summary[row]) {
            pmu_notes_warn(&raw->notes, "line %" PRIu64 " sums up other rows, and is left out",
                           raw->lines.at[row]);
            continue;
        }
        if (kept != row)
            memcpy(raw->cells.at + kept * width, raw->cells.at + row * width,
                   width * sizeof(*raw->cells.at));
        raw->lines.at[kept++] = raw->lines.at[row];
    }
    raw->lines.count = kept;
    raw->cells.count = kept * width;
}
