// A tabular that needs only the booktabs package. With its title and notes it is one box, as they
// are stacked in an outer tabular.
#include "formats/write/escape.h"
#include "formats/write/table/footer.h"
#include "formats/write/table/format.h"
#include "formats/write/table/latex_float.h"

enum {
    PADDING = 5, // points on each side of a column
    GAP = 2 * PADDING * PMU_LATEX_UNITS,
    NARROWEST_NOTE = 160,       // points
    LONGEST_CODE_IN_TITLE = 30, // letters, which fit that
    // Widths are those at 10 pt, which leaves room for wider fonts. \small is about this much.
    SMALL_PERCENT = 90,
};

static bool has_caption(const struct pmu_renderer *renderer)
{
    return renderer->options.caption || renderer->options.raw_caption;
}

// NULL if it is none. In a page of two columns, the starred one spans both.
static const char *float_of(const struct pmu_renderer *renderer)
{
    if (!pmu_latex_is_float(&renderer->options))
        return NULL;
    return renderer->width > (size_t)PMU_PAGE_COLUMN_WIDTH * PMU_LATEX_UNITS ? "table*" : "table";
}

static void put_code(struct pmu_buffer *out, struct pmu_span text)
{
    pmu_put(out, text.size ? "\\texttt{" : "");
    pmu_put_for_latex_code(out, text);
    pmu_put(out, text.size ? "}" : "");
}

static void put_title(struct pmu_buffer *out, const struct pmu_table *table)
{
    pmu_each (phrase, &table->title) {
        PMU_AUTO_BUFFER code = {0}; // a line is not broken within it
        if (phrase->is_code)
            pmu_put_shortened(&code, pmu_span_of(phrase->text), LONGEST_CODE_IN_TITLE);
        else
            pmu_put_for_latex(out, pmu_span_of(phrase->text));
        put_code(out, pmu_buffer_span(&code));
    }
}

// About how wide the table comes out.
static size_t points_of(const struct pmu_renderer *renderer)
{
    return renderer->width * SMALL_PERCENT / 100 / PMU_LATEX_UNITS;
}

static void begin_paragraph(struct pmu_renderer *renderer)
{
    size_t points = points_of(renderer);
    pmu_putf(renderer->out, "\\parbox{%zupt}{\\raggedright", PMU_MAX(points, NARROWEST_NOTE));
}

static void begin_box(struct pmu_renderer *renderer, const struct pmu_table *table)
{
    struct pmu_buffer *out = renderer->out;
    if (float_of(renderer))
        pmu_putf(out, "\\begin{%s}\n\\centering\n", float_of(renderer));
    pmu_put_latex_caption(out, &renderer->options);
    if (has_caption(renderer))
        pmu_put(out, "\\smallskip\n"); // LaTeX leaves no room under a caption
    // In LaTeX's default encoding, \_ is a short rule and not the character.
    pmu_putf(out, "{\\small\\setlength\\tabcolsep{%dpt}\\def\\_{\\texttt{\\char95}}%%\n", PADDING);
    pmu_putf(out, "\\begin{tabular}{@{}%c@{}}\n", points_of(renderer) < NARROWEST_NOTE ? 'c' : 'l');
    if (table->title.count && !has_caption(renderer)) {
        begin_paragraph(renderer);
        pmu_put_char(out, ' ');
        put_title(out, table);
        pmu_put(out, "} \\\\ \\addlinespace\n");
    }
}

// The rest of a figure, such as its interval, has a column of its own.
static size_t columns_in(const struct pmu_grid_column *first, size_t span)
{
    size_t count = span;
    for (size_t i = 0; i < span; i++)
        count += first[i].rest > 0;
    return count;
}

static void put_heading_line(struct pmu_buffer *out, const struct pmu_grid *grid,
                             enum pmu_heading_line line)
{
    PMU_AUTO_BUFFER rules = {0};
    bool is_top = line == pmu_grid_top_line(grid);
    for (size_t i = 0, position = 1, span; i < grid->columns.count; i += span) {
        const struct pmu_grid_column *column = &grid->columns.at[i];
        bool is_group = is_top && column->heading[PMU_GROUP_LINE].size;
        struct pmu_span text =
            pmu_grid_text(grid, column->heading[is_group ? PMU_GROUP_LINE : line]);
        span = is_group ? pmu_grid_span(grid, column) : 1;
        size_t count = columns_in(column, span);
        bool is_first = !i, is_last = i + span == grid->columns.count;
        pmu_put(out, is_first ? "" : " & ");
        if (count > 1)
            pmu_putf(out, "\\multicolumn{%zu}{%sc%s}{", count, is_first ? "@{}" : "",
                     is_last ? "@{}" : "");
        pmu_put_for_latex(out, text);
        pmu_put(out, count > 1 ? "}" : "");
        if (is_group)
            pmu_putf(&rules, "\\cmidrule(%s%s){%zu-%zu}", is_first ? "" : "l", is_last ? "" : "r",
                     position, position + count - 1);
        position += count;
    }
    pmu_putf(out, " \\\\%s\n", pmu_buffer_text(&rules));
}

static void put_header(struct pmu_renderer *renderer, const struct pmu_table *table)
{
    struct pmu_buffer *out = renderer->out;
    const struct pmu_grid *grid = &renderer->grid;
    if (renderer->has_begun)
        pmu_put(out, "\\bottomrule\n\\end{tabular} \\\\ \\addlinespace\n");
    else
        begin_box(renderer, table);
    pmu_put(out, grid->columns.count ? "\\begin{tabular}{@{}" : "\\begin{tabular}{@{}l");
    pmu_each (column, &grid->columns)
        pmu_put(out, column->rest ? "r@{}l" : column->is_numeric ? "r" : "l");
    pmu_put(out, "@{}}\n\\toprule\n");
    for (unsigned line = pmu_grid_top_line(grid); line < PMU_HEADING_LINES; line++)
        put_heading_line(out, grid, line);
    pmu_put(out, "\\midrule\n");
}

// Leading blanks stay, and in a figure a hyphen is a minus.
static void put_text(struct pmu_buffer *out, struct pmu_span text, bool is_figure)
{
    while (pmu_span_take(&text, " "))
        pmu_put_char(out, '~');
    for (struct pmu_span before; is_figure && pmu_span_contains(text, "-");) {
        pmu_span_cut(text, '-', &before, &text);
        pmu_put_for_latex(out, before);
        pmu_put(out, "$-$");
    }
    pmu_put_for_latex(out, text);
}

// Unseen digits after the shorter numbers of a column put the points in line.
static void put_figure(struct pmu_buffer *out, const struct pmu_grid *grid,
                       const struct pmu_grid_column *column, struct pmu_grid_cell cell)
{
    struct pmu_span text = pmu_grid_text(grid, cell);
    size_t size = cell.whole ? cell.whole + cell.fraction : cell.size;
    put_text(out, pmu_span_head(text, size), cell.whole);
    if (cell.whole && cell.fraction < column->longest_fraction) {
        pmu_put(out, cell.fraction ? "\\phantom{" : "\\phantom{.");
        pmu_put_repeated(out, '0', column->longest_fraction - PMU_MAX(cell.fraction, 1));
        pmu_put_char(out, '}');
    }
    pmu_put(out, column->rest ? " &" : "");
    put_text(out, pmu_span_after(text, size), true);
}

static void put_row(struct pmu_renderer *renderer, const struct pmu_table *table, size_t row)
{
    struct pmu_buffer *out = renderer->out;
    const struct pmu_grid *grid = &renderer->grid;
    if (row && row == table->row_count - table->summary_rows)
        pmu_put(out, "\\midrule\n");
    for (size_t i = 0; i < grid->columns.count; i++) {
        const struct pmu_grid_column *column = &grid->columns.at[i];
        struct pmu_span text = pmu_grid_text(grid, grid->line.at[i]);
        pmu_put(out, i ? " & " : "");
        if (column->is_numeric)
            put_figure(out, grid, column, grid->line.at[i]);
        else if (pmu_grid_is_code(column))
            put_code(out, text);
        else
            put_text(out, text, false);
    }
    pmu_put(out, " \\\\\n");
}

static void put_sentence(struct pmu_buffer *notes, const char *text)
{
    pmu_put_char(notes, '\n');
    pmu_put_for_latex(notes, pmu_span_of(text));
    pmu_put(notes, pmu_span_ends(pmu_span_of(text), ".") ? "" : ".");
}

// What was not measured and how the input was read concern a paper's author, not its readers.
static struct pmu_list lines_for_readers(const struct pmu_notes *all, bool is_verbose)
{
    PMU_AUTO(pmu_notes_deinit) struct pmu_notes notes = {0};
    pmu_each (note, all)
        if (is_verbose || !pmu_is_among(pmu_span_of(note->key),
                                        "more_metrics not_supported not_counted missing table_*"))
            pmu_notes_merge(&notes, &(struct pmu_notes){.at = note, .count = 1});
    return pmu_footer_lines(&notes, is_verbose);
}

// Under a caption of the author's, the title is the first of the notes.
static void put_notes(struct pmu_renderer *renderer, const struct pmu_table *table)
{
    PMU_AUTO_BUFFER notes = {0};
    if (table->title.count && has_caption(renderer)) {
        pmu_put_char(&notes, '\n');
        put_title(&notes, table);
        pmu_put_char(&notes, '.');
    }
    if (table->legend)
        put_sentence(&notes, table->legend);
    PMU_AUTO(pmu_list_deinit)
    struct pmu_list lines = lines_for_readers(&table->notes, renderer->options.is_verbose);
    pmu_each (line, &lines)
        put_sentence(&notes, *line);
    if (!notes.count)
        return;
    pmu_put(renderer->out, " \\\\ \\addlinespace\n");
    begin_paragraph(renderer);
    pmu_putf(renderer->out, "\\footnotesize%s}", pmu_buffer_text(&notes));
}

static void put_end(struct pmu_renderer *renderer, const struct pmu_table *table)
{
    struct pmu_buffer *out = renderer->out;
    pmu_put(out, "\\bottomrule\n\\end{tabular}");
    put_notes(renderer, table);
    pmu_put(out, "\n\\end{tabular}}\n");
    if (float_of(renderer))
        pmu_putf(out, "\\end{%s}\n", float_of(renderer));
    pmu_put_latex_comments(out, &table->notes, renderer->options.is_verbose, false);
}

// The grid has text as a terminal gets it, so that it can be shortened before it is escaped.
static const struct pmu_typeface face = {pmu_put_for_terminal, pmu_latex_width, GAP};

const struct pmu_table_format pmu_latex_format = {"latex", &face, put_header, put_row, put_end};
