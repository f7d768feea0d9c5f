// A pipe table that is aligned in its source too, with the notes in a line below it.
#include "formats/write/escape.h"
#include "formats/write/table/format.h"

static void put_cell(struct pmu_renderer *renderer, size_t column, struct pmu_grid_cell cell)
{
    pmu_put(renderer->out, "| ");
    pmu_put_grid_cell(renderer->out, &renderer->grid, column, cell);
    pmu_put_char(renderer->out, ' ');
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
    for (size_t i = 0; i < grid->columns.count; i++)
        put_cell(renderer, i, grid->columns.at[i].heading);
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
    (void)table;
    for (size_t i = 0; i < renderer->shown.count; i++)
        put_cell(renderer, i, pmu_grid_row(&renderer->grid, row)[i]);
    pmu_put(renderer->out, "|\n");
}

static void put_notes(struct pmu_renderer *renderer, const struct pmu_table *table)
{
    PMU_AUTO(pmu_notes_deinit) struct pmu_notes notes = pmu_notes_for_people(&table->notes);
    pmu_each (note, &notes) {
        pmu_put(renderer->out, note == notes.at ? "\n" : "; ");
        pmu_put_note(renderer->out, note, pmu_put_for_markdown);
    }
    if (notes.count)
        pmu_put_char(renderer->out, '\n');
}

const struct pmu_table_format pmu_markdown_format = {"md", pmu_put_for_markdown, put_header,
                                                     put_row, put_notes};
