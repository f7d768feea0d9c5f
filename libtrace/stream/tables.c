#include "libtrace/stream/tables.h"

static struct pmu_span span_or_empty(const char *text)
{
    return pmu_span_of(text ? text : "");
}

struct pmu_heading_row pmu_heading_to_row(const struct pmu_column *column)
{
    return (struct pmu_heading_row){pmu_span_of(column->name), span_or_empty(column->label),
                                    column->role, column->flags, column->decimals};
}

struct pmu_cell_row pmu_cell_to_row(struct pmu_cell cell)
{
    if (cell.kind == PMU_CELL_TEXT)
        return (struct pmu_cell_row){.kind = cell.kind, .text = pmu_span_of(cell.text)};
    return (struct pmu_cell_row){.kind = cell.kind,
                                 .bits = cell.kind == PMU_CELL_MISSING ? 0 : cell.count};
}

struct pmu_note_row pmu_note_to_row(const struct pmu_note *note)
{
    return (struct pmu_note_row){pmu_span_of(note->key), span_or_empty(note->text), note->total,
                                 note->kind};
}

struct pmu_error *pmu_table_take_headings(struct pmu_table *table,
                                          const struct pmu_heading_row *rows, size_t count)
{
    if (table->cells.count)
        return pmu_damaged("a table's columns follow its cells");
    for (const struct pmu_heading_row *row = rows; row < rows + count; row++) {
        const char *label = row->label.size ? pmu_table_keep(table, row->label) : NULL;
        pmu_table_add_column(table, (struct pmu_column){pmu_table_keep(table, row->name), label,
                                                        row->role, row->flags, row->decimals});
    }
    return NULL;
}

void pmu_table_take_cells(struct pmu_table *table, const struct pmu_cell_row *rows, size_t count)
{
    for (const struct pmu_cell_row *row = rows; row < rows + count; row++) {
        struct pmu_cell cell = {row->kind, .count = row->bits};
        if (cell.kind == PMU_CELL_TEXT)
            cell = pmu_table_span(table, row->text);
        else if (cell.kind == PMU_CELL_REAL)
            cell = pmu_cell_real(cell.real);
        pmu_vec_push(&table->cells, cell);
    }
}

void pmu_take_note_rows(struct pmu_notes *notes, const struct pmu_note_row *rows, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const struct pmu_note_row *row = &rows[i];
        PMU_AUTO_FREE char *key = pmu_span_copy(row->key);
        if (row->kind == PMU_NOTE_TOTAL)
            pmu_notes_add(notes, key, row->total);
        else if (row->kind == PMU_NOTE_TEXT)
            pmu_notes_set(notes, key, "%.*s", PMU_SPAN_ARGS(row->text));
        else
            pmu_notes_warn(notes, "%.*s", PMU_SPAN_ARGS(row->text));
    }
}

struct pmu_error *pmu_table_take_kind(struct pmu_table *table, struct pmu_span kind)
{
    size_t width = table->columns.count;
    table->kind = kind.size ? pmu_table_keep(table, kind) : NULL;
    table->row_count = width ? table->cells.count / width : 0;
    if (table->row_count * width != table->cells.count)
        return pmu_damaged("a table's cells do not fill its rows");
    return NULL;
}
