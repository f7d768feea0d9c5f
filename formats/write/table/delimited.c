// tsv, which ends in notes that let the next tool read the table as it was; and csv, which has
// RFC 4180's fields, the line ends of Unix, and no place for notes.
#include "formats/write/escape.h"
#include "formats/write/table/format.h"

// A line of cells in full precision, or if they are NULL, of the columns' names.
static void put_line(struct pmu_renderer *renderer, const struct pmu_table *table,
                     const struct pmu_cell *cells)
{
    bool is_csv = renderer->format == &pmu_csv_format;
    pmu_each (column, &renderer->shown) {
        if (column != renderer->shown.at)
            pmu_put_char(renderer->out, is_csv ? ',' : '\t');
        if (cells && cells[*column].kind != PMU_CELL_TEXT) {
            pmu_put_cell(renderer->out, cells[*column]);
            continue;
        }
        const char *text = cells ? cells[*column].text : table->columns.at[*column].name;
        (is_csv ? pmu_put_for_csv : pmu_put_for_tsv)(renderer->out, pmu_span_of(text));
    }
    pmu_put_char(renderer->out, '\n');
}

static void put_header(struct pmu_renderer *renderer, const struct pmu_table *table)
{
    put_line(renderer, table, NULL);
}

static void put_row(struct pmu_renderer *renderer, const struct pmu_table *table, size_t row)
{
    put_line(renderer, table, pmu_table_row(table, row));
}

// Also escapes the first character of each `separator`, which would end the text early.
static void put_item(struct pmu_buffer *out, const char *text, const char *separator)
{
    for (const char *found; (found = strstr(text, separator)); text = found + 1) {
        pmu_put_for_tsv(out, pmu_span(text, (size_t)(found - text)));
        pmu_putf(out, "\\%c", *found);
    }
    pmu_put_for_tsv(out, pmu_span_of(text));
}

static void put_key(struct pmu_buffer *out, const char *key)
{
    pmu_put(out, "# ");
    put_item(out, key, ": ");
    pmu_put(out, ": ");
}

static void put_text_note(struct pmu_buffer *out, const char *key, const char *text)
{
    put_key(out, key);
    pmu_put_for_tsv(out, pmu_span_of(text));
    pmu_put_char(out, '\n');
}

static void put_columns_with_role(struct pmu_renderer *renderer, const struct pmu_table *table,
                                  const char *key, enum pmu_column_role role)
{
    size_t listed = 0;
    pmu_each (column, &renderer->shown) {
        if (table->columns.at[*column].role != role)
            continue;
        if (listed++)
            pmu_put_char(renderer->out, ',');
        else
            put_key(renderer->out, key);
        put_item(renderer->out, table->columns.at[*column].name, ",");
    }
    if (listed)
        pmu_put_char(renderer->out, '\n');
}

static void put_notes(struct pmu_renderer *renderer, const struct pmu_table *table)
{
    struct pmu_buffer *out = renderer->out;
    if (table->kind)
        put_text_note(out, PMU_NOTE_KIND, table->kind);
    put_columns_with_role(renderer, table, PMU_NOTE_KEY_COLUMNS, PMU_COLUMN_KEY);
    put_columns_with_role(renderer, table, PMU_NOTE_ADDITIVE_COLUMNS, PMU_COLUMN_ADDITIVE);
    pmu_each (note, &table->notes) {
        uint64_t number = 0;
        if (note->kind == PMU_NOTE_TOTAL) {
            put_key(out, note->key);
            pmu_put_decimal(out, note->total);
            pmu_put_char(out, '\n');
            continue;
        }
        if (note->kind == PMU_NOTE_TEXT && pmu_parse_u64(pmu_span_of(note->text), &number))
            put_text_note(out, PMU_NOTE_NOT_A_TOTAL, note->key);
        put_text_note(out, note->key, note->text);
    }
    pmu_put(out, "# end\n");
}

const struct pmu_table_format pmu_tsv_format = {"tsv", NULL, put_header, put_row, put_notes};
const struct pmu_table_format pmu_csv_format = {"csv", NULL, put_header, put_row, NULL};
