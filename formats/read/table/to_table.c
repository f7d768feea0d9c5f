// Makes a table of a raw one: its columns say what may be added up, and its cells have types.
#include <inttypes.h>

#include "formats/read/known_names.h"
#include "formats/read/table/raw_table.h"

enum {
    SHARE_DECIMALS = 2
};

static bool is_share(struct pmu_span name)
{
    return pmu_span_is(name, "pct") || pmu_span_starts(name, "pct(") ||
           pmu_span_starts(name, "children_pct(");
}

// Events, times and whole numbers add up over the parts of a run, unless they are rates.
static bool is_additive(const struct pmu_raw_table *raw, size_t column, const char *text)
{
    struct pmu_span name = pmu_span_of(text);
    if (raw->has_roles && !raw->lacks_end && !pmu_list_has(&raw->key_columns, text))
        return pmu_list_has(&raw->additive_columns, text);
    if (pmu_is_cost_column(name) || pmu_raw_is_event(raw, name) || pmu_names_elapsed(name))
        return !is_share(name);
    return pmu_raw_first_cost(raw) == SIZE_MAX && !pmu_raw_census(raw, column).has_fractions &&
           !pmu_names_statistic(name) && !pmu_span_contains(name, "/") && !pmu_time_unit_in(name) &&
           !pmu_has_word_among(name, "% pct percent per rate ratio ipc cpi");
}

// A label is a number only if that loses nothing: "007" and "1.10" stay text.
static bool holds_plain_numbers(const struct pmu_raw_table *raw, size_t column)
{
    PMU_AUTO_BUFFER again = {0};
    for (size_t row = 0; row < raw->lines.count; row++) {
        struct pmu_span text = pmu_raw_cell(raw, row, column);
        again.count = 0;
        pmu_put_cell(&again, pmu_cell_of_number(text));
        if (!pmu_span_equal(pmu_buffer_span(&again), text))
            return false;
    }
    return true;
}

static bool holds_text(const struct pmu_raw_table *raw, size_t column)
{
    for (size_t row = 0; row < raw->lines.count; row++) {
        struct pmu_span text = pmu_raw_cell(raw, row, column);
        if (text.size && pmu_cell_of_number(text).kind == PMU_CELL_MISSING)
            return true;
    }
    return pmu_holds_names(raw->names.at[column]);
}

static void read_labels(const struct pmu_raw_table *raw, size_t column, struct pmu_table *table)
{
    bool is_numeric = !pmu_holds_names(raw->names.at[column]) && holds_plain_numbers(raw, column);
    for (size_t row = 0; row < raw->lines.count; row++) {
        struct pmu_span text = pmu_raw_cell(raw, row, column);
        if (text.size)
            pmu_table_row(table, row)[column] =
                is_numeric ? pmu_cell_of_number(text) : pmu_table_span(table, text);
    }
}

// The column that has the unit of each elapsed time in `column`, or SIZE_MAX.
static size_t column_of_units(const struct pmu_raw_table *raw, size_t column)
{
    struct pmu_span name = raw->names.at[column];
    if (raw->is_ours || !pmu_names_elapsed(name) || pmu_time_unit_in(name))
        return SIZE_MAX;
    size_t units = pmu_raw_find(raw, "time_unit unit units");
    // Unless it comes next, it may be of another column.
    for (size_t row = 0; units != column + 1 && row < raw->lines.count; row++)
        if (pmu_raw_cell(raw, row, units).size && !pmu_time_unit_in(pmu_raw_cell(raw, row, units)))
            return SIZE_MAX;
    return units;
}

// Rows whose times have come to one unit are alike, unless the old unit holds for other figures
// too.
static void hide_units(const struct pmu_raw_table *raw, struct pmu_table *table)
{
    size_t units = SIZE_MAX;
    for (size_t column = 0; column < raw->names.count; column++)
        if (!raw->is_key.at[column] && (units = column_of_units(raw, column)) == SIZE_MAX)
            return;
    if (units != SIZE_MAX)
        table->columns.at[units].flags = PMU_COLUMN_HIDDEN;
}

static struct pmu_error *read_numbers(const struct pmu_raw_table *raw, size_t column,
                                      struct pmu_table *table)
{
    struct pmu_span name = raw->names.at[column], unit = {0};
    size_t units = column_of_units(raw, column);
    for (size_t row = 0; row < raw->lines.count; row++) {
        struct pmu_span text = pmu_raw_cell(raw, row, column);
        struct pmu_cell *cell = &pmu_table_row(table, row)[column];
        struct pmu_raw_value value;
        struct pmu_span given = pmu_raw_cell(raw, row, units);
        if (raw->is_ours || (pmu_is_digits(text) && !given.size))
            *cell = pmu_cell_of_number(text);
        if (cell->kind != PMU_CELL_MISSING)
            continue;
        PMU_TRY(pmu_raw_value(raw, row, column, name, given, &value));
        if (value.status != PMU_COUNT_OK)
            continue;
        unit = unit.size ? unit : value.unit;
        if (value.unit.size && !pmu_span_equal(unit, value.unit) && !pmu_convert_time(&value, unit))
            return pmu_fail("line %" PRIu64 ": column '%s' mixes units; convert it to one",
                            raw->lines.at[row], table->columns.at[column].name);
        *cell = pmu_cell_of_decimal(value.number);
    }
    if (pmu_is_known_unit(unit)) {
        PMU_AUTO_FREE char *key = pmu_format("unit(%s)", table->columns.at[column].name);
        pmu_notes_set(&table->notes, key, "%.*s", PMU_SPAN_ARGS(unit));
    }
    return NULL;
}

// pandas and R put a column without a name first, which numbers the rows unless it is a key.
static bool numbers_rows(const struct pmu_raw_table *raw, size_t column)
{
    uint64_t number = 0, first = 0;
    for (size_t row = 0; row < raw->lines.count; row++) {
        if (!pmu_parse_u64(pmu_raw_cell(raw, row, column), row ? &number : &first) ||
            (row && number != first + row))
            return false;
    }
    return true;
}

static struct pmu_error *add_columns(const struct pmu_raw_table *raw, struct pmu_table *table)
{
    for (size_t i = 0, earlier; i < raw->names.count; i++) {
        struct pmu_span name = raw->names.at[i];
        struct pmu_column column = {name.size ? name.at : "index"};
        if (!raw->is_key.at[i])
            column.role =
                is_additive(raw, i, column.name) ? PMU_COLUMN_ADDITIVE : PMU_COLUMN_DERIVED;
        if (!name.size && numbers_rows(raw, i))
            column.flags = PMU_COLUMN_HIDDEN;
        if (is_share(name)) {
            column.flags = PMU_COLUMN_SHARE;
            column.decimals = SHARE_DECIMALS;
        }
        if (pmu_table_find_column(table, column.name, &earlier))
            return pmu_fail("columns %zu and %zu are both named '%s'; rename one", earlier + 1,
                            i + 1, column.name);
        pmu_table_add_column(table, column);
    }
    return NULL;
}

struct pmu_error *pmu_raw_to_table(struct pmu_raw_table *raw, struct pmu_table *table)
{
    pmu_raw_find_keys(raw);
    PMU_TRY(pmu_raw_settle_numbers(raw));
    PMU_TRY(add_columns(raw, table));
    hide_units(raw, table);
    for (size_t row = 0; row < raw->lines.count; row++)
        pmu_table_add_row(table);
    for (size_t column = 0; column < raw->names.count; column++) {
        enum pmu_column_role role = table->columns.at[column].role;
        if (role == PMU_COLUMN_KEY || (role == PMU_COLUMN_DERIVED && raw->is_ours &&
                                       !is_share(raw->names.at[column]) && holds_text(raw, column)))
            read_labels(raw, column, table);
        else
            PMU_TRY(read_numbers(raw, column, table));
    }
    if (raw->kind)
        table->kind = pmu_table_keep(table, pmu_span_of(raw->kind));
    else if (pmu_raw_first_cost(raw) != SIZE_MAX)
        table->kind = PMU_PROFILE_KIND;
    pmu_notes_merge(&table->notes, &raw->notes);
    if (raw->lacks_end)
        pmu_notes_warn(&table->notes,
                       "a table has no '# end' line, so rows may be missing from it");
    return NULL;
}
