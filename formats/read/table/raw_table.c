#include "formats/read/table/raw_table.h"

#include <inttypes.h>

#include "formats/read/known_names.h"
#include "libtrace/metrics/event.h"

enum {
    LONGEST_QUOTE = 40 // of a cell, in a message
};

void pmu_raw_table_deinit(struct pmu_raw_table *raw)
{
    pmu_vec_deinit(&raw->names);
    pmu_vec_deinit(&raw->cells);
    pmu_vec_deinit(&raw->lines);
    pmu_arena_deinit(&raw->arena);
    pmu_list_deinit(&raw->key_columns);
    pmu_list_deinit(&raw->additive_columns);
    pmu_notes_deinit(&raw->notes);
}

struct pmu_error *pmu_raw_add_row(struct pmu_raw_table *raw, const pmu_span_vec *cells,
                                  uint64_t line)
{
    size_t count = cells->count, width = raw->names.count;
    while (count > width && !cells->at[count - 1].size)
        count--;
    if (count != width)
        return pmu_damaged("line %" PRIu64 ": the row has %zu cells, and the header %zu; mend or "
                           "remove the line",
                           line, count, width);
    pmu_vec_reserve(&raw->cells, width);
    memcpy(raw->cells.at + raw->cells.count, cells->at, width * sizeof(*cells->at));
    raw->cells.count += width;
    pmu_vec_push(&raw->lines, line);
    return NULL;
}

size_t pmu_raw_find(const struct pmu_raw_table *raw, const char *words)
{
    for (size_t column = 0; column < raw->names.count; column++)
        if (pmu_is_among(raw->names.at[column], words))
            return column;
    return SIZE_MAX;
}

size_t pmu_raw_first_cost(const struct pmu_raw_table *raw)
{
    for (size_t column = 0; column < raw->names.count; column++)
        if (pmu_is_cost_column(raw->names.at[column]))
            return column;
    return SIZE_MAX;
}

bool pmu_is_key_name(struct pmu_span name)
{
    return pmu_is_among(name,
                        "run rep repeat repetition trial iter iteration id index i n size "
                        "threads nthreads num_threads procs ranks rank nodes node cores core "
                        "cpu socket pid tid thread time timestamp interval step level version "
                        "variant v config case test name label param block tile file cmd host "
                        "exit comm dso sym symbol function srcline srcfile inline pmu addr") ||
           pmu_span_ends(name, "_size") || pmu_span_ends(name, "_id");
}

bool pmu_has_word_among(struct pmu_span name, const char *words)
{
    for (size_t start = 0, end = 0; start < name.size; start = ++end) {
        while (end < name.size && !strchr("_ ()[]", name.at[end]))
            end++;
        if (pmu_is_among(pmu_span(name.at + start, end - start), words))
            return true;
    }
    return false;
}

bool pmu_is_derived_name(struct pmu_span name)
{
    return !pmu_is_known_event(name) &&
           pmu_has_word_among(
               name, "pct percent % ratio rate per pti mpki ipc cpi speedup mean avg "
                     "average median min max p50 p90 p99 sd std stdev stddev variance lo hi "
                     "change mflops gflops ghz mhz");
}

struct pmu_span pmu_text_take_line(struct pmu_text *text)
{
    struct pmu_span line;
    pmu_span_cut(text->rest, '\n', &line, &text->rest);
    text->line++;
    pmu_span_take(&line, PMU_BYTE_ORDER_MARK);
    while (line.size && line.at[line.size - 1] == '\r')
        line.size--;
    return line;
}

// Splits "42.72 seconds" or "12.5%".
static struct pmu_span take_unit(struct pmu_span *cell)
{
    const char *blank = cell->size ? memrchr(cell->at, ' ', cell->size) : NULL;
    size_t size = pmu_span_ends(*cell, "%") ? cell->size - 1
                  : blank                   ? (size_t)(blank - cell->at) + 1
                                            : cell->size;
    struct pmu_span unit = pmu_span_after(*cell, size);
    if (!unit.size || (!pmu_is_among(unit, "% samples") && !pmu_is_known_unit(unit)))
        return pmu_span("", 0);
    *cell = pmu_span_trim(pmu_span_head(*cell, size));
    return unit;
}

enum pmu_marks pmu_cell_marks(struct pmu_span cell)
{
    if (!cell.size || (!pmu_is_digit(cell.at[0]) && !strchr("+-.,\xe2", cell.at[0])))
        return PMU_MARKS_NONE;
    PMU_AUTO_BUFFER scratch = {0};
    cell = pmu_plain_text(cell, &scratch);
    take_unit(&cell);
    return pmu_decimal_marks(cell);
}

static enum pmu_marks marks_of(const struct pmu_raw_table *raw, size_t column)
{
    enum pmu_marks all = PMU_MARKS_EITHER;
    for (size_t row = 0; row < raw->lines.count; row++) {
        enum pmu_marks marks = pmu_cell_marks(pmu_raw_cell(raw, row, column));
        all &= marks ? marks : PMU_MARKS_EITHER;
    }
    return all;
}

void pmu_raw_find_marks(struct pmu_raw_table *raw)
{
    if (raw->are_marks_known)
        return;
    raw->marks = PMU_MARKS_EITHER;
    for (size_t column = 0; column < raw->names.count; column++)
        if (!pmu_is_key_name(raw->names.at[column]) && pmu_raw_is_numeric(raw, column))
            raw->marks &= marks_of(raw, column);
    if (!raw->marks)
        raw->marks = PMU_MARKS_EITHER;
}

enum pmu_marks pmu_raw_column_marks(const struct pmu_raw_table *raw, size_t column)
{
    return raw->marks == PMU_MARKS_EITHER ? marks_of(raw, column) : raw->marks;
}

bool pmu_raw_is_numeric(const struct pmu_raw_table *raw, size_t column)
{
    size_t numbers = 0, texts = 0;
    for (size_t row = 0; row < raw->lines.count; row++) {
        struct pmu_span cell = pmu_raw_cell(raw, row, column);
        uint32_t status = 0;
        if (pmu_cell_marks(cell))
            numbers++;
        else
            texts += !pmu_parse_absence(cell, &status);
    }
    return numbers > texts || !texts;
}

// The decimal mark of a number such as "1.285" when no other number tells, or 0.
static char likely_mark(const struct pmu_raw_table *raw, struct pmu_span number,
                        struct pmu_span event)
{
    bool is_whole = pmu_is_known_event(event) && !pmu_span_contains(event, "clock") &&
                    !pmu_span_contains(event, "energy");
    if (pmu_span_contains(number, ","))
        return is_whole ? '.' : '\0';
    return raw->separator == ',' || (!is_whole && raw->separator != ';') ? '.' : '\0';
}

struct pmu_error *pmu_raw_value(const struct pmu_raw_table *raw, size_t row, size_t column,
                                enum pmu_marks marks, struct pmu_span event,
                                struct pmu_raw_value *value)
{
    PMU_AUTO_BUFFER scratch = {0};
    struct pmu_span cell = pmu_raw_cell(raw, row, column);
    *value = (struct pmu_raw_value){0};
    if (pmu_parse_absence(cell, &value->status))
        return NULL;
    value->unit = take_unit(&cell);
    struct pmu_span number = pmu_span_trim(pmu_plain_text(cell, &scratch));
    char mark = marks == PMU_MARKS_COMMA ? ',' : '.';
    if (marks == PMU_MARKS_EITHER && pmu_number_is_ambiguous(number))
        mark = likely_mark(raw, number, event);
    else if (!marks && !pmu_is_digits(number))
        mark = '\0';
    if (mark && pmu_parse_grouped(number, mark, &value->number))
        return NULL;
    bool is_number = pmu_decimal_marks(number);
    struct pmu_error *error =
        !is_number ? pmu_fail("not a number; mend or remove the row")
        : mark     ? pmu_fail("it does not have '%c' as its decimal mark; see --decimal-mark", mark)
        : marks    ? pmu_fail("ambiguous; give --decimal-mark")
                   : pmu_fail("the column has both decimal marks; mend it");
    return pmu_error_within(error, "line %" PRIu64 ": '%.*s' under '%.*s'", raw->lines.at[row],
                            PMU_SPAN_ARGS(pmu_span_head(cell, LONGEST_QUOTE)),
                            PMU_SPAN_ARGS(pmu_span_head(raw->names.at[column], LONGEST_QUOTE)));
}

struct pmu_error *pmu_raw_to_seconds(const struct pmu_raw_table *raw, size_t row,
                                     struct pmu_raw_value *value)
{
    if (value->status != PMU_COUNT_OK)
        return NULL;
    PMU_AUTO_FREE char *unit = pmu_span_copy(pmu_span_head(value->unit, LONGEST_QUOTE));
    double seconds = *unit ? pmu_seconds_in(unit) : 1;
    if (!(seconds > 0) || value->number.digits < 0)
        return pmu_fail("line %" PRIu64 ": a time is a number from 0, in s, ms, us or ns",
                        raw->lines.at[row]);
    value->number.exponent += (int32_t)lround(log10(seconds));
    value->unit = pmu_span("", 0);
    return NULL;
}

struct pmu_error *pmu_raw_check_unit(const struct pmu_raw_table *raw, size_t row,
                                     struct pmu_span event, struct pmu_span unit)
{
    // The kernel gives some events of devices the unit "M".
    bool is_multiple = !pmu_span_contains(event, "/") &&
                       pmu_is_among(unit, "k m g mn mio bn thousand thousands million millions "
                                          "billion billions");
    if (raw->is_ours || !(is_multiple || (pmu_span_is(unit, "%") && pmu_is_known_event(event))))
        return NULL;
    return pmu_fail("line %" PRIu64 ": '%.*s' is given in '%.*s'; write out its full count",
                    raw->lines.at[row], PMU_SPAN_ARGS(pmu_span_head(event, LONGEST_QUOTE)),
                    PMU_SPAN_ARGS(unit));
}
