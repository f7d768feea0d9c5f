#include "tools/agg/pages.h"

#include <inttypes.h>

#include "formats/write/escape.h"

enum {
    WIDEST_PADDED_KEY = 28
};

void pmu_page_deinit(struct pmu_page *page)
{
    pmu_vec_deinit(&page->lines);
    pmu_arena_deinit(&page->arena);
    *page = (struct pmu_page){.cursor = page->cursor};
}

const char *pmu_browser_event(const struct pmu_browser *browser)
{
    const struct pmu_event_totals *events = &browser->aggregate->events;
    return events->at[events->order.at[browser->event]].name;
}

char *pmu_cell_text(const struct pmu_table *table, size_t row, const char *column_name)
{
    size_t column;
    if (!pmu_table_find_column(table, column_name, &column))
        return NULL;
    PMU_AUTO_BUFFER text = {0};
    pmu_put_cell(&text, pmu_table_row(table, row)[column]);
    return pmu_span_copy(pmu_buffer_span(&text));
}

// Empties the buffer into the page's memory.
static const char *take_text(struct pmu_page *page, struct pmu_buffer *text)
{
    PMU_AUTO_BUFFER safe = {0};
    pmu_put_for_terminal(&safe, pmu_buffer_span(text));
    text->count = 0;
    return pmu_arena_copy(&page->arena, pmu_buffer_span(&safe)).at;
}

void pmu_fill_text_page(struct pmu_browser *browser, const char *title, const struct pmu_list *text)
{
    struct pmu_page *page = &browser->pages[PMU_PAGE_TEXT];
    pmu_page_deinit(page);
    *page = (struct pmu_page){title, ""};
    PMU_AUTO_BUFFER line = {0};
    pmu_each (item, text) {
        pmu_put(&line, *item);
        pmu_vec_push(&page->lines, (struct pmu_page_line){take_text(page, &line)});
    }
}

void pmu_fill_events_page(struct pmu_browser *browser)
{
    struct pmu_page *page = &browser->pages[PMU_PAGE_EVENTS];
    pmu_page_deinit(page);
    *page = (struct pmu_page){"Events", "   samples  event", .cursor = browser->event};
    PMU_AUTO_BUFFER text = {0};
    pmu_each (number, &browser->aggregate->events.order) {
        const struct pmu_event_total *event = &browser->aggregate->events.at[*number];
        pmu_putf(&text, "%10" PRIu64 "  %s", event->cost.samples, event->name);
        pmu_vec_push(&page->lines, (struct pmu_page_line){take_text(page, &text)});
    }
}

// ---- Symbols ----

// False if the table has no such figure for the event at hand.
static bool find_figure(const struct pmu_browser *browser, const struct pmu_table *table,
                        size_t row, const char *measure, double *value)
{
    size_t column;
    return pmu_find_event_column(table, measure, pmu_span_of(pmu_browser_event(browser)),
                                 &column) &&
           pmu_cell_number(pmu_table_row(table, row)[column], value);
}

static size_t count_keys(const struct pmu_table *table)
{
    size_t count = 0;
    while (count < table->columns.count && table->columns.at[count].role == PMU_COLUMN_KEY)
        count++;
    return count;
}

static void measure_keys(const struct pmu_table *table, size_t *widths)
{
    PMU_AUTO_BUFFER text = {0};
    for (size_t key = 0; key + 1 < count_keys(table); key++) {
        widths[key] = strlen(table->columns.at[key].name);
        for (size_t row = 0; row < table->row_count; row++) {
            text.count = 0;
            pmu_put_cell(&text, pmu_table_row(table, row)[key]);
            widths[key] = PMU_MAX(widths[key], PMU_MIN(text.count, WIDEST_PADDED_KEY));
        }
    }
}

static void put_key(struct pmu_buffer *text, struct pmu_cell cell, size_t width)
{
    pmu_put(text, "  ");
    size_t end = text->count + width;
    pmu_put_cell(text, cell);
    pmu_put_repeated(text, ' ', end - PMU_MIN(end, text->count));
}

static uint64_t depth_of(const struct pmu_table *tree, size_t node)
{
    return node < tree->row_count ? pmu_table_row(tree, node)[0].count : 0;
}

static char fold_mark(const struct pmu_unfolded_calls *chains, size_t node)
{
    if (depth_of(&chains->tree, node + 1) <= depth_of(&chains->tree, node))
        return ' ';
    return chains->is_open[node] ? '-' : '+';
}

static void add_calls(struct pmu_browser *browser, size_t row)
{
    struct pmu_page *page = &browser->pages[PMU_PAGE_SYMBOLS];
    const struct pmu_unfolded_calls *chains = &browser->chains.at[row];
    const char *measure = "children_pct";
    size_t column;
    if (!chains->are_callees &&
        !pmu_find_event_column(&browser->profile, measure, pmu_span_of(pmu_browser_event(browser)),
                               &column))
        measure = "pct";
    PMU_AUTO_BUFFER text = {0};
    uint64_t deepest_shown = 0;
    for (size_t node = 0; node < chains->tree.row_count; node++) {
        uint64_t depth = depth_of(&chains->tree, node);
        double share = 0;
        if (depth > deepest_shown)
            continue;
        deepest_shown = depth + chains->is_open[node];
        if (!node || !find_figure(browser, &chains->tree, node, measure, &share) || share == 0)
            continue;
        PMU_AUTO_FREE char *name = pmu_cell_text(&chains->tree, node, "sym");
        pmu_put_repeated(&text, ' ', 2 * depth + 1);
        pmu_putf(&text, "%c %6.2f%% %s%s", fold_mark(chains, node), share,
                 chains->are_callees ? "-> " : "", name);
        pmu_vec_push(&page->lines, (struct pmu_page_line){take_text(page, &text), 0, row, node});
    }
}

static bool passes_filter(struct pmu_browser *browser, size_t row)
{
    if (!browser->filter.count)
        return true;
    const struct pmu_table *table = &browser->profile;
    PMU_AUTO_FREE char *name = pmu_cell_text(table, row, "sym");
    if (!name)
        name = pmu_cell_text(table, row, table->columns.at[count_keys(table) - 1].name);
    return strcasestr(name, pmu_buffer_text(&browser->filter));
}

static void add_symbol(struct pmu_browser *browser, size_t row, const size_t *widths)
{
    struct pmu_page *page = &browser->pages[PMU_PAGE_SYMBOLS];
    const struct pmu_table *table = &browser->profile;
    double own = 0, samples = 0, children = 0;
    find_figure(browser, table, row, "pct", &own);
    find_figure(browser, table, row, "samples", &samples);
    bool has_children = find_figure(browser, table, row, "children_pct", &children);
    if ((samples == 0 && children == 0) || !passes_filter(browser, row))
        return;
    const struct pmu_unfolded_calls *chains = &browser->chains.at[row];
    char mark = browser->aggregate->chains.have_callers ? '+' : ' ';
    PMU_AUTO_BUFFER text = {0};
    pmu_put_char(&text, (char)(chains->tree.row_count ? fold_mark(chains, 0) : mark));
    if (has_children)
        pmu_putf(&text, " %7.2f%%", children);
    pmu_putf(&text, " %7.2f%% %9.0f", own, samples);
    for (size_t key = 0; key < count_keys(table); key++)
        put_key(&text, pmu_table_row(table, row)[key], widths[key]);
    pmu_vec_push(&page->lines, (struct pmu_page_line){take_text(page, &text), own, row});
    add_calls(browser, row);
}

void pmu_fill_symbols_page(struct pmu_browser *browser)
{
    struct pmu_page *page = &browser->pages[PMU_PAGE_SYMBOLS];
    const struct pmu_table *table = &browser->profile;
    const struct pmu_event_totals *events = &browser->aggregate->events;
    const char *event = pmu_browser_event(browser);
    pmu_page_deinit(page);
    PMU_AUTO_BUFFER text = {0};
    pmu_putf(&text, "%s: %" PRIu64 " samples", event,
             events->at[events->order.at[browser->event]].cost.samples);
    for (size_t i = 0; i < PMU_ZOOM_LIMIT; i++) {
        if (browser->zooms[i].value)
            pmu_putf(&text, ", %s %s", browser->zooms[i].key, browser->zooms[i].value);
    }
    if (browser->filter.count)
        pmu_putf(&text, ", filter %s", pmu_buffer_text(&browser->filter));
    page->title = take_text(page, &text);

    PMU_AUTO_FREE size_t *widths = pmu_alloc(table->columns.count, sizeof(*widths));
    size_t column;
    measure_keys(table, widths);
    bool has_children = pmu_find_event_column(table, "children", pmu_span_of(event), &column);
    pmu_putf(&text, " %s      pct   samples", has_children ? " children" : "");
    for (size_t key = 0; key < count_keys(table); key++)
        put_key(&text, (struct pmu_cell){PMU_CELL_TEXT, .text = table->columns.at[key].name},
                widths[key]);
    page->heading = take_text(page, &text);
    for (size_t row = 0; row < table->row_count; row++)
        add_symbol(browser, row, widths);
}

// ---- Code ----

// Leaves room for the code by hiding the columns of other events.
static void show_one_event(struct pmu_table *table, const char *event)
{
    PMU_AUTO_FREE char *own = pmu_format("(%s)", event);
    pmu_each (column, &table->columns) {
        const char *subject = strchr(column->name, '(');
        column->flags &= ~(unsigned)PMU_COLUMN_HIDDEN;
        if (subject && strcmp(subject, own) != 0)
            column->flags |= PMU_COLUMN_HIDDEN;
        if (subject)
            column->label =
                pmu_table_keep(table, pmu_span(column->name, (size_t)(subject - column->name)));
    }
}

void pmu_fill_code_page(struct pmu_browser *browser)
{
    struct pmu_page *page = &browser->pages[PMU_PAGE_CODE];
    struct pmu_table *table = &browser->listing;
    show_one_event(table, pmu_browser_event(browser));
    pmu_page_deinit(page);
    page->cursor = 0;
    PMU_AUTO_BUFFER title = {0};
    pmu_putf(&title, "%s: annotated code, of all threads", pmu_browser_event(browser));
    page->title = take_text(page, &title);

    struct pmu_output output = {.fd = -1};
    struct pmu_renderer *renderer =
        pmu_renderer_create("text", &(struct pmu_render_options){0}, &output);
    pmu_error_destroy(pmu_render_rows(renderer, table)); // it cannot fail without a descriptor
    pmu_renderer_destroy(renderer);
    struct pmu_span line, rest = pmu_buffer_span(&output.pending);
    pmu_span_cut(rest, '\n', &line, &rest);
    page->heading = pmu_arena_copy(&page->arena, line).at;
    for (size_t row = 0; row < table->row_count; row++) {
        pmu_span_cut(rest, '\n', &line, &rest);
        struct pmu_page_line added = {pmu_arena_copy(&page->arena, line).at};
        find_figure(browser, table, row, "pct", &added.share);
        pmu_vec_push(&page->lines, added);
        if (added.share > page->lines.at[page->cursor].share)
            page->cursor = row;
    }
    pmu_output_deinit(&output);
}
