// Gives the columns of a raw table their roles, and its cells their types.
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

// These hold names, even if one of them looks like a number.
static bool holds_names(struct pmu_span name)
{
    pmu_span_take(&name, "to_");
    return pmu_is_among(name,
                        "sym symbol function dso comm srcline srcfile inline dsym insn callee "
                        "caller event metric file cmd host source note");
}

static bool is_summed_event(const struct pmu_raw_table *raw, struct pmu_span name)
{
    pmu_each (other, &raw->names) {
        struct pmu_span measure, event;
        if (pmu_is_cost_column(*other) && pmu_span_cut(*other, '(', &measure, &event) &&
            pmu_span_equal(pmu_span_head(event, event.size - 1), name))
            return true;
    }
    return pmu_is_known_event(name);
}

static enum pmu_column_role role_of(const struct pmu_raw_table *raw, size_t column,
                                    const char *text)
{
    struct pmu_span name = pmu_span_of(text);
    if (raw->has_roles && !raw->lacks_end)
        return pmu_list_has(&raw->key_columns, text)        ? PMU_COLUMN_KEY
               : pmu_list_has(&raw->additive_columns, text) ? PMU_COLUMN_ADDITIVE
                                                            : PMU_COLUMN_DERIVED;
    if (pmu_is_cost_column(name))
        return is_share(name) ? PMU_COLUMN_DERIVED : PMU_COLUMN_ADDITIVE;
    if (is_summed_event(raw, name))
        return PMU_COLUMN_ADDITIVE;
    size_t first_event = pmu_raw_first_cost(raw);
    if (!name.size || pmu_is_key_name(name) || holds_names(name) ||
        !pmu_raw_is_numeric(raw, column))
        return PMU_COLUMN_KEY;
    if (pmu_is_derived_name(name))
        return PMU_COLUMN_DERIVED;
    if (first_event != SIZE_MAX)
        return column < first_event ? PMU_COLUMN_KEY : PMU_COLUMN_DERIVED;
    for (size_t row = 0; row < raw->lines.count; row++)
        if (pmu_span_ends(pmu_raw_cell(raw, row, column), "%"))
            return PMU_COLUMN_DERIVED;
    return PMU_COLUMN_ADDITIVE;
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
    return holds_names(raw->names.at[column]);
}

static void read_labels(const struct pmu_raw_table *raw, size_t column, struct pmu_table *table)
{
    bool is_numeric = !holds_names(raw->names.at[column]) && holds_plain_numbers(raw, column);
    for (size_t row = 0; row < raw->lines.count; row++) {
        struct pmu_span text = pmu_raw_cell(raw, row, column);
        if (text.size)
            pmu_table_row(table, row)[column] =
                is_numeric ? pmu_cell_of_number(text) : pmu_table_span(table, text);
    }
}

static struct pmu_cell cell_of(struct pmu_decimal number)
{
    if (number.exponent)
        return pmu_cell_real(pmu_decimal_value(number));
    return number.digits < 0 ? pmu_cell_integer(number.digits)
                             : pmu_cell_count((uint64_t)number.digits);
}

static struct pmu_error *read_numbers(const struct pmu_raw_table *raw, size_t column,
                                      struct pmu_table *table)
{
    enum pmu_marks marks = pmu_raw_column_marks(raw, column);
    struct pmu_span name = raw->names.at[column], unit = {0};
    for (size_t row = 0; row < raw->lines.count; row++) {
        struct pmu_span text = pmu_raw_cell(raw, row, column);
        struct pmu_cell *cell = &pmu_table_row(table, row)[column];
        struct pmu_raw_value value;
        if (marks == PMU_MARKS_POINT || pmu_is_digits(text))
            *cell = pmu_cell_of_number(text);
        if (cell->kind != PMU_CELL_MISSING)
            continue;
        PMU_TRY(pmu_raw_value(raw, row, column, marks, name, &value));
        if (value.status != PMU_COUNT_OK)
            continue;
        PMU_TRY(pmu_raw_check_unit(raw, row, name, value.unit));
        if (pmu_span_is_like(name, "elapsed"))
            PMU_TRY(pmu_raw_to_seconds(raw, row, &value));
        if (unit.size && value.unit.size && !pmu_span_equal(unit, value.unit))
            return pmu_fail("line %" PRIu64 ": column '%s' mixes units; convert it to one",
                            raw->lines.at[row], table->columns.at[column].name);
        unit = value.unit.size ? value.unit : unit;
        *cell = cell_of(value.number);
    }
    if (pmu_is_known_unit(unit)) {
        PMU_AUTO_FREE char *key = pmu_format("unit(%s)", table->columns.at[column].name);
        pmu_notes_set(&table->notes, key, "%.*s", PMU_SPAN_ARGS(unit));
    }
    return NULL;
}

static struct pmu_error *add_columns(const struct pmu_raw_table *raw, struct pmu_table *table)
{
    for (size_t i = 0; i < raw->names.count; i++) {
        struct pmu_span name = raw->names.at[i];
        struct pmu_column column = {.name = pmu_table_keep(table, name)};
        column.role = role_of(raw, i, column.name);
        if (!*column.name)
            column.name = "index"; // as pandas and R leave it without a name
        if (is_share(name)) {
            column.flags = PMU_COLUMN_SHARE;
            column.decimals = SHARE_DECIMALS;
        }
        size_t earlier = 0;
        if (pmu_table_find_column(table, column.name, &earlier))
            return pmu_fail("columns %zu and %zu are both named '%s'; rename one", earlier + 1,
                            i + 1, column.name);
        pmu_table_add_column(table, column);
    }
    return NULL;
}

struct pmu_error *pmu_raw_to_table(const struct pmu_raw_table *raw, struct pmu_table *table)
{
    PMU_TRY(add_columns(raw, table));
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
