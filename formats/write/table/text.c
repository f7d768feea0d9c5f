// Aligned text.
#include "formats/write/escape.h"
#include "formats/write/table/footer.h"
#include "formats/write/table/format.h"

#define BOLD "\033[1m"
#define FAINT "\033[2m"
#define RED "\033[31m"
#define GREEN "\033[32m"
#define PLAIN "\033[0m"

// The shares that perf report colours.
static const double hot_share = 5, warm_share = 0.5;

static void put_style(struct pmu_renderer *renderer, const char *style)
{
    if (renderer->options.colour)
        pmu_put(renderer->out, style);
}

// Drops the padding after the last cell of the line that began at `start`.
static void trim_line(struct pmu_buffer *out, size_t start)
{
    while (out->count > start && out->at[out->count - 1] == ' ')
        out->count--;
}

static void put_header(struct pmu_renderer *renderer, const struct pmu_table *table)
{
    (void)table;
    struct pmu_buffer *out = renderer->out;
    const struct pmu_grid *grid = &renderer->grid;
    if (renderer->options.caption) {
        pmu_put_for_terminal(out, pmu_span_of(renderer->options.caption));
        pmu_put(out, "\n\n");
    }
    put_style(renderer, BOLD);
    size_t start = out->count;
    for (size_t i = 0; i < grid->columns.count; i++) {
        pmu_put_grid_cell(out, grid, i, grid->columns.at[i].heading);
        pmu_put_repeated(out, ' ', PMU_GRID_GAP);
    }
    trim_line(out, start);
    put_style(renderer, PLAIN);
    pmu_put_char(out, '\n');
}

static const char *style_of(const struct pmu_column *column, struct pmu_cell cell)
{
    double share = 0;
    if (cell.kind == PMU_CELL_MISSING)
        return FAINT;
    if (!(column->flags & PMU_COLUMN_SHARE) || !pmu_cell_number(cell, &share))
        return NULL;
    return share >= hot_share ? RED : share >= warm_share ? GREEN : NULL;
}

static void put_row(struct pmu_renderer *renderer, const struct pmu_table *table, size_t row)
{
    struct pmu_buffer *out = renderer->out;
    const struct pmu_grid_cell *cells = pmu_grid_row(&renderer->grid, row);
    size_t start = out->count;
    for (size_t i = 0; i < renderer->shown.count; i++) {
        uint32_t column = renderer->shown.at[i];
        const char *style = NULL;
        if (renderer->options.colour)
            style = style_of(&table->columns.at[column], pmu_table_row(table, row)[column]);
        if (style)
            pmu_put(out, style);
        pmu_put_grid_cell(out, &renderer->grid, i, cells[i]);
        if (style)
            pmu_put(out, PLAIN);
        pmu_put_repeated(out, ' ', PMU_GRID_GAP);
    }
    trim_line(out, start);
    pmu_put_char(out, '\n');
}

void pmu_put_text_notes(struct pmu_buffer *out, const struct pmu_notes *notes,
                        const struct pmu_render_options *options)
{
    PMU_AUTO(pmu_list_deinit) struct pmu_list lines = pmu_footer_lines(notes, options->is_verbose);
    pmu_each (line, &lines) {
        pmu_put(out, line == lines.at ? "\n" : "");
        pmu_put(out, options->colour ? FAINT : "");
        pmu_put_for_terminal(out, pmu_span_of(*line));
        pmu_put(out, options->colour ? PLAIN "\n" : "\n");
    }
}

static void put_notes(struct pmu_renderer *renderer, const struct pmu_table *table)
{
    pmu_put_text_notes(renderer->out, &table->notes, &renderer->options);
}

const struct pmu_table_format pmu_text_format = {"text", pmu_put_for_terminal, put_header, put_row,
                                                 put_notes};
