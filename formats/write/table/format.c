#include "formats/write/table/format.h"

void pmu_put_delimited_header(struct pmu_renderer *renderer, const struct pmu_table *table,
                              char separator, pmu_text_writer *put_text)
{
    pmu_each (column, &renderer->shown) {
        if (column != renderer->shown.at)
            pmu_put_char(renderer->out, separator);
        put_text(renderer->out, pmu_span_of(table->columns.at[*column].name));
    }
    pmu_put_char(renderer->out, '\n');
}

void pmu_put_delimited_row(struct pmu_renderer *renderer, const struct pmu_cell *cells,
                           char separator, pmu_text_writer *put_text)
{
    pmu_each (column, &renderer->shown) {
        if (column != renderer->shown.at)
            pmu_put_char(renderer->out, separator);
        if (cells[*column].kind == PMU_CELL_TEXT)
            put_text(renderer->out, pmu_span_of(cells[*column].text));
        else
            pmu_put_cell(renderer->out, cells[*column]);
    }
    pmu_put_char(renderer->out, '\n');
}

void pmu_put_title(struct pmu_buffer *out, const struct pmu_table *table, pmu_text_writer *put_text,
                   pmu_text_writer *put_code)
{
    pmu_each (phrase, &table->title)
        (phrase->is_code ? put_code : put_text)(out, pmu_span_of(phrase->text));
}

void pmu_put_note(struct pmu_buffer *out, const struct pmu_note *note, pmu_text_writer *put_text)
{
    put_text(out, pmu_span_of(note->key));
    pmu_put(out, ": ");
    if (note->kind == PMU_NOTE_TOTAL)
        pmu_put_grouped(out, note->total);
    else
        put_text(out, pmu_span_of(note->text));
}
