#include "formats/write/layout/profile.h"

#include "formats/write/table/shorten.h"
#include "libtrace/aggregate/cost_columns.h"
#include "libtrace/reports/annotate/instructions.h"
#include "libtrace/reports/profile/graph.h"

enum {
    INDENT = 2,
    MOST_INDENTED_DEPTH = 64,
    MOST_LOOP_BARS = 16,          // deeper instructions show their depth as a number
    MOST_EVENTS_WITH_SAMPLES = 2, // a listing with more shows their percentages alone
};

static bool is_measure(const struct pmu_column *column, const char *measure)
{
    struct pmu_span name = pmu_span_of(column->name);
    return pmu_span_take(&name, measure) && pmu_span_starts(name, "(");
}

// ---- Call trees ----

struct indentation {
    size_t step, deepest; // deeper nodes show their depth as a number
};

// It takes up to a fifth of a line, in smaller steps if the tree is deep.
static struct indentation choose_indentation(const struct pmu_table *tree, size_t depth,
                                             size_t width)
{
    size_t room = width / 5;
    for (size_t row = 0; room && row < tree->row_count; row++)
        if (pmu_table_row(tree, row)[depth].count * INDENT > room)
            return (struct indentation){1, room};
    return (struct indentation){INDENT, MOST_INDENTED_DEPTH};
}

static void put_indentation(struct pmu_buffer *text, struct indentation indentation, size_t depth)
{
    if (depth <= indentation.deepest) {
        pmu_put_repeated(text, ' ', indentation.step * depth);
        return;
    }
    PMU_AUTO_FREE char *number = pmu_format(" [%zu] ", depth);
    pmu_putf(text, "%*s", (int)(indentation.step * (indentation.deepest + 1)), number);
}

void pmu_lay_out_tree(const struct pmu_table *tree, size_t width, struct pmu_table *page)
{
    size_t depth = pmu_column_named(tree, PMU_DEPTH_COLUMN), name = 0;
    for (size_t i = 0; i < tree->columns.count; i++) {
        struct pmu_key key = pmu_key_named(tree->columns.at[i].name);
        if (tree->columns.at[i].role == PMU_COLUMN_KEY && pmu_key_is_of_code(&key))
            name = i;
    }
    PMU_AUTO_VEC(size_t) sources = {0};
    for (size_t i = 0; i < tree->columns.count; i++)
        if (i != depth && i != name)
            pmu_vec_push(&sources, i);
    pmu_each (source, &sources)
        pmu_table_add_column(page, tree->columns.at[*source]);
    pmu_table_add_column(page, tree->columns.at[name]);

    struct indentation indentation = choose_indentation(tree, depth, width);
    PMU_AUTO_BUFFER text = {0};
    for (size_t row = 0; row < tree->row_count; row++) {
        const struct pmu_cell *from = pmu_table_row(tree, row);
        struct pmu_cell *cells = pmu_table_add_row(page);
        pmu_each (source, &sources)
            *cells++ = pmu_copy_cell(page, from[*source]);
        put_indentation(&text, indentation, from[depth].count);
        pmu_put_cell(&text, from[name]);
        *cells = pmu_take_text_cell(page, &text);
    }
    pmu_table_copy_description(page, tree);
}

// ---- Annotated code ----

struct listing_layout {
    const struct pmu_table *listing;
    struct pmu_table *page;
    size_t width;
    PMU_VEC(size_t) figures; // the listing's columns that are copied
    size_t dso, sym, function, loop_depth, loop_mark, insn, srcline, source, inlined;
    size_t deepest_loop; // of the function at hand
    struct pmu_buffer text;
};

static void choose_figures(struct listing_layout *layout)
{
    const struct pmu_table *listing = layout->listing;
    size_t event_count = 0;
    pmu_each (column, &listing->columns)
        event_count += is_measure(column, "samples");
    for (size_t i = 0; i < layout->loop_depth; i++) {
        const struct pmu_column *column = &listing->columns.at[i];
        bool is_period = i && is_measure(column - 1, "samples");
        if (column->role != PMU_COLUMN_KEY && !(column->flags & PMU_COLUMN_HIDDEN) && !is_period &&
            (event_count <= MOST_EVENTS_WITH_SAMPLES || !is_measure(column, "samples")))
            pmu_vec_push(&layout->figures, i);
    }
    pmu_vec_push(&layout->figures, pmu_column_named(listing, "addr"));
    pmu_each (figure, &layout->figures)
        pmu_table_add_column(layout->page, listing->columns.at[*figure]);
    pmu_table_add_column(layout->page, (struct pmu_column){"insn"});
}

// Takes the text for the last cell, and the figures from `from` unless that is NULL.
static void add_line(struct listing_layout *layout, const struct pmu_cell *from)
{
    struct pmu_table *page = layout->page;
    struct pmu_cell *cells = pmu_table_add_row(page), blank = pmu_table_text(page, "");
    pmu_each (figure, &layout->figures) {
        const struct pmu_column *column = &layout->listing->columns.at[*figure];
        bool is_cost = is_measure(column, "pct") || is_measure(column, "samples");
        double value = 0;
        bool is_number = from && pmu_cell_number(from[*figure], &value);
        *cells++ = is_number && (value != 0 || !is_cost) ? from[*figure] : blank;
    }
    *cells = pmu_table_span(page, pmu_buffer_span(&layout->text));
    layout->text.count = 0;
}

static void add_heading(struct listing_layout *layout, const struct pmu_cell *cells)
{
    if (layout->page->row_count)
        add_line(layout, NULL);
    pmu_put_shortened(&layout->text, pmu_span_of(cells[layout->sym].text),
                      layout->width ? layout->width / 3 : SIZE_MAX);
    pmu_putf(&layout->text, " in %s", cells[layout->dso].text);
    pmu_put_char(&layout->text, ':');
    const char *separator = "";
    for (size_t i = 0; i < layout->listing->columns.count; i++) {
        const struct pmu_column *column = &layout->listing->columns.at[i];
        if (!is_measure(column, "sym_pct") || cells[i].kind != PMU_CELL_REAL)
            continue;
        const char *event = strchr(column->name, '(') + 1;
        pmu_put(&layout->text, separator);
        // A long line is cut at its end, which must not be within a number.
        if (layout->width && layout->text.count > layout->width / 4)
            add_line(layout, NULL);
        pmu_putf(&layout->text, " %.2f%% of %.*s", cells[i].real, (int)strlen(event) - 1, event);
        separator = ",";
    }
    add_line(layout, NULL);
}

// How many loops a line is in, and the lines around it.
struct nesting {
    uint64_t before, depth, after;
};

// A bar for each loop, which leans where a stretch of the loop starts or ends.
static void put_bars(struct listing_layout *layout, struct nesting nesting, char innermost)
{
    for (size_t level = 1; level <= PMU_MIN(layout->deepest_loop, MOST_LOOP_BARS); level++) {
        char bar = (char)(level == nesting.depth ? innermost : '|');
        if (level > nesting.depth)
            bar = ' ';
        else if (level > nesting.before)
            bar = '/';
        else if (level > nesting.after)
            bar = '\\';
        pmu_put_char(&layout->text, bar);
    }
    pmu_put(&layout->text, layout->deepest_loop ? " " : "");
    if (nesting.depth > MOST_LOOP_BARS)
        pmu_putf(&layout->text, "[%zu] ", (size_t)nesting.depth);
}

static bool has_mark(struct pmu_cell cell, const char *mark)
{
    return cell.kind == PMU_CELL_TEXT && strstr(cell.text, mark);
}

static void add_source_line(struct listing_layout *layout, const struct pmu_cell *cells,
                            struct nesting nesting)
{
    uint64_t depth = PMU_MIN(nesting.before, nesting.depth);
    put_bars(layout, (struct nesting){depth, depth, depth}, '|');
    pmu_put(&layout->text, cells[layout->srcline].text);
    if (cells[layout->source].kind == PMU_CELL_TEXT) {
        pmu_put(&layout->text, "  ");
        for (const char *c = cells[layout->source].text; *c; c++)
            pmu_put_char(&layout->text, (char)(*c == '\t' ? ' ' : *c));
    }
    // Last, as a C++ name can be longer than the line.
    if (cells[layout->inlined].kind == PMU_CELL_TEXT)
        pmu_putf(&layout->text, "  (inlined %s)", cells[layout->inlined].text);
    add_line(layout, NULL);
}

static void add_instruction(struct listing_layout *layout, const struct pmu_cell *cells,
                            struct nesting nesting)
{
    struct pmu_cell insn = cells[layout->insn];
    put_bars(layout, nesting, has_mark(cells[layout->loop_mark], PMU_LOOP_HEAD) ? '>' : '|');
    pmu_putf(&layout->text, "    %s", insn.kind == PMU_CELL_TEXT ? insn.text : "?");
    add_line(layout, cells);
}

// A row without an instruction has no depth of its own, and goes on with the bars above it.
static uint64_t depth_at(const struct listing_layout *layout, size_t row, uint64_t above)
{
    struct pmu_cell depth = pmu_table_row(layout->listing, row)[layout->loop_depth];
    return depth.kind == PMU_CELL_MISSING ? above : depth.count;
}

// Returns the first row of the next function.
static size_t add_function(struct listing_layout *layout, size_t first)
{
    const struct pmu_table *listing = layout->listing;
    uint64_t function = pmu_table_row(listing, first)[layout->function].count;
    size_t end = first;
    layout->deepest_loop = 0;
    for (; end < listing->row_count; end++) {
        const struct pmu_cell *cells = pmu_table_row(listing, end);
        if (cells[layout->function].count != function)
            break;
        layout->deepest_loop = PMU_MAX(layout->deepest_loop, cells[layout->loop_depth].count);
    }
    add_heading(layout, pmu_table_row(listing, first));
    struct pmu_cell line = {0};
    struct nesting nesting = {0};
    for (size_t row = first; row < end; row++) {
        const struct pmu_cell *cells = pmu_table_row(listing, row);
        nesting = (struct nesting){nesting.depth, depth_at(layout, row, nesting.depth)};
        if (row + 1 < end)
            nesting.after = depth_at(layout, row + 1, nesting.depth);
        if (cells[layout->srcline].kind == PMU_CELL_TEXT &&
            pmu_cell_compare(cells[layout->srcline], line) != 0)
            add_source_line(layout, cells, nesting);
        line = cells[layout->srcline];
        add_instruction(layout, cells, nesting);
    }
    return end;
}

void pmu_lay_out_listing(const struct pmu_table *listing, size_t width, struct pmu_table *page)
{
    struct listing_layout layout = {
        listing,
        page,
        width,
        .dso = pmu_column_named(listing, "dso"),
        .sym = pmu_column_named(listing, "sym"),
        .function = pmu_column_named(listing, "function"),
        .loop_depth = pmu_column_named(listing, "loop_depth"),
        .loop_mark = pmu_column_named(listing, "loop_mark"),
        .insn = pmu_column_named(listing, "insn"),
        .srcline = pmu_column_named(listing, "srcline"),
        .source = pmu_column_named(listing, "source"),
        .inlined = pmu_column_named(listing, "inline"),
    };
    choose_figures(&layout);
    for (size_t row = 0; row < listing->row_count;)
        row = add_function(&layout, row);
    pmu_table_copy_description(page, listing);
    pmu_vec_deinit(&layout.figures);
    pmu_buffer_deinit(&layout.text);
}
