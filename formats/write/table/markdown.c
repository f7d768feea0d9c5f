// A pipe table that is aligned in its source too, with the notes below it.
#include "formats/write/escape.h"
#include "formats/write/table/footer.h"
#include "formats/write/table/format.h"

// Headings have one line and cannot span columns, so a group's goes before that of its first.
static void join_headings(struct pmu_grid *grid)
{
    for (size_t i = 0; i < grid->columns.count; i += pmu_grid_span(grid, &grid->columns.at[i])) {
        struct pmu_grid_column *first = &grid->columns.at[i];
        struct pmu_span group = pmu_grid_text(grid, first->heading[PMU_GROUP_LINE]);
        struct pmu_span own = pmu_grid_text(grid, first->heading[PMU_LOWER_LINE]);
        if (!group.size)
            continue;
        PMU_AUTO_FREE char *both =
            pmu_format("%.*s: %.*s", PMU_SPAN_ARGS(group), PMU_SPAN_ARGS(own));
        first->heading[PMU_LOWER_LINE] = pmu_grid_add(grid, pmu_span_of(both), false);
        first->width = PMU_MAX(first->width, first->heading[PMU_LOWER_LINE].width);
    }
}

static void put_header(struct pmu_renderer *renderer, const struct pmu_table *table)
{
    (void)table;
    struct pmu_buffer *out = renderer->out;
    const struct pmu_grid *grid = &renderer->grid;
    if (renderer->options.caption) {
        pmu_put_for_markdown(out, pmu_span_of(renderer->options.caption));
        pmu_put(out, "\n\n");
    }
    pmu_put_for_markdown(out, pmu_buffer_span(&renderer->title));
    pmu_put(out, renderer->title.count ? "\n\n" : "");
    join_headings(&renderer->grid);
    pmu_each (column, &grid->columns) {
        pmu_put(out, "| ");
        pmu_put_grid_heading(out, grid, column, PMU_LOWER_LINE);
        pmu_put_char(out, ' ');
    }
    pmu_put(out, "|\n");
    pmu_each (column, &grid->columns) {
        pmu_put(out, column->is_numeric ? "|-" : "|:");
        pmu_put_repeated(out, '-', column->width);
        pmu_put(out, column->is_numeric ? ":" : "-");
    }
    pmu_put(out, "|\n");
}

static void put_row(struct pmu_renderer *renderer, const struct pmu_table *table, size_t row)
{
    (void)table, (void)row;
    const struct pmu_grid *grid = &renderer->grid;
    for (size_t i = 0; i < grid->columns.count; i++) {
        pmu_put(renderer->out, "| ");
        pmu_put_grid_cell(renderer->out, grid, &grid->columns.at[i], grid->line.at[i]);
        pmu_put_char(renderer->out, ' ');
    }
    pmu_put(renderer->out, "|\n");
}

static void put_paragraph(struct pmu_buffer *out, const char *text)
{
    pmu_put_char(out, '\n');
    pmu_put_for_markdown(out, pmu_span_of(text));
    pmu_put_char(out, '\n');
}

static void put_notes(struct pmu_renderer *renderer, const struct pmu_table *table)
{
    bool is_verbose = renderer->options.is_verbose;
    PMU_AUTO(pmu_list_deinit) struct pmu_list lines = pmu_footer_lines(&table->notes, is_verbose);
    pmu_add_warning_lines(&lines, &table->notes, is_verbose);
    if (table->legend)
        put_paragraph(renderer->out, table->legend);
    pmu_each (line, &lines)
        put_paragraph(renderer->out, *line);
}

static const struct pmu_typeface face = {pmu_put_for_markdown, pmu_measure_columns, 2};

const struct pmu_table_format pmu_markdown_format = {"md", &face, put_header, put_row, put_notes};
