// A tabular that needs only the booktabs package. The notes are comments.
#include "formats/escape.h"
#include "formats/table/format.h"

static bool is_float(const struct pmu_renderer *renderer)
{
    return renderer->options.caption || renderer->options.label;
}

// A label is a name for \ref and cannot be escaped, so what LaTeX would act on becomes a hyphen.
static void put_label(struct pmu_buffer *out, const char *label)
{
    pmu_put(out, "\\label{");
    for (; *label; label++) {
        if (*label >= ' ' && *label < '{' && !strchr("\\#$%&^", *label))
            pmu_put_char(out, *label);
        else
            pmu_put_char(out, '-');
    }
    pmu_put(out, "}\n");
}

static void begin_float(struct pmu_buffer *out, const struct pmu_render_options *options)
{
    pmu_put(out, "\\begin{table}\n\\centering\n");
    if (options->caption) {
        pmu_put(out, "\\caption{");
        pmu_put_for_latex(out, pmu_span_of(options->caption));
        pmu_put(out, "}\n");
    }
    if (options->label)
        put_label(out, options->label);
}

static void put_header(struct pmu_renderer *renderer, const struct pmu_table *table)
{
    (void)table;
    struct pmu_buffer *out = renderer->out;
    const struct pmu_grid *grid = &renderer->grid;
    if (is_float(renderer))
        begin_float(out, &renderer->options);
    pmu_put(out, grid->columns.count ? "\\begin{tabular}{" : "\\begin{tabular}{l");
    pmu_each (column, &grid->columns)
        pmu_put_char(out, column->is_numeric ? 'r' : 'l');
    pmu_put(out, "}\n\\toprule\n");
    pmu_each (column, &grid->columns) {
        if (column != grid->columns.at)
            pmu_put(out, " & ");
        pmu_put_span(out, pmu_grid_text(grid, column->heading));
    }
    pmu_put(out, " \\\\\n\\midrule\n");
}

// What follows the whole part of a number.
static struct pmu_span tail_of(const struct pmu_grid *grid, struct pmu_grid_cell cell)
{
    return pmu_span_after(pmu_grid_text(grid, cell), cell.size - cell.tail);
}

// Nothing, or a point and digits.
static bool is_fraction(struct pmu_span tail)
{
    uint64_t digits = 0;
    return !tail.size || (pmu_span_take(&tail, ".") && pmu_parse_u64(tail, &digits));
}

// Every number of a column takes the room of its longest tail, which puts the points in line.
static void put_number(struct pmu_buffer *out, const struct pmu_grid *grid, size_t column,
                       struct pmu_grid_cell cell)
{
    struct pmu_span text = pmu_grid_text(grid, cell), tail = tail_of(grid, cell);
    struct pmu_span longest = tail_of(grid, grid->columns.at[column].longest_tail);
    if (pmu_span_take(&text, "-"))
        pmu_put(out, "$-$");
    if (tail.size == longest.size || text.size == 0) {
        pmu_put_span(out, text);
        return;
    }
    if (is_fraction(longest) && is_fraction(tail)) {
        pmu_putf(out, "%.*s\\phantom{%s", PMU_SPAN_ARGS(text), tail.size ? "" : ".");
        pmu_put_repeated(out, '0', longest.size - PMU_MAX(tail.size, 1));
        pmu_put_char(out, '}');
        return;
    }
    pmu_put_span(out, pmu_span_head(text, text.size - tail.size));
    if (tail.size)
        pmu_putf(out, "\\rlap{%.*s}", PMU_SPAN_ARGS(tail));
    pmu_putf(out, "\\phantom{%.*s}", PMU_SPAN_ARGS(longest));
}

static void put_row(struct pmu_renderer *renderer, const struct pmu_table *table, size_t row)
{
    (void)table;
    const struct pmu_grid *grid = &renderer->grid;
    const struct pmu_grid_cell *cells = pmu_grid_row(grid, row);
    for (size_t i = 0; i < grid->columns.count; i++) {
        if (i)
            pmu_put(renderer->out, " & ");
        if (grid->columns.at[i].is_numeric)
            put_number(renderer->out, grid, i, cells[i]);
        else
            pmu_put_span(renderer->out, pmu_grid_text(grid, cells[i]));
    }
    pmu_put(renderer->out, " \\\\\n");
}

static void put_end(struct pmu_renderer *renderer, const struct pmu_table *table)
{
    pmu_put(renderer->out, "\\bottomrule\n\\end{tabular}\n");
    if (is_float(renderer))
        pmu_put(renderer->out, "\\end{table}\n");
    pmu_each (note, &table->notes) {
        pmu_put(renderer->out, "% ");
        pmu_put_note(renderer->out, note, pmu_put_for_terminal);
        pmu_put_char(renderer->out, '\n');
    }
}

const struct pmu_table_format pmu_latex_format = {"latex", pmu_put_for_latex, put_header, put_row,
                                                  put_end};
