#include "libtrace/analysis/profile/flat.h"

#include "libtrace/analysis/profile/memory_columns.h"
#include "libtrace/analysis/profile/namesakes.h"

// The columns that order the rows, the weightiest first.
struct criterion {
    size_t column;
    bool is_cost;
};

typedef PMU_VEC(struct criterion) criteria;

static int compare_rows(const struct pmu_cell *a, const struct pmu_cell *b, void *context)
{
    pmu_each (criterion, (criteria *)context) {
        struct pmu_cell left = a[criterion->column], right = b[criterion->column];
        // A missing cell has a count of 0.
        int order = criterion->is_cost ? PMU_COMPARE(right.count, left.count)
                                       : pmu_cell_compare(left, right);
        if (order)
            return order;
    }
    return 0;
}

static void sort_rows(const struct pmu_totals *totals, struct pmu_table *table)
{
    PMU_AUTO(pmu_free_at) criteria order = {0};
    size_t column;
    if (pmu_labels_find_key(&totals->labels, "time", &column))
        pmu_vec_push(&order, (struct criterion){column, false});
    pmu_each (event, &totals->events.order) {
        struct pmu_span name = pmu_span_of(totals->events.at[*event].name);
        if (pmu_find_event_column(table, "children", name, &column))
            pmu_vec_push(&order, (struct criterion){column, true});
        if (pmu_find_event_column(table, NULL, name, &column))
            pmu_vec_push(&order, (struct criterion){column, true});
    }
    for (column = 0; column < totals->labels.key_count; column++)
        pmu_vec_push(&order, (struct criterion){column, false});
    pmu_table_sort(table, compare_rows, &order);
}

// A table that was made with --children has rows for callers that have no samples of their own.
static bool has_row(const struct pmu_flat_view *view, pmu_label label)
{
    if (view->children)
        return pmu_costs_have(view->own, label) || pmu_costs_have(view->children, label);
    return pmu_costs_have_samples(view->own, label);
}

struct pmu_error *pmu_flat_table(struct pmu_totals *totals, const struct pmu_flat_view *view,
                                 struct pmu_table *table)
{
    table->kind = view->kind;
    pmu_note_events(&table->notes, &totals->events, false);
    pmu_add_key_columns(table, &totals->labels);
    pmu_add_cost_columns(table, &totals->events, view->children);
    PMU_AUTO_MEMORY_COLUMNS memory = {0};
    if (view->histograms)
        memory = pmu_add_memory_columns(table, &totals->events, view->histograms);
    size_t line_key = 0;
    bool has_source = totals->line_texts.texts.count &&
                      pmu_labels_find_key(&totals->labels, "srcline", &line_key);
    if (has_source)
        pmu_table_add_column(table,
                             (struct pmu_column){PMU_SOURCE_COLUMN, .role = PMU_COLUMN_DERIVED});
    PMU_TRY(pmu_check_column_names(table));

    PMU_AUTO_WORDING wording = {&totals->labels};
    PMU_AUTO_VEC(pmu_label) rows = {0};
    for (pmu_label label = 0; label < totals->labels.rows.count; label++) {
        if (has_row(view, label)) {
            pmu_vec_push(&rows, label);
            pmu_wording_add(&wording, label);
        }
    }
    pmu_vec_reserve(&table->cells, rows.count * table->columns.count);
    pmu_each (label, &rows) {
        struct pmu_cell *cells = pmu_table_add_row(table);
        cells = pmu_put_key_cells(&wording, table, cells, *label);
        cells = pmu_put_cost_cells(cells, &totals->events, view->own, view->children, *label);
        cells = pmu_put_memory_cells(&memory, table, cells, *label);
        if (has_source)
            *cells =
                pmu_table_text(table, pmu_line_text(&totals->line_texts, &totals->labels, *label));
    }
    sort_rows(totals, table);

    if (view->is_mergeable)
        pmu_note_namesakes(&wording, &table->notes);
    pmu_notes_merge(&table->notes, &totals->notes);
    if (memory.has_loss)
        pmu_notes_warn(&table->notes, "latencies and threads are missing in rows that come from a "
                                      "table without histograms; make the parts with -f pmu");
    return NULL;
}
