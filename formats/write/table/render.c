#include "formats/write/table/format.h"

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

struct pmu_error *pmu_render_end(struct pmu_renderer *renderer, const struct pmu_table *table)
{
    if (renderer->format->end)
        renderer->format->end(renderer, table);
    return pmu_output_drain(renderer->output);
}
