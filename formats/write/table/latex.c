// A tabular that needs only the booktabs package. The notes are comments.
#include "formats/write/escape.h"
#include "formats/write/table/footer.h"
#include "formats/write/table/format.h"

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
    if (options->caption)
        pmu_put(out, "\\smallskip\n"); // LaTeX leaves no room under a caption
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

// Unseen digits after the shorter numbers of a column put the points in line.
static void put_number(struct pmu_buffer *out, const struct pmu_grid *grid, size_t column,
                       struct pmu_grid_cell cell)
{
    struct pmu_span text = pmu_grid_text(grid, cell);
    uint32_t longest = grid->columns.at[column].tail;
    if (pmu_span_take(&text, "-"))
        pmu_put(out, "$-$");
    pmu_put_span(out, text);
    if (cell.is_number && cell.tail < longest) {
        pmu_put(out, cell.tail ? "\\phantom{" : "\\phantom{.");
        pmu_put_repeated(out, '0', longest - PMU_MAX(cell.tail, 1));
        pmu_put_char(out, '}');
    }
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

static void put_comments(struct pmu_buffer *out, const char *prefix, struct pmu_list lines)
{
    pmu_each (line, &lines) {
        pmu_putf(out, "%% %s", prefix);
        pmu_put_for_terminal(out, pmu_span_of(*line));
        pmu_put_char(out, '\n');
    }
    pmu_list_deinit(&lines);
}

static void put_end(struct pmu_renderer *renderer, const struct pmu_table *table)
{
    bool is_verbose = renderer->options.is_verbose;
    pmu_put(renderer->out, "\\bottomrule\n\\end{tabular}\n");
    if (is_float(renderer))
        pmu_put(renderer->out, "\\end{table}\n");
    put_comments(renderer->out, "", pmu_footer_lines(&table->notes, is_verbose));
    put_comments(renderer->out, "Warning: ", pmu_warning_lines(&table->notes, is_verbose));
}

const struct pmu_table_format pmu_latex_format = {"latex", pmu_put_for_latex, put_header, put_row,
                                                  put_end};
