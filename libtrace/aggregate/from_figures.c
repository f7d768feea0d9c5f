// The figures of a table as amounts, and which rows of a user's table are repeats.
#include "libtrace/aggregate/cost_columns.h"
#include "libtrace/aggregate/from_table.h"

bool pmu_column_tells_repeats(const struct pmu_table *table, const struct pmu_column *column)
{
    return table->kind ? strcmp(column->name, PMU_TAG_RUN) == 0
                       : pmu_is_among(pmu_span_of(column->name), PMU_REPEAT_COLUMNS);
}

static bool is_key(const struct pmu_table_reader *reader, size_t column)
{
    return reader->is_key[column];
}

static bool is_repeat(const struct pmu_table_reader *reader, size_t column)
{
    return pmu_column_tells_repeats(reader->table, &reader->table->columns.at[column]);
}

// Rows that differ only in such a key cover one stretch of time.
static bool is_key_of_stretch(const struct pmu_table_reader *reader, size_t column)
{
    return is_key(reader, column) &&
           !pmu_is_among(pmu_span_of(reader->table->columns.at[column].name),
                         PMU_CONCURRENT_COLUMNS " cpu_id core_id socket_id node_id thread_id");
}

// A number that is the same for the rows that agree in `number` and in the picked columns.
static uint32_t identify(struct pmu_table_reader *reader, uint64_t number,
                         const struct pmu_cell *row,
                         bool (*is_picked)(const struct pmu_table_reader *, size_t))
{
    PMU_AUTO_BUFFER text = {0};
    pmu_put_decimal(&text, number);
    for (size_t column = 0; column < reader->table->columns.count; column++) {
        if (is_picked(reader, column)) {
            pmu_put_char(&text, '\0');
            pmu_put_cell(&text, row[column]);
        }
    }
    return pmu_strings_intern(&reader->texts, pmu_buffer_span(&text));
}

// Rows are of one repeat if they agree in every column that numbers repeats. A row whose keys all
// come again, as when a script appends to its file, is of one more.
uint32_t pmu_repeat_of_row(struct pmu_table_reader *reader, const struct pmu_cell *row)
{
    uint32_t keys = identify(reader, 0, row, is_key);
    pmu_vec_extend_to(&reader->occurrences, (size_t)keys + 1);
    return identify(reader, ++reader->occurrences.at[keys], row, is_repeat);
}

static struct pmu_event_series series_of(const struct pmu_table_reader *reader,
                                         const struct pmu_column *column)
{
    const struct pmu_notes *notes = &reader->table->notes;
    const struct pmu_note *unit = pmu_find_event_note(notes, "unit", column->name);
    return (struct pmu_event_series){
        column->name, unit ? unit->text : NULL,
        column->role == PMU_COLUMN_DERIVED ? PMU_SERIES_DERIVED : PMU_SERIES_COUNTED,
        column->flags & PMU_COLUMN_HIDDEN ||
            (reader->is_profile && !pmu_find_event_note(notes, "total", column->name))};
}

static struct pmu_error *read_column(struct pmu_table_reader *reader, size_t column)
{
    const struct pmu_table *table = reader->table;
    pmu_amount_vec *amounts = &reader->aggregate->amounts;
    uint32_t series = 0;
    double scale = 1;
    PMU_TRY(pmu_series_table_add(&reader->aggregate->series,
                                 series_of(reader, &table->columns.at[column]), &series, &scale));
    bool is_wall_time = !table->kind && pmu_is_among(pmu_span_of(table->columns.at[column].name),
                                                     PMU_ELAPSED_EVENT " duration_time");
    PMU_AUTO(pmu_map_deinit) struct pmu_map longest = {0}; // by stretch: its amount, plus one
    for (size_t row = 0; row < table->row_count; row++) {
        const struct pmu_cell *cells = pmu_table_row(table, row);
        struct pmu_amount amount = pmu_amount_of(series, 0);
        if (!pmu_cell_number(cells[column], &amount.value))
            amount = (struct pmu_amount){.series = series, .status = PMU_COUNT_MISSING};
        amount.row = reader->tuples.at[row];
        // CPUs and threads run at the same time, so together they take as long as the slowest.
        uint64_t *known =
            is_wall_time && amount.parts
                ? pmu_map_slot(&longest, identify(reader, amount.row, cells, is_key_of_stretch))
                : NULL;
        if (known && *known)
            amounts->at[*known - 1].value = fmax(amounts->at[*known - 1].value, amount.value);
        else if (amount.parts || !reader->is_profile)
            pmu_vec_push(amounts, amount);
        if (known && !*known)
            *known = amounts->count;
    }
    return NULL;
}

struct pmu_error *pmu_read_table_figures(struct pmu_table_reader *reader)
{
    for (size_t column = 0; column < reader->table->columns.count; column++)
        if (!reader->is_key[column] && !reader->is_cost[column])
            PMU_TRY(read_column(reader, column));
    return NULL;
}
