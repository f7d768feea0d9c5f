#include "libtrace/stages/filter_table.h"

#include "libtrace/aggregate/cells.h"
#include "libtrace/aggregate/cost_columns.h"
#include "libtrace/aggregate/from_table.h"
#include "libtrace/aggregate/run_notes.h"

// The events that -e leaves out. In a user's table, every column of figures is one.
static void find_dropped_events(struct pmu_conditions *conditions, const struct pmu_table *table,
                                const struct pmu_aggregate *aggregate,
                                const struct pmu_subset *subset, struct pmu_strings *dropped)
{
    size_t key;
    struct pmu_condition *events = &conditions->at[PMU_BY_EVENT];
    for (size_t event = 0; event < aggregate->events.count; event++)
        if (!subset->events[event])
            pmu_strings_intern(dropped, pmu_span_of(aggregate->events.at[event].name));
    if (table->kind || pmu_tuples_find_key(&aggregate->tuples, events->key, &key))
        return;
    pmu_each (column, &table->columns)
        if (column->role != PMU_COLUMN_KEY && !pmu_condition_holds(events, column->name))
            pmu_strings_intern(dropped, pmu_span_of(column->name));
}

static bool is_about(const struct pmu_strings *events, const char *name)
{
    struct pmu_span measure, event;
    if (!pmu_split_event_name(name, &measure, &event))
        event = pmu_span_of(name);
    return event.size && (pmu_strings_find(events, event) != PMU_NOT_FOUND ||
                          pmu_strings_find(events, pmu_span_of(name)) != PMU_NOT_FOUND);
}

static void copy_cells(const struct pmu_table *table, const struct pmu_strings *dropped_events,
                       const pmu_u32_vec *tuples, const bool *keeps_row, struct pmu_table *kept)
{
    PMU_AUTO_FREE size_t *columns = pmu_alloc(table->columns.count, sizeof(*columns));
    for (size_t i = 0; i < table->columns.count; i++)
        if (table->columns.at[i].role == PMU_COLUMN_KEY ||
            !is_about(dropped_events, table->columns.at[i].name))
            columns[pmu_table_add_column(kept, table->columns.at[i])] = i;
    for (size_t row = 0; row < table->row_count; row++) {
        if (!keeps_row[tuples->at[row]])
            continue;
        struct pmu_cell *cells = pmu_table_add_row(kept);
        for (size_t i = 0; i < kept->columns.count; i++)
            cells[i] = pmu_copy_cell(kept, pmu_table_row(table, row)[columns[i]]);
    }
}

// A profile's shares are of what passes the filters. One whose sum is not in the table is missing.
static void recompute_shares(struct pmu_table *table, const struct pmu_event_totals *events)
{
    pmu_each (event, events) {
        PMU_AUTO_FREE char *children = pmu_format("children(%s)", event->name);
        for (int has_children = 0; has_children < 2; has_children++) {
            PMU_AUTO_FREE char *name =
                pmu_format("%spct(%s)", has_children ? "children_" : "", event->name);
            size_t share, sum;
            if (!pmu_table_find_column(table, name, &share))
                continue;
            bool has_sum =
                pmu_table_find_column(table, has_children ? children : event->name, &sum);
            for (size_t row = 0; row < table->row_count; row++) {
                struct pmu_cell *cells = pmu_table_row(table, row);
                cells[share] = has_sum && cells[sum].kind == PMU_CELL_COUNT
                                   ? pmu_cell_percent(cells[sum].count, event->cost.period)
                                   : (struct pmu_cell){0};
            }
        }
    }
}

struct pmu_error *pmu_filter_table(struct pmu_conditions *conditions, const struct pmu_run *run,
                                   const struct pmu_table *table, struct pmu_table *kept)
{
    PMU_AUTO(pmu_list_deinit) struct pmu_list keys = {0};
    pmu_each (condition, conditions)
        if (pmu_condition_is_set(condition))
            pmu_list_add(&keys, pmu_span_of(condition->key));
    PMU_AUTO_AGGREGATE whole = {0};
    PMU_AUTO(pmu_free_at) pmu_u32_vec tuples = {0};
    PMU_TRY(pmu_aggregate_of_table(&whole, table, run,
                                   (struct pmu_table_use){&keys, .tuples = &tuples}));
    PMU_AUTO_SUBSET subset = pmu_subset_of(&whole);
    PMU_AUTO_AGGREGATE part = {0};
    pmu_aggregate_init(&part);
    PMU_TRY(pmu_filter_aggregate(conditions, &whole, pmu_is_profile_table(table), &subset, &part));

    PMU_AUTO(pmu_strings_deinit) struct pmu_strings dropped_events = {0};
    find_dropped_events(conditions, table, &whole, &subset, &dropped_events);
    kept->kind = table->kind;
    copy_cells(table, &dropped_events, &tuples, subset.rows, kept);
    if (pmu_is_profile_table(table) && kept->row_count < table->row_count)
        recompute_shares(kept, &part.events);
    pmu_each (note, &part.notes)
        if (!is_about(&dropped_events, note->key))
            pmu_copy_note(&kept->notes, note);
    pmu_note_events(&kept->notes, &part.events, false);
    if (whole.has_children && whole.events.count && !part.has_children)
        pmu_notes_add(&kept->notes, PMU_CODE_FILTERED_NOTE, table->row_count - kept->row_count);
    subset.absent_tag = table->kind ? subset.absent_tag : NULL;
    pmu_note_dropped_rows(&kept->notes, &subset, table->row_count - kept->row_count);
    pmu_write_run_notes(&part.runs, kept);
    return NULL;
}
