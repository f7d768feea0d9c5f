// The columns that a profile has for each event, read back.
#include "libtrace/aggregate/cost_columns.h"
#include "libtrace/aggregate/from_table.h"
#include "libtrace/aggregate/memory_columns.h"

// It comes after the costs, where a tag of that name would not.
static bool find_source_column(const struct pmu_table *table, size_t *column)
{
    size_t line;
    return pmu_table_find_column(table, PMU_SOURCE_COLUMN, column) &&
           pmu_table_find_column(table, "srcline", &line) && *column + 1 == table->columns.count;
}

static bool precedes_costs(const struct pmu_table *table, size_t column)
{
    for (size_t i = 0; i < table->columns.count; i++)
        if (pmu_is_cost_column(pmu_span_of(table->columns.at[i].name)))
            return column < i;
    return false;
}

bool pmu_is_profile_key(const struct pmu_table *table, size_t column)
{
    const char *name = table->columns.at[column].name;
    size_t other;
    if (pmu_is_cost_column(pmu_span_of(name)) ||
        pmu_find_event_column(table, "samples", pmu_span_of(name), &other) ||
        pmu_find_event_note(&table->notes, "total", name))
        return false;
    if (table->columns.at[column].role == PMU_COLUMN_KEY && precedes_costs(table, column))
        return true;
    return !pmu_is_memory_column(table, name) &&
           !(find_source_column(table, &other) && other == column);
}

struct pmu_error *pmu_check_profile_table(const struct pmu_table *table)
{
    if (!pmu_is_profile_table(table))
        return pmu_fail("this table is not a flat profile from pmu-agg, so it cannot be added up; "
                        "give the recording, or such a profile");
    bool has_events = false;
    pmu_each (column, &table->columns) {
        struct pmu_span event = pmu_event_of_samples_column(column->name);
        size_t periods;
        if (event.at && !pmu_find_event_column(table, NULL, event, &periods))
            return pmu_fail("the table has no column '%.*s' to add up; make it without --fields",
                            PMU_SPAN_ARGS(event));
        has_events |= event.at != NULL;
    }
    if (!has_events && table->row_count)
        return pmu_fail("the table has no column samples(EVENT); make it without --fields");
    return NULL;
}

// Adds a cell, which must be a count or missing, to a sum.
static struct pmu_error *add_count(const struct pmu_table *table, size_t row, size_t column,
                                   uint64_t *sum)
{
    struct pmu_cell cell = pmu_table_row(table, row)[column];
    if (cell.kind == PMU_CELL_MISSING ||
        (cell.kind == PMU_CELL_COUNT && !__builtin_add_overflow(*sum, cell.count, sum)))
        return NULL;
    return pmu_damaged("row %zu: '%s' is not a count that can be added up", row + 1,
                       table->columns.at[column].name);
}

// The note's total, which counts rows that were cut, unless there is none or the rows exceed it.
static uint64_t noted_total(const struct pmu_table *table, const char *measure, const char *event,
                            uint64_t least)
{
    const struct pmu_note *note = pmu_find_event_note(&table->notes, measure, event);
    return note && note->kind == PMU_NOTE_TOTAL ? PMU_MAX(note->total, least) : least;
}

static struct pmu_error *read_event(struct pmu_table_reader *reader, size_t samples, size_t periods,
                                    uint32_t *event)
{
    const struct pmu_table *table = reader->table;
    struct pmu_aggregate *aggregate = reader->aggregate;
    const char *name = table->columns.at[periods].name;
    struct pmu_cost rows = {0};
    for (size_t row = 0; row < table->row_count; row++) {
        PMU_TRY(add_count(table, row, samples, &rows.samples));
        PMU_TRY(add_count(table, row, periods, &rows.period));
    }
    const struct pmu_note *unit = pmu_find_event_note(&table->notes, "unit", name);
    struct pmu_cost all = {noted_total(table, "total_samples", name, rows.samples),
                           noted_total(table, "total", name, rows.period), true};
    struct pmu_event_total total = {name, unit ? unit->text : "", aggregate->events.count, all,
                                    noted_total(table, "exact_samples", name, 0)};
    PMU_TRY(pmu_event_totals_add(&aggregate->events, total, event));
    for (size_t row = 0; row < table->row_count; row++) {
        const struct pmu_cell *cells = pmu_table_row(table, row);
        if (cells[samples].kind != cells[periods].kind)
            return pmu_damaged("row %zu: '%s' has only one of its two counts", row + 1, name);
        if (cells[samples].kind == PMU_CELL_COUNT)
            pmu_cost_add(pmu_cost_at(&aggregate->own, *event, reader->tuples.at[row]),
                         (struct pmu_cost){cells[samples].count, cells[periods].count, true});
    }
    reader->is_cost[samples] = reader->is_cost[periods] = true;
    pmu_read_latency_columns(&aggregate->histograms, table, reader->tuples.at, name, *event);
    return NULL;
}

static struct pmu_error *read_children(struct pmu_table_reader *reader, size_t column,
                                       uint32_t event)
{
    for (size_t row = 0; row < reader->table->row_count; row++) {
        struct pmu_cost *sum =
            pmu_cost_at(&reader->aggregate->children, event, reader->tuples.at[row]);
        sum->is_known |= pmu_table_row(reader->table, row)[column].kind != PMU_CELL_MISSING;
        PMU_TRY(add_count(reader->table, row, column, &sum->period));
    }
    reader->is_cost[column] = true;
    return NULL;
}

static void read_line_texts(struct pmu_table_reader *reader)
{
    struct pmu_aggregate *aggregate = reader->aggregate;
    size_t column;
    if (!find_source_column(reader->table, &column))
        return;
    for (size_t row = 0; row < reader->table->row_count; row++) {
        PMU_AUTO_BUFFER text = {0};
        pmu_put_cell(&text, pmu_table_row(reader->table, row)[column]);
        pmu_line_texts_add(&aggregate->line_texts, &aggregate->tuples, reader->tuples.at[row],
                           pmu_buffer_span(&text));
    }
}

struct pmu_error *pmu_read_table_costs(struct pmu_table_reader *reader)
{
    const struct pmu_table *table = reader->table;
    struct pmu_aggregate *aggregate = reader->aggregate;
    for (size_t samples = 0; samples < table->columns.count; samples++) {
        struct pmu_span name = pmu_event_of_samples_column(table->columns.at[samples].name);
        size_t periods, children;
        uint32_t event = 0;
        if (!name.at || !pmu_find_event_column(table, NULL, name, &periods))
            continue;
        PMU_TRY(read_event(reader, samples, periods, &event));
        bool has_children = pmu_find_event_column(table, "children", name, &children);
        aggregate->has_children &= has_children;
        if (has_children && reader->is_profile)
            PMU_TRY(read_children(reader, children, event));
    }
    if (pmu_tuples_have(&aggregate->tuples, PMU_DIMENSION_DATA_LINE))
        pmu_read_sharing_columns(&aggregate->histograms, table, reader->tuples.at);
    read_line_texts(reader);
    return NULL;
}
