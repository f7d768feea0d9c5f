#include "libtrace/reports/profile/flat.h"

#include <inttypes.h>

#include "libtrace/aggregate/display_names.h"
#include "libtrace/aggregate/memory_columns.h"
#include "libtrace/aggregate/run_notes.h"

struct pmu_flat_view pmu_profile_view(struct pmu_aggregate *aggregate)
{
    return (struct pmu_flat_view){PMU_PROFILE_KIND, &aggregate->own,
                                  aggregate->has_children ? &aggregate->children : NULL,
                                  &aggregate->histograms};
}

// A profile that was made with --children has rows for callers that have no samples of their own.
static bool has_row(const struct pmu_flat_view *view, pmu_tuple tuple)
{
    if (view->children)
        return pmu_costs_have(view->own, tuple) || pmu_costs_have(view->children, tuple);
    return pmu_costs_have_samples(view->own, tuple);
}

static void find_rows(const struct pmu_aggregate *aggregate, const struct pmu_flat_view *view,
                      pmu_u32_vec *rows)
{
    if (view->rows) {
        pmu_each (row, view->rows)
            pmu_vec_push(rows, *row);
        return;
    }
    for (pmu_tuple tuple = 0; tuple < aggregate->tuples.all.count; tuple++)
        if (has_row(view, tuple))
            pmu_vec_push(rows, tuple);
    pmu_sort_rows(aggregate, view->own, view->children, rows->at, rows->count);
}

void pmu_note_aggregate(const struct pmu_aggregate *aggregate, struct pmu_notes *notes)
{
    pmu_note_events(notes, &aggregate->events, false);
    pmu_notes_merge(notes, &aggregate->notes);
    if (pmu_tuples_have(&aggregate->tuples, PMU_DIMENSION_TIME) && aggregate->interval)
        pmu_notes_set(notes, PMU_INTERVAL_NOTE, "%" PRIu64 " ns", aggregate->interval);
}

struct pmu_error *pmu_flat_table(struct pmu_aggregate *aggregate, const struct pmu_flat_view *view,
                                 struct pmu_table *table)
{
    struct pmu_tuples *tuples = &aggregate->tuples;
    table->kind = view->kind;
    pmu_note_aggregate(aggregate, &table->notes);
    pmu_add_key_columns(table, tuples);
    pmu_add_cost_columns(table, &aggregate->events, view->children);
    PMU_AUTO_MEMORY_COLUMNS memory = {0};
    if (view->histograms)
        memory = pmu_add_memory_columns(table, &aggregate->events, view->histograms);
    size_t line_key = 0;
    bool has_source =
        aggregate->line_texts.texts.count && pmu_tuples_find_key(tuples, "srcline", &line_key);
    if (has_source)
        pmu_table_add_column(table,
                             (struct pmu_column){PMU_SOURCE_COLUMN, .role = PMU_COLUMN_DERIVED});
    PMU_TRY(pmu_dedupe_column_names(table, 0, tuples->keys.count));

    PMU_AUTO_INTERVAL_TOTALS totals = pmu_interval_totals_of(aggregate, table);
    find_rows(aggregate, view, &table->row_ids);
    PMU_AUTO_DISPLAY_NAMES names = {tuples};
    pmu_each (row, &table->row_ids)
        pmu_display_names_add(&names, *row);
    pmu_vec_reserve(&table->cells, table->row_ids.count * table->columns.count);
    pmu_each (row, &table->row_ids) {
        struct pmu_cell *cells = pmu_table_add_row(table);
        cells = pmu_put_key_cells(&names, table, cells, *row);
        cells = pmu_put_cost_cells(cells, &totals, *row, view->own, view->children, *row);
        cells = pmu_put_memory_cells(&memory, table, cells, *row);
        if (has_source)
            *cells = pmu_table_text(table, pmu_line_text(&aggregate->line_texts, tuples, *row));
    }
    if (memory.has_loss)
        pmu_notes_warn(&table->notes, "latencies and threads are missing in rows that come from a "
                                      "table without histograms; make the parts with -f pmu");
    return NULL;
}

void pmu_note_for_merging(const struct pmu_aggregate *aggregate, struct pmu_table *table)
{
    const struct pmu_flat_view view = {
        .own = &aggregate->own, .children = aggregate->has_children ? &aggregate->children : NULL};
    PMU_AUTO_DISPLAY_NAMES names = {&aggregate->tuples};
    pmu_each (row, &aggregate->rows)
        if (has_row(&view, *row))
            pmu_display_names_add(&names, *row);
    pmu_note_qualifiers(&names, &table->row_ids, &table->notes);
    pmu_write_run_notes(&aggregate->runs, table);
}

struct pmu_error *pmu_table_of_partial(struct pmu_aggregate *aggregate, struct pmu_table *table)
{
    struct pmu_flat_view view = pmu_profile_view(aggregate);
    view.rows = &aggregate->rows;
    PMU_TRY(pmu_flat_table(aggregate, &view, table));
    pmu_note_for_merging(aggregate, table);
    return NULL;
}
