// The figures of a table as amounts, and which rows of a user's table are of one run.
#include "libtrace/aggregate/cost_columns.h"
#include "libtrace/aggregate/from_table.h"
#include "libtrace/metrics/definitions.h"
#include "libtrace/metrics/event.h"

// A number that is the same for the rows that agree in `number` and in their keys, other than the
// parts of the kind `but`.
static uint32_t identify(struct pmu_table_reader *reader, uint64_t number,
                         const struct pmu_cell *row, enum pmu_run_part but)
{
    PMU_AUTO_BUFFER text = {0};
    pmu_put_decimal(&text, number);
    for (size_t column = 0; column < reader->table->columns.count; column++) {
        if (reader->is_key[column] && !(but && reader->parts[column] == but) &&
            !(reader->table->columns.at[column].flags & PMU_COLUMN_HIDDEN)) {
            pmu_put_char(&text, '\0');
            pmu_put_cell(&text, row[column]);
        }
    }
    return pmu_strings_intern(&reader->texts, pmu_buffer_span(&text));
}

uint32_t pmu_occurrence_of_row(struct pmu_table_reader *reader, const struct pmu_cell *row)
{
    uint32_t keys = identify(reader, 0, row, PMU_NO_PART);
    pmu_vec_extend_to(&reader->occurrences, (size_t)keys + 1);
    return ++reader->occurrences.at[keys];
}

bool pmu_find_elapsed_column(const struct pmu_table *table, size_t *found)
{
    *found = SIZE_MAX;
    for (size_t i = 0; !table->kind && i < table->columns.count; i++) {
        const struct pmu_column *column = &table->columns.at[i];
        if (column->role != PMU_COLUMN_KEY && pmu_names_elapsed(pmu_span_of(column->name)) &&
            (*found == SIZE_MAX || pmu_names_equal(column->name, PMU_ELAPSED_EVENT)))
            *found = i;
    }
    return *found != SIZE_MAX;
}

const char *pmu_unit_of_column(const struct pmu_table *table, size_t column)
{
    const char *name = table->columns.at[column].name;
    const struct pmu_note *unit = pmu_find_event_note(&table->notes, "unit", name);
    return unit ? unit->text : table->kind ? NULL : pmu_time_unit_in(pmu_span_of(name));
}

// Each value of the column becomes so many of `unit`.
static void read_amounts(struct pmu_table_reader *reader, size_t column, struct pmu_amount unit)
{
    const struct pmu_table *table = reader->table;
    pmu_amount_vec *amounts = &reader->aggregate->amounts;
    struct pmu_span name = pmu_span_of(table->columns.at[column].name);
    bool is_wall_time =
        !table->kind && (pmu_names_elapsed(name) || pmu_span_is(name, "duration_time"));
    PMU_AUTO(pmu_map_deinit) struct pmu_map longest = {0}; // by stretch: its amount, plus one
    for (size_t row = 0; row < table->row_count; row++) {
        const struct pmu_cell *cells = pmu_table_row(table, row);
        struct pmu_amount amount = unit;
        if (pmu_cell_number(cells[column], &amount.value))
            amount.value *= unit.value;
        else
            amount = (struct pmu_amount){.series = unit.series, .status = PMU_COUNT_MISSING};
        amount.row = reader->tuples.at[row];
        uint64_t *known =
            is_wall_time && amount.parts
                ? pmu_map_slot(&longest, identify(reader, amount.row + 1, cells, PMU_PART_AT_ONCE))
                : NULL;
        if (known && *known)
            amounts->at[*known - 1].value = fmax(amounts->at[*known - 1].value, amount.value);
        else if (amount.parts || !reader->is_profile)
            pmu_vec_push(amounts, amount);
        if (known && !*known)
            *known = amounts->count;
    }
}

// The elapsed time can be asked for by either name, and is shown as `elapsed`.
static struct pmu_error *read_column(struct pmu_table_reader *reader, size_t position,
                                     bool is_elapsed)
{
    const struct pmu_table *table = reader->table;
    const struct pmu_column *column = &table->columns.at[position];
    struct pmu_series_table *all = &reader->aggregate->series;
    struct pmu_event_series series = {
        column->name, pmu_unit_of_column(table, position),
        column->role == PMU_COLUMN_DERIVED ? PMU_SERIES_DERIVED : PMU_SERIES_COUNTED,
        is_elapsed || column->flags & PMU_COLUMN_HIDDEN ||
            (reader->is_profile && !pmu_find_event_note(&table->notes, "total", column->name))};
    double seconds = pmu_seconds_in(series.unit);
    if (is_elapsed)
        read_amounts(reader, position, pmu_elapsed_amount(all, seconds > 0 ? seconds : 1));
    if (is_elapsed && pmu_names_equal(column->name, PMU_ELAPSED_EVENT))
        return NULL;
    struct pmu_amount unit = pmu_amount_of(0, 1);
    PMU_TRY(pmu_series_table_add(all, series, &unit.series, &unit.value));
    read_amounts(reader, position, unit);
    return NULL;
}

struct pmu_error *pmu_read_table_figures(struct pmu_table_reader *reader)
{
    size_t elapsed;
    pmu_find_elapsed_column(reader->table, &elapsed);
    for (size_t column = 0; column < reader->table->columns.count; column++)
        if (!reader->is_key[column] && !reader->is_cost[column])
            PMU_TRY(read_column(reader, column, column == elapsed));
    return NULL;
}
