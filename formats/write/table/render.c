#include "formats/write/table/format.h"
#include "libtrace/aggregate/run_notes.h"
#include "libtrace/aggregate/slices.h"

static const struct pmu_table_format *const formats[] = {
    &pmu_text_format, &pmu_tsv_format,      &pmu_csv_format,
    &pmu_json_format, &pmu_markdown_format, &pmu_latex_format,
};

static const struct pmu_table_format *format_named(const char *name)
{
    for (size_t i = 0; i < PMU_COUNT_OF(formats); i++)
        if (strcmp(formats[i]->name, name) == 0)
            return formats[i];
    return NULL;
}

bool pmu_is_table_format(const char *format)
{
    return format_named(format);
}

bool pmu_format_is_for_people(const char *format)
{
    const struct pmu_table_format *found = format_named(format);
    return found && found->put_text;
}

struct pmu_renderer *pmu_renderer_create(const char *format,
                                         const struct pmu_render_options *options,
                                         struct pmu_output *output)
{
    struct pmu_renderer *renderer = PMU_NEW(struct pmu_renderer);
    renderer->format = format_named(format);
    renderer->options = *options;
    renderer->output = output;
    renderer->out = &output->pending;
    if (renderer->format != &pmu_text_format)
        renderer->options.width = 0;
    return renderer;
}

void pmu_renderer_destroy(struct pmu_renderer *renderer)
{
    if (!renderer)
        return;
    pmu_vec_deinit(&renderer->shown);
    pmu_grid_deinit(&renderer->grid);
    free(renderer);
}

struct pmu_error *pmu_render_rows(struct pmu_renderer *renderer, const struct pmu_table *table)
{
    const struct pmu_table_format *format = renderer->format;
    for (uint32_t column = 0; !renderer->has_begun && column < table->columns.count; column++)
        if (!(table->columns.at[column].flags & PMU_COLUMN_HIDDEN))
            pmu_vec_push(&renderer->shown, column);
    if (format->put_text)
        pmu_grid_fill(&renderer->grid, table, &renderer->shown, format->put_text);
    if (renderer->options.width)
        pmu_grid_fit(&renderer->grid, renderer->options.width);
    if (!renderer->has_begun)
        format->header(renderer, table);
    renderer->has_begun = true;
    for (size_t row = 0; row < table->row_count; row++) {
        format->row(renderer, table, row);
        renderer->rows_written++;
        PMU_TRY(pmu_output_drain(renderer->output));
    }
    return NULL;
}

static bool is_for_tools(const char *key)
{
    static const char *const keys[] = {"events",     "cpuid",  "threads_per_core", "system_wide",
                                       "timed_runs", "counts", "elapsed_ns"};
    for (size_t i = 0; i < PMU_COUNT_OF(keys); i++)
        if (strcmp(key, keys[i]) == 0)
            return true;
    return pmu_is_run_note(key) || pmu_is_whole_run_note(key) ||
           pmu_span_starts(pmu_span_of(key), "unit(") ||
           pmu_span_starts(pmu_span_of(key), "namesake(") ||
           pmu_span_starts(pmu_span_of(key), "total_samples(");
}

struct pmu_notes pmu_notes_for_people(const struct pmu_notes *notes)
{
    struct pmu_notes picked = {0};
    pmu_each (note, notes)
        if (!is_for_tools(note->key))
            pmu_notes_merge(&picked, &(struct pmu_notes){.at = note, .count = 1});
    const struct pmu_note *runs = pmu_notes_find(notes, "runs");
    const struct pmu_note *timed = pmu_notes_find(notes, "timed_runs");
    const struct pmu_note *elapsed = pmu_notes_find(notes, "elapsed_ns");
    if (runs && timed && elapsed && runs->total == timed->total)
        pmu_notes_set(&picked, runs->total > 1 ? "total_elapsed" : "elapsed", "%.4g s",
                      (double)elapsed->total * 1e-9);
    return picked;
}

struct pmu_error *pmu_render_end(struct pmu_renderer *renderer, const struct pmu_table *table)
{
    if (renderer->format->end)
        renderer->format->end(renderer, table);
    return pmu_output_drain(renderer->output);
}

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

void pmu_put_note(struct pmu_buffer *out, const struct pmu_note *note, pmu_text_writer *put_text)
{
    put_text(out, pmu_span_of(note->key));
    pmu_put(out, ": ");
    if (note->kind == PMU_NOTE_TOTAL)
        pmu_put_grouped(out, note->total);
    else
        put_text(out, pmu_span_of(note->text));
}
