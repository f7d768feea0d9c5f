// One JSON object with `rows` and `notes`, a row or note to a line.
#include "formats/write/escape.h"
#include "formats/write/table/format.h"

static void put_key(struct pmu_buffer *out, const char *key)
{
    pmu_put_for_json(out, pmu_span_of(key));
    pmu_put(out, ": ");
}

static void put_cell(struct pmu_buffer *out, struct pmu_cell cell)
{
    if (cell.kind == PMU_CELL_MISSING) {
        pmu_put(out, "null");
    } else if (cell.kind == PMU_CELL_TEXT) {
        pmu_put_for_json(out, pmu_span_of(cell.text));
    } else if (cell.kind == PMU_CELL_ADDRESS) {
        pmu_put_char(out, '"');
        pmu_put_cell(out, cell);
        pmu_put_char(out, '"');
    } else {
        pmu_put_cell(out, cell);
    }
}

static void put_header(struct pmu_renderer *renderer, const struct pmu_table *table)
{
    (void)table;
    pmu_put(renderer->out, "{\"rows\": [");
}

static void put_row(struct pmu_renderer *renderer, const struct pmu_table *table, size_t row)
{
    struct pmu_buffer *out = renderer->out;
    pmu_put(out, renderer->rows_written ? ",\n  {" : "\n  {");
    pmu_each (column, &renderer->shown) {
        if (column != renderer->shown.at)
            pmu_put(out, ", ");
        put_key(out, table->columns.at[*column].name);
        put_cell(out, pmu_table_row(table, row)[*column]);
    }
    pmu_put_char(out, '}');
}

static void put_list_item(struct pmu_buffer *out, const char *text)
{
    if (out->at[out->count - 1] != '[')
        pmu_put(out, ", ");
    pmu_put_for_json(out, pmu_span_of(text));
}

static void put_columns_with_role(struct pmu_renderer *renderer, const struct pmu_table *table,
                                  const char *key, enum pmu_column_role role)
{
    put_key(renderer->out, key);
    pmu_put_char(renderer->out, '[');
    pmu_each (column, &renderer->shown)
        if (table->columns.at[*column].role == role)
            put_list_item(renderer->out, table->columns.at[*column].name);
    pmu_put(renderer->out, "],\n  ");
}

static void put_note(struct pmu_buffer *out, const char *key, struct pmu_cell value)
{
    put_key(out, key);
    put_cell(out, value);
    pmu_put(out, ",\n  ");
}

static void put_notes(struct pmu_renderer *renderer, const struct pmu_table *table)
{
    struct pmu_buffer *out = renderer->out;
    pmu_put(out, "\n], \"notes\": {\n  ");
    if (table->kind)
        put_note(out, PMU_NOTE_KIND, (struct pmu_cell){PMU_CELL_TEXT, .text = table->kind});
    put_columns_with_role(renderer, table, PMU_NOTE_KEY_COLUMNS, PMU_COLUMN_KEY);
    put_columns_with_role(renderer, table, PMU_NOTE_ADDITIVE_COLUMNS, PMU_COLUMN_ADDITIVE);
    pmu_each (note, &table->notes) {
        if (note->kind == PMU_NOTE_TOTAL)
            put_note(out, note->key, pmu_cell_count(note->total));
        else if (note->kind == PMU_NOTE_TEXT)
            put_note(out, note->key, (struct pmu_cell){PMU_CELL_TEXT, .text = note->text});
    }
    pmu_put(out, "\"warnings\": [");
    pmu_each (note, &table->notes)
        if (note->kind == PMU_NOTE_WARNING)
            put_list_item(out, note->text);
    pmu_put(out, "]\n}}\n");
}

const struct pmu_table_format pmu_json_format = {"json", NULL, put_header, put_row, put_notes};
