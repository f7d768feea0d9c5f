#include "tools/agg/browser.h"

#include "formats/write/layout/profile.h"
#include "libtrace/reports/annotate/instructions.h"
#include "tools/agg/pages.h"

enum {
    MOST_UNFOLDED_ROWS = 2000
};

static const char help[] = "Up, Down, j, k       move; also PgUp, PgDn, Space, Home and End\n"
                           "Enter, Right, a      open the event, or annotate the symbol\n"
                           "Left, Esc            go back, or zoom out\n"
                           "Tab, Shift-Tab       the next or previous event\n"
                           "/                    filter symbols by name\n"
                           "d                    zoom to the row's module, or out again\n"
                           "t                    zoom to the row's hottest thread, or out again\n"
                           "+, -, e              unfold, fold or toggle the calls\n"
                           "<, >                 unfold the row's callers, or its callees\n"
                           "E, C                 unfold the calls all the way, or fold all\n"
                           "i                    the header, totals and warnings\n"
                           "?, h                 this help\n"
                           "q                    go back; leave from the events or symbols\n"
                           "Ctrl-C               leave\n";

static void forget_chains(struct pmu_browser *browser)
{
    pmu_each (chains, &browser->chains) {
        pmu_table_deinit(&chains->tree);
        free(chains->is_open);
    }
    browser->chains.count = 0;
    pmu_vec_extend_to(&browser->chains, browser->profile.row_count);
}

void pmu_browser_deinit(struct pmu_browser *browser)
{
    for (size_t i = 0; i < PMU_COUNT_OF(browser->pages); i++)
        pmu_page_deinit(&browser->pages[i]);
    for (size_t i = 0; i < PMU_ZOOM_LIMIT; i++)
        free(browser->zooms[i].value);
    forget_chains(browser);
    pmu_vec_deinit(&browser->chains);
    pmu_buffer_deinit(&browser->status);
    pmu_buffer_deinit(&browser->filter);
    pmu_aggregate_deinit(&browser->zoomed);
    pmu_table_deinit(&browser->profile);
    pmu_table_deinit(&browser->listing);
}

// Puts the costliest rows for the event at hand first.
static struct pmu_error *sort_by_event(const struct pmu_browser *browser, struct pmu_table *table)
{
    struct pmu_span event = pmu_span_of(pmu_browser_event(browser));
    size_t column = 0;
    if (!browser->input->sorts_by_children ||
        !pmu_find_event_column(table, "children_pct", event, &column))
        pmu_find_event_column(table, "pct", event, &column);
    PMU_AUTO(pmu_list_deinit) struct pmu_list sort_by = {0};
    pmu_list_add(&sort_by, pmu_span_of(table->columns.at[column].name));
    return pmu_table_arrange(table, &(struct pmu_arrangement){.sort_by = sort_by});
}

static struct pmu_error *load_symbols(struct pmu_browser *browser)
{
    pmu_aggregate_deinit(&browser->zoomed);
    pmu_table_deinit(&browser->profile);
    PMU_TRY(
        pmu_browser_input_zoom(browser->input, browser->zooms, PMU_ZOOM_LIMIT, &browser->zoomed));
    struct pmu_flat_view view = pmu_profile_view(&browser->zoomed);
    PMU_TRY(pmu_flat_table(&browser->zoomed, &view, &browser->profile));
    PMU_TRY(sort_by_event(browser, &browser->profile));
    forget_chains(browser);
    browser->pages[PMU_PAGE_SYMBOLS].cursor = 0;
    pmu_fill_symbols_page(browser);
    return NULL;
}

struct pmu_error *pmu_browser_init(struct pmu_browser *browser, struct pmu_browser_input *input)
{
    browser->input = input;
    browser->aggregate = pmu_profile_aggregate(input->profile);
    size_t key;
    browser->zooms[PMU_ZOOM_MODULE].key = "dso";
    browser->zooms[PMU_ZOOM_THREAD].key =
        pmu_tuples_find_key(&browser->aggregate->tuples, "tid", &key) ? "tid" : "comm";
    browser->shown = browser->aggregate->events.count > 1 ? PMU_PAGE_EVENTS : PMU_PAGE_SYMBOLS;
    pmu_fill_events_page(browser);
    return load_symbols(browser);
}

// ---- The page of symbols ----

static struct pmu_error *selected_line(const struct pmu_browser *browser,
                                       struct pmu_page_line *line)
{
    const struct pmu_page *page = &browser->pages[PMU_PAGE_SYMBOLS];
    if (page->cursor >= page->lines.count)
        return pmu_fail("no row is selected");
    *line = page->lines.at[page->cursor];
    return NULL;
}

// A value with its qualifier, which a cell may leave out. To be freed; NULL if there is no such
// key.
static char *value_of(const struct pmu_tuples *tuples, pmu_tuple row, const char *name)
{
    size_t key;
    if (!pmu_tuples_find_key(tuples, name, &key))
        return NULL;
    PMU_AUTO_BUFFER text = {0};
    pmu_put_value(&text, tuples, pmu_tuple_values(tuples, row)[key]);
    return pmu_span_copy(pmu_buffer_span(&text));
}

static char *value_in_profile(const struct pmu_browser *browser, size_t row, const char *key)
{
    return value_of(&browser->zoomed.tuples, browser->profile.row_ids.at[row], key);
}

static struct pmu_error *need_key(const char *value, const char *key)
{
    return value ? NULL : pmu_fail("this needs '%s' among the keys", key);
}

// Of the rows of the whole aggregate that make up a row of the profile, the costliest.
static pmu_tuple costliest_part_of(const struct pmu_browser *browser, size_t row)
{
    const struct pmu_aggregate *whole = browser->aggregate;
    const struct pmu_costs *costs = whole->has_children ? &whole->children : &whole->own;
    uint32_t event = whole->events.order.at[browser->event];
    pmu_tuple best = 0;
    pmu_each (part, &whole->rows) {
        bool is_better = !best || pmu_cost_of(costs, event, *part).period >
                                      pmu_cost_of(costs, event, best).period;
        for (size_t i = 0; is_better && i < browser->zoomed.tuples.keys.count; i++) {
            const char *key = browser->zoomed.tuples.keys.at[i].name;
            PMU_AUTO_FREE char *wanted = value_in_profile(browser, row, key);
            PMU_AUTO_FREE char *value = value_of(&whole->tuples, *part, key);
            is_better = strcmp(value, wanted) == 0;
        }
        best = is_better ? *part : best;
    }
    return best;
}

static struct pmu_error *toggle_zoom(struct pmu_browser *browser, struct pmu_zoom *zoom)
{
    if (zoom->value) {
        free(PMU_TAKE(zoom->value));
        return load_symbols(browser);
    }
    struct pmu_page_line line = {0};
    PMU_TRY(selected_line(browser, &line));
    zoom->value =
        value_of(&browser->aggregate->tuples, costliest_part_of(browser, line.row), zoom->key);
    PMU_TRY(need_key(zoom->value, zoom->key));
    return load_symbols(browser);
}

static struct pmu_error *load_chains(struct pmu_browser *browser, size_t row)
{
    struct pmu_unfolded_calls *chains = &browser->chains.at[row];
    if (chains->is_open)
        return NULL;
    if (!browser->aggregate->chains.have_callers)
        return pmu_fail("the input has no call chains; record with -g");
    PMU_AUTO_FREE char *symbol = value_in_profile(browser, row, "sym");
    PMU_TRY(need_key(symbol, "sym"));
    PMU_AUTO(pmu_list_deinit) struct pmu_list conditions = {0};
    pmu_each (key, &browser->zoomed.tuples.keys) {
        PMU_AUTO_FREE char *value = value_in_profile(browser, row, key->name);
        pmu_vec_push(&conditions, pmu_format("%s=%s", key->name, value));
    }
    const struct pmu_zoom *thread = &browser->zooms[PMU_ZOOM_THREAD];
    if (thread->value)
        pmu_vec_push(&conditions, pmu_format("%s=%s", thread->key, thread->value));
    struct pmu_graph_query query = {chains->are_callees ? PMU_CALLEES : PMU_CALLERS, symbol,
                                    conditions, true, MOST_UNFOLDED_ROWS};
    pmu_table_deinit(&chains->tree);
    PMU_TRY(pmu_tree_table(browser->aggregate, &query, &chains->tree));
    chains->is_open = pmu_alloc(chains->tree.row_count + 1, sizeof(*chains->is_open));
    return NULL;
}

static struct pmu_error *fold(struct pmu_browser *browser, int key)
{
    struct pmu_page_line line = {0};
    PMU_TRY(selected_line(browser, &line));
    PMU_TRY(load_chains(browser, line.row));
    struct pmu_unfolded_calls *chains = &browser->chains.at[line.row];
    bool *is_open = &chains->is_open[line.node];
    *is_open = key == 'e' ? !*is_open : key != '-';
    for (size_t node = 0; key == 'E' && node < chains->tree.row_count; node++)
        chains->is_open[node] = true;
    pmu_fill_symbols_page(browser);
    return NULL;
}

// Shows the callers or the callees of the row, even if the cursor is among its calls.
static struct pmu_error *unfold_towards(struct pmu_browser *browser, bool is_to_callees)
{
    struct pmu_page_line line = {0};
    PMU_TRY(selected_line(browser, &line));
    struct pmu_page *page = &browser->pages[PMU_PAGE_SYMBOLS];
    while (page->lines.at[page->cursor].node)
        page->cursor--;
    struct pmu_unfolded_calls *chains = &browser->chains.at[line.row];
    if (chains->are_callees != is_to_callees) {
        free(PMU_TAKE(chains->is_open));
        pmu_table_deinit(&chains->tree);
        chains->are_callees = is_to_callees;
    }
    return fold(browser, '+');
}

static struct pmu_error *annotate(struct pmu_browser *browser)
{
    struct pmu_page_line line = {0};
    PMU_TRY(selected_line(browser, &line));
    const struct pmu_table *tree = &browser->chains.at[line.row].tree;
    PMU_AUTO_FREE char *module = line.node ? pmu_cell_text(tree, line.node, "dso")
                                           : value_in_profile(browser, line.row, "dso");
    PMU_AUTO_FREE char *symbol = line.node ? pmu_cell_text(tree, line.node, "sym")
                                           : value_in_profile(browser, line.row, "sym");
    PMU_TRY(need_key(module, "dso"));
    PMU_TRY(need_key(symbol, "sym"));
    PMU_AUTO_TABLE listing = {0};
    PMU_TRY(pmu_listing_table(pmu_annotation_of(browser->input->annotation),
                              &(struct pmu_listing_options){.module = module, .symbol = symbol},
                              &listing));
    if (!listing.row_count)
        return pmu_fail("the input has no sampled instructions of %s", symbol);
    pmu_table_deinit(&browser->listing);
    pmu_lay_out_listing(&listing, 0, &browser->listing);
    pmu_fill_code_page(browser);
    browser->shown = PMU_PAGE_CODE;
    pmu_each (note, &listing.notes) {
        if (note->kind == PMU_NOTE_WARNING)
            return pmu_fail("%s", note->text);
    }
    return NULL;
}

static struct pmu_error *press_on_symbols(struct pmu_browser *browser, int key)
{
    struct pmu_page_line line = {0};
    switch (key) {
    case PMU_PRESS_ENTER:
        PMU_TRY(selected_line(browser, &line));
        return line.node ? fold(browser, 'e') : annotate(browser);
    case PMU_PRESS_RIGHT:
    case 'a':
        return annotate(browser);
    case 'd':
        return toggle_zoom(browser, &browser->zooms[PMU_ZOOM_MODULE]);
    case 't':
        return toggle_zoom(browser, &browser->zooms[PMU_ZOOM_THREAD]);
    case '+':
    case '-':
    case 'e':
    case 'E':
        return fold(browser, key);
    case '<':
    case '>':
        return unfold_towards(browser, key == '>');
    case 'C':
        return load_symbols(browser);
    case '/':
        browser->is_typing = true;
        browser->filter.count = 0;
        pmu_fill_symbols_page(browser);
        return NULL;
    default:
        return NULL;
    }
}

// The last one, with all its bytes in UTF-8.
static void erase_character(struct pmu_buffer *text)
{
    while (text->count && (text->at[--text->count] & 0xc0) == 0x80)
        continue;
}

static void type_filter(struct pmu_browser *browser, int key)
{
    struct pmu_buffer *filter = &browser->filter;
    browser->is_typing = key != PMU_PRESS_ENTER && key != PMU_PRESS_ESCAPE;
    if (key == PMU_PRESS_ESCAPE)
        filter->count = 0;
    else if (key == PMU_PRESS_ERASE)
        erase_character(filter);
    else if (key >= ' ' && key < PMU_PRESS_UP)
        pmu_put_char(filter, (char)key);
    browser->pages[PMU_PAGE_SYMBOLS].cursor = 0;
    pmu_fill_symbols_page(browser);
}

// ---- Any page ----

static struct pmu_error *choose_event(struct pmu_browser *browser, size_t event)
{
    browser->event = event % browser->aggregate->events.count;
    pmu_fill_events_page(browser);
    if (browser->shown == PMU_PAGE_CODE)
        pmu_fill_code_page(browser);
    return load_symbols(browser);
}

static struct pmu_error *go_back(struct pmu_browser *browser)
{
    if (browser->shown > PMU_PAGE_SYMBOLS) {
        browser->shown = browser->shown == PMU_PAGE_TEXT ? browser->behind_text : PMU_PAGE_SYMBOLS;
        return NULL;
    }
    if (browser->filter.count) {
        type_filter(browser, PMU_PRESS_ESCAPE);
        return NULL;
    }
    for (size_t i = 0; i < PMU_ZOOM_LIMIT; i++) {
        if (browser->zooms[i].value)
            return toggle_zoom(browser, &browser->zooms[i]);
    }
    if (browser->aggregate->events.count > 1)
        browser->shown = PMU_PAGE_EVENTS;
    return NULL;
}

static void show_text(struct pmu_browser *browser, const char *title, const struct pmu_list *lines)
{
    if (browser->shown != PMU_PAGE_TEXT)
        browser->behind_text = browser->shown;
    browser->shown = PMU_PAGE_TEXT;
    pmu_fill_text_page(browser, title, lines);
}

static void show_help(struct pmu_browser *browser)
{
    PMU_AUTO(pmu_list_deinit) struct pmu_list lines = {0};
    pmu_each_part (line, pmu_span_of(help), '\n')
        pmu_list_add(&lines, line);
    show_text(browser, "Keys", &lines);
}

// False if the key is not one that moves the cursor.
static bool move_cursor(struct pmu_page *page, size_t height, int key)
{
    const struct {
        int key, other_key;
        size_t up, down;
    } moves[] = {
        {PMU_PRESS_UP, 'k', 1, 0},
        {PMU_PRESS_DOWN, 'j', 0, 1},
        {PMU_PRESS_PAGE_UP, 'b', height, 0},
        {PMU_PRESS_PAGE_DOWN, ' ', 0, height},
        {PMU_PRESS_HOME, 'g', page->lines.count, 0},
        {PMU_PRESS_END, 'G', 0, page->lines.count},
    };
    for (size_t i = 0; i < PMU_COUNT_OF(moves); i++) {
        if (key == moves[i].key || key == moves[i].other_key) {
            page->cursor += moves[i].down - PMU_MIN(page->cursor, moves[i].up);
            return true;
        }
    }
    return false;
}

static struct pmu_error *press(struct pmu_browser *browser, int key)
{
    struct pmu_page *page = &browser->pages[browser->shown];
    bool is_outermost = browser->shown <= PMU_PAGE_SYMBOLS && !browser->is_typing;
    if (key == PMU_PRESS_INTERRUPT || (key == 'q' && is_outermost))
        browser->is_done = true;
    else if (browser->is_typing)
        type_filter(browser, key);
    else if (move_cursor(page, browser->height, key))
        return NULL;
    else if (key == '?' || key == 'h')
        show_help(browser);
    else if (key == 'i')
        show_text(browser, "Header", &browser->input->header);
    else if (key == 'q' || key == PMU_PRESS_LEFT || key == PMU_PRESS_ESCAPE)
        return go_back(browser);
    else if (key == PMU_PRESS_TAB)
        return choose_event(browser, browser->event + 1);
    else if (key == PMU_PRESS_BACK_TAB)
        return choose_event(browser, browser->event + browser->aggregate->events.count - 1);
    else if (browser->shown == PMU_PAGE_SYMBOLS)
        return press_on_symbols(browser, key);
    else if (browser->shown == PMU_PAGE_EVENTS &&
             (key == PMU_PRESS_ENTER || key == PMU_PRESS_RIGHT)) {
        browser->shown = PMU_PAGE_SYMBOLS;
        return choose_event(browser, page->cursor);
    }
    return NULL;
}

void pmu_browser_press(struct pmu_browser *browser, int key)
{
    browser->status.count = 0;
    struct pmu_error *error = press(browser, key);
    if (error)
        pmu_put(&browser->status, error->message);
    else if (browser->is_typing)
        pmu_putf(&browser->status, "/%s", pmu_buffer_text(&browser->filter));
    pmu_error_destroy(error);
    struct pmu_page *page = &browser->pages[browser->shown];
    page->cursor = page->lines.count ? PMU_MIN(page->cursor, page->lines.count - 1) : 0;
}
