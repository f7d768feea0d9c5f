#include "formats/write/escape.h"
#include "formats/write/table/fit.h"
#include "formats/write/table/format.h"

enum {
    USUAL_WIDTH = 100, // which text in a file or a pipe, and Markdown, keep spare columns for
};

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
    return found && found->face;
}

static struct pmu_fit fit_of(const struct pmu_table_format *format,
                             const struct pmu_render_options *options)
{
    size_t points = options->is_narrow ? PMU_PAGE_COLUMN_WIDTH : PMU_PAGE_WIDTH;
    if (format == &pmu_latex_format)
        return (struct pmu_fit){points * PMU_LATEX_UNITS, .may_shorten = true};
    if (format == &pmu_text_format && options->width)
        return (struct pmu_fit){options->width, .may_shorten = true};
    return (struct pmu_fit){USUAL_WIDTH};
}

size_t pmu_letters_in_line(const char *format, const struct pmu_render_options *options)
{
    const struct pmu_table_format *found = format_named(format);
    struct pmu_fit fit = fit_of(found, options);
    return fit.may_shorten ? fit.room / found->face->measure(pmu_span_of("n"), true) : 0;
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
    renderer->grid.face = renderer->format->face;
    return renderer;
}

void pmu_renderer_destroy(struct pmu_renderer *renderer)
{
    if (!renderer)
        return;
    pmu_buffer_deinit(&renderer->title);
    pmu_vec_deinit(&renderer->shown);
    pmu_grid_deinit(&renderer->grid);
    free(renderer);
}

static void take_rows(struct pmu_renderer *renderer, const struct pmu_table *table,
                      struct pmu_fit fit)
{
    for (uint32_t column = 0; !renderer->has_begun && column < table->columns.count; column++)
        if (!(table->columns.at[column].flags & PMU_COLUMN_HIDDEN))
            pmu_vec_push(&renderer->shown, column);
    if (!renderer->format->face)
        return;
    for (size_t i = 0; !renderer->has_begun && i < table->title.count; i++)
        pmu_put(&renderer->title, table->title.at[i].text);
    fit.keeps_columns = renderer->has_begun;
    pmu_grid_fill(&renderer->grid, table, &renderer->shown);
    pmu_grid_fit(&renderer->grid, fit);
    if (!renderer->has_begun)
        renderer->width = PMU_MIN(pmu_grid_width(&renderer->grid), fit.room);
}

static struct pmu_error *put_rows(struct pmu_renderer *renderer, const struct pmu_table *table,
                                  bool has_header)
{
    const struct pmu_table_format *format = renderer->format;
    if (has_header)
        format->header(renderer, table);
    renderer->has_begun = true;
    for (size_t row = 0; row < table->row_count; row++) {
        if (!format->face)
            format->row(renderer, table, row);
        for (bool is_first = true;
             format->face && pmu_grid_take_line(&renderer->grid, row, is_first); is_first = false)
            format->row(renderer, table, row);
        renderer->rows_written++;
        PMU_TRY(pmu_output_drain(renderer->output));
    }
    return NULL;
}

struct pmu_error *pmu_render_rows(struct pmu_renderer *renderer, const struct pmu_table *table)
{
    take_rows(renderer, table, fit_of(renderer->format, &renderer->options));
    return put_rows(renderer, table, !renderer->has_begun);
}

static struct pmu_error *put_bands(struct pmu_renderer *renderer, const struct pmu_table *table)
{
    struct pmu_fit fit = fit_of(renderer->format, &renderer->options);
    fit.may_split = fit.may_shorten;
    take_rows(renderer, table, fit);
    if (!fit.may_split || pmu_grid_width(&renderer->grid) <= fit.room)
        return put_rows(renderer, table, true);
    PMU_AUTO(pmu_free_at) pmu_grid_columns all = renderer->grid.columns;
    renderer->grid.columns = (pmu_grid_columns){0};
    for (size_t next = 0; next < all.count;) {
        next = pmu_grid_pick_band(&renderer->grid, &all, next);
        PMU_TRY(put_rows(renderer, table, true));
    }
    return NULL;
}

struct pmu_error *pmu_render_table(const char *format, const struct pmu_render_options *options,
                                   struct pmu_output *output, const struct pmu_table *table)
{
    struct pmu_renderer *renderer = pmu_renderer_create(format, options, output);
    struct pmu_error *error = put_bands(renderer, table);
    if (!error)
        error = pmu_render_end(renderer, table);
    pmu_renderer_destroy(renderer);
    return error;
}

struct pmu_error *pmu_render_end(struct pmu_renderer *renderer, const struct pmu_table *table)
{
    if (renderer->format->end)
        renderer->format->end(renderer, table);
    return pmu_output_drain(renderer->output);
}
