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
    pmu_vec_deinit(&raw->is_key);
    pmu_arena_deinit(&raw->arena);
    pmu_list_deinit(&raw->key_columns);
    pmu_list_deinit(&raw->additive_columns);
    pmu_notes_deinit(&raw->notes);
}

void pmu_raw_add_name(struct pmu_raw_table *raw, struct pmu_span name)
{
    pmu_vec_push(&raw->names, pmu_arena_copy(&raw->arena, name));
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

size_t pmu_raw_divide(const struct pmu_raw_table *raw, size_t column, uint32_t *sets)
{
    PMU_AUTO(pmu_strings_deinit) struct pmu_strings texts = {0};
    PMU_AUTO(pmu_map_deinit) struct pmu_map pairs = {0};
    for (size_t row = 0; row < raw->lines.count; row++) {
        uint32_t text = pmu_strings_intern(&texts, pmu_raw_cell(raw, row, column));
        sets[row] = pmu_set_intern(&pairs.keys, &(uint64_t){pmu_pair(sets[row], text)});
    }
    return pairs.keys.count;
}

size_t pmu_raw_count_distinct(const struct pmu_raw_table *raw, size_t column)
{
    PMU_AUTO(pmu_strings_deinit) struct pmu_strings seen = {0};
    for (size_t row = 0; row < raw->lines.count; row++)
        pmu_strings_intern(&seen, pmu_raw_cell(raw, row, column));
    return seen.count - (seen.count > 0);
}

// Splits "42.72 seconds", "900ms" or "12.5%". Other units need their blank, as "4K" may be a name.
static struct pmu_span take_unit(struct pmu_span *cell)
{
    size_t size = cell->size;
    while (size && !pmu_is_digit(cell->at[size - 1]) && cell->at[size - 1] != ' ')
        size--;
    struct pmu_span unit = pmu_span_after(*cell, size);
    if (!size || !unit.size)
        return pmu_span("", 0);
    bool is_set_off = cell->at[size - 1] == ' ';
    if (!pmu_is_among(unit, "% s ms us \u00b5s \u03bcs ns") &&
        !(is_set_off && (pmu_is_among(unit, "samples") || pmu_is_known_unit(unit))))
        return pmu_span("", 0);
    *cell = pmu_span_trim(pmu_span_head(*cell, size));
    return pmu_is_among(unit, "\u00b5s \u03bcs") ? pmu_span_of("us") : unit;
}

struct pmu_span pmu_number_in(struct pmu_span cell, struct pmu_buffer *scratch)
{
    take_unit(&cell);
    return pmu_span_trim(pmu_plain_text(cell, scratch));
}

bool pmu_cell_is_number(struct pmu_span cell)
{
    if (!cell.size || pmu_is_digits(cell))
        return cell.size;
    PMU_AUTO_BUFFER scratch = {0};
    return (pmu_is_digit(cell.at[0]) || strchr("+-.,\xe2", cell.at[0])) &&
           pmu_decimal_marks(pmu_number_in(cell, &scratch));
}

struct pmu_column_census pmu_raw_census(const struct pmu_raw_table *raw, size_t column)
{
    struct pmu_column_census census = {0};
    for (size_t row = 0; row < raw->lines.count; row++) {
        struct pmu_span cell = pmu_raw_cell(raw, row, column);
        struct pmu_decimal whole;
        if (!pmu_cell_is_number(cell)) {
            census.texts += !pmu_parse_absence(cell, &(uint32_t){0});
            continue;
        }
        census.numbers++;
        census.has_fractions |=
            !pmu_parse_grouped(cell, pmu_decimal_mark_of(raw->numbers) == ',' ? ',' : '.',
                               &whole) ||
            whole.exponent < 0;
    }
    return census;
}

struct pmu_cell pmu_cell_of_decimal(struct pmu_decimal number)
{
    if (number.exponent)
        return pmu_cell_real(pmu_decimal_value(number));
    return number.digits < 0 ? pmu_cell_integer(number.digits)
                             : pmu_cell_count((uint64_t)number.digits);
}

// For a number such as "1.285" where no other tells. Events have no fractions, unless they are
// means.
static char usual_mark(const struct pmu_raw_table *raw, struct pmu_span number,
                       struct pmu_span name)
{
    if (!pmu_number_is_ambiguous(number))
        return '.';
    bool is_whole = pmu_names_event(name) && !pmu_has_word_among(name, "clock time energy");
    if (pmu_span_contains(number, ","))
        return is_whole ? '.' : '\0';
    return raw->separator == ',' || (!is_whole && raw->separator != ';') ? '.' : '\0';
}

bool pmu_convert_time(struct pmu_raw_value *value, struct pmu_span unit)
{
    const char *from = pmu_time_unit_in(value->unit), *to = pmu_time_unit_in(unit);
    if (!from || !to)
        return false;
    value->number.exponent += (int32_t)lround(log10(pmu_seconds_in(from) / pmu_seconds_in(to)));
    value->unit = unit;
    return true;
}

// Returns what is wrong with the value's unit, or NULL.
static const char *heed_unit(struct pmu_span name, struct pmu_raw_value *value)
{
    if (pmu_names_elapsed(name) &&
        (value->number.digits < 0 ||
         (value->unit.size && !pmu_convert_time(value, pmu_span_of("s")))))
        return "a time is a number from 0, in s, ms, us or ns";
    // No report would heed a multiple. The kernel gives some events of devices the unit "M".
    bool is_multiple = value->unit.size && !pmu_span_contains(name, "/") &&
                       pmu_is_among(value->unit, "k m g mn mio bn thousand* million* billion*");
    return is_multiple || (pmu_span_is(value->unit, "%") && pmu_is_known_event(name))
               ? "it is in percent or a multiple; write out its full count"
               : NULL;
}

struct pmu_error *pmu_raw_value(const struct pmu_raw_table *raw, size_t row, size_t column,
                                struct pmu_span name, struct pmu_span unit,
                                struct pmu_raw_value *value)
{
    PMU_AUTO_BUFFER scratch = {0};
    struct pmu_span cell = pmu_raw_cell(raw, row, column), bare = cell, own_unit = take_unit(&bare);
    *value = (struct pmu_raw_value){.unit = own_unit.size ? own_unit : unit};
    if (pmu_parse_absence(cell, &value->status))
        return NULL;
    struct pmu_span number = pmu_number_in(cell, &scratch);
    const char *problem =
        pmu_read_number(raw->numbers, number, usual_mark(raw, number, name), &value->number);
    if (!problem && !raw->is_ours)
        problem = heed_unit(name, value);
    if (!problem)
        return NULL;
    return pmu_fail("line %" PRIu64 ": '%.*s' under '%.*s': %s", raw->lines.at[row],
                    PMU_SPAN_ARGS(pmu_span_head(cell, LONGEST_QUOTE)),
                    PMU_SPAN_ARGS(pmu_span_head(raw->names.at[column], LONGEST_QUOTE)), problem);
}
