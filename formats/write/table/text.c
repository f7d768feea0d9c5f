// Aligned text.
#include "formats/write/escape.h"
#include "formats/write/table/footer.h"
#include "formats/write/table/format.h"

#define BOLD "\033[1m"
#define FAINT "\033[2m"
#define RED "\033[31m"
#define GREEN "\033[32m"
#define PLAIN "\033[0m"

enum {
    GAP = 2 // blanks between columns
};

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

void pmu_put_paragraph(struct pmu_buffer *out, struct pmu_span text,
                       const struct pmu_render_options *options)
{
    PMU_AUTO_BUFFER escaped = {0};
    pmu_put_for_terminal(&escaped, text);
    struct pmu_room room = {options->width ? options->width : SIZE_MAX, pmu_measure_columns};
    for (text = pmu_buffer_span(&escaped); text.size;) {
        pmu_put_span(out, pmu_take_wrapped(&text, room));
        pmu_put(out, text.size ? "\n" : "");
    }
}

static void put_title(struct pmu_renderer *renderer)
{
    struct pmu_buffer *out = renderer->out;
    const char *caption = renderer->options.caption;
    struct pmu_span title = pmu_buffer_span(&renderer->title);
    pmu_put_paragraph(out, pmu_span_of(caption ? caption : ""), &renderer->options);
    pmu_put(out, caption && title.size ? "\n" : "");
    pmu_put_paragraph(out, title, &renderer->options);
    pmu_put(out, caption || title.size ? "\n\n" : "");
}

// "--- cycles ---", across the columns of a group. Returns how many those are.
static size_t put_group(struct pmu_buffer *out, const struct pmu_grid *grid,
                        const struct pmu_grid_column *first)
{
    struct pmu_grid_cell heading = first->heading[PMU_GROUP_LINE];
    size_t span = pmu_grid_span(grid, first), blanks = (span - 1) * GAP;
    for (size_t i = 0; i < span; i++)
        blanks += first[i].width;
    blanks -= heading.width;
    size_t before = blanks / 2, after = blanks - before;
    bool has_rules = span > 1;
    if (!has_rules && !first->rest)
        before = blanks, after = 0;
    pmu_put_repeated(out, has_rules ? '-' : ' ', before - has_rules);
    pmu_put(out, has_rules ? " " : "");
    pmu_put_span(out, pmu_grid_text(grid, heading));
    pmu_put(out, has_rules ? " " : "");
    pmu_put_repeated(out, has_rules ? '-' : ' ', after - has_rules);
    return span;
}

static void put_header(struct pmu_renderer *renderer, const struct pmu_table *table)
{
    (void)table;
    struct pmu_buffer *out = renderer->out;
    const struct pmu_grid *grid = &renderer->grid;
    if (renderer->has_begun)
        pmu_put_char(out, '\n');
    else
        put_title(renderer);
    for (unsigned top = pmu_grid_top_line(grid), line = top; line < PMU_HEADING_LINES; line++) {
        put_style(renderer, BOLD);
        size_t start = out->count;
        for (size_t i = 0; i < grid->columns.count; pmu_put_repeated(out, ' ', GAP)) {
            if (line == top && grid->columns.at[i].heading[PMU_GROUP_LINE].size)
                i += put_group(out, grid, &grid->columns.at[i]);
            else
                pmu_put_grid_heading(out, grid, &grid->columns.at[i++], line);
        }
        trim_line(out, start);
        put_style(renderer, PLAIN);
        pmu_put_char(out, '\n');
    }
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
    const struct pmu_grid *grid = &renderer->grid;
    size_t start = out->count;
    for (size_t i = 0; i < grid->columns.count; i++) {
        uint32_t column = grid->columns.at[i].source;
        const char *style = NULL;
        if (renderer->options.colour)
            style = style_of(&table->columns.at[column], pmu_table_row(table, row)[column]);
        if (style)
            pmu_put(out, style);
        pmu_put_grid_cell(out, grid, &grid->columns.at[i], grid->line.at[i]);
        if (style)
            pmu_put(out, PLAIN);
        pmu_put_repeated(out, ' ', GAP);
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
        pmu_put_paragraph(out, pmu_span_of(*line), options);
        pmu_put(out, options->colour ? PLAIN "\n" : "\n");
    }
}

static void put_notes(struct pmu_renderer *renderer, const struct pmu_table *table)
{
    if (table->legend) {
        pmu_put_char(renderer->out, '\n');
        pmu_put_paragraph(renderer->out, pmu_span_of(table->legend), &renderer->options);
        pmu_put_char(renderer->out, '\n');
    }
    pmu_put_text_notes(renderer->out, &table->notes, &renderer->options);
}

static const struct pmu_typeface face = {pmu_put_for_terminal, pmu_measure_columns, GAP};

const struct pmu_table_format pmu_text_format = {"text", &face, put_header, put_row, put_notes};
