#include "formats/write/layout/branches.h"

#include "formats/write/layout/designs.h"
#include "formats/write/layout/histograms.h"
#include "formats/write/layout/metric_figures.h"
#include "libtrace/aggregate/cells.h"

enum {
    CHANGE_DECIMALS = 2,
    LEAST_WHOLE_TRIPS = 20, // from here on, they are shown without a decimal
};

static bool is_empty(const struct pmu_table *table, size_t column)
{
    for (size_t row = 0; row < table->row_count; row++) {
        struct pmu_cell cell = pmu_table_row(table, row)[column];
        if (cell.kind != PMU_CELL_MISSING && (cell.kind != PMU_CELL_TEXT || *cell.text))
            return false;
    }
    return table->row_count > 0;
}

// The column that has the flag, or 0. That is never the first.
static size_t column_with(const struct pmu_table *table, unsigned flag)
{
    pmu_each (column, &table->columns)
        if (column->flags & flag)
            return (size_t)(column - table->columns.at);
    return 0;
}

static void hide_detail(struct pmu_table *table)
{
    size_t listing = column_with(table, PMU_COLUMN_LISTING);
    bool has_listing = listing && !is_empty(table, listing);
    for (size_t i = 0; i < table->columns.count; i++) {
        struct pmu_column *column = &table->columns.at[i];
        // A listing needs room, so only the main figures stay beside it.
        bool is_main =
            column->role == PMU_COLUMN_KEY ||
            column->flags & (PMU_COLUMN_COMPARED | PMU_COLUMN_SHARE | PMU_COLUMN_LISTING);
        if (is_empty(table, i) || (has_listing && !is_main && !column->is_sort_key))
            column->flags |= PMU_COLUMN_HIDDEN;
    }
}

// ---- Places ----

// "0xffffffff8104f45a..f47c": a long end keeps its last digits, and any others that differ.
static void put_addresses(struct pmu_buffer *text, struct pmu_cell start, struct pmu_cell end)
{
    pmu_put_cell(text, start);
    if (end.kind != PMU_CELL_ADDRESS || end.count == start.count)
        return;
    pmu_put(text, "..");
    if (end.count > UINT32_MAX && end.count >> 16 == start.count >> 16)
        pmu_putf(text, "%04x", (unsigned)(uint16_t)end.count);
    else
        pmu_put_cell(text, end);
}

// "+0x10..0x2c" within a function, and otherwise the `addresses` of its ends.
static struct pmu_cell range_cell(struct pmu_table *table, const struct pmu_cell *parts,
                                  const struct pmu_cell *addresses, bool has_end)
{
    PMU_AUTO_BUFFER text = {0};
    struct pmu_cell from = parts[PMU_FROM_OFFSET], to = parts[PMU_TO_OFFSET];
    if (to.kind == PMU_CELL_MISSING && addresses->kind == PMU_CELL_ADDRESS) {
        put_addresses(&text, addresses[0], addresses[has_end]);
    } else if (from.kind == PMU_CELL_MISSING) {
        pmu_put(&text, PMU_UNKNOWN_NAME);
    } else {
        pmu_put_char(&text, '+');
        pmu_put_cell(&text, from);
        if (pmu_cell_compare(from, to)) {
            pmu_put(&text, "..");
            pmu_put_cell(&text, to.kind == PMU_CELL_MISSING ? parts[PMU_TO_PLACE] : to);
        }
    }
    return pmu_take_text_cell(table, &text);
}

static void name_ranges(struct pmu_table *table, size_t first, size_t parts)
{
    bool is_range = strcmp(table->columns.at[first].name, "start") == 0;
    size_t range = pmu_table_add_column(table, (struct pmu_column){is_range ? "range" : "offset"});
    size_t function = pmu_column_named(table, "sym");
    for (size_t row = 0; row < table->row_count; row++) {
        struct pmu_cell *cells = pmu_table_row(table, row);
        cells[range] = range_cell(table, cells + parts, cells + first, is_range);
        if (cells[parts + PMU_FROM_PLACE].kind == PMU_CELL_MISSING)
            cells[function] = (struct pmu_cell){0};
    }
}

// An end in no function is an address, after its module. But if all branches go to one module, the
// title names that.
static void name_edges(struct pmu_table *table, size_t first, size_t parts)
{
    const size_t modules[] = {pmu_column_named(table, "dso"), pmu_column_named(table, "to_dso")};
    const char *only = table->row_count ? pmu_table_row(table, 0)[modules[1]].text : NULL;
    bool crosses_modules = false;
    for (size_t row = 0; row < table->row_count; row++) {
        const struct pmu_cell *cells = pmu_table_row(table, row);
        only = cells[modules[1]].text == only ? only : NULL;
        crosses_modules |= cells[modules[0]].text != cells[modules[1]].text;
    }
    if (!crosses_modules)
        table->columns.at[modules[1]].flags |= PMU_COLUMN_HIDDEN;
    PMU_AUTO_BUFFER text = {0};
    for (size_t end = 0; end < 2; end++) {
        table->columns.at[parts + end].flags = 0;
        for (size_t row = 0; row < table->row_count; row++) {
            struct pmu_cell *cells = pmu_table_row(table, row), address = cells[first + end];
            if (cells[parts + end].kind != PMU_CELL_MISSING)
                continue;
            if (address.kind == PMU_CELL_MISSING)
                pmu_put(&text, PMU_UNKNOWN_NAME);
            else if (cells[modules[end]].text != only)
                pmu_putf(&text, "%s:", cells[modules[end]].text);
            pmu_put_cell(&text, address);
            cells[parts + end] = pmu_take_text_cell(table, &text);
        }
    }
}

// A place by name is the same in every build, and so it becomes the key in place of addresses.
// The other names follow from it.
static void name_places(struct pmu_table *table, const struct pmu_branch_request *request)
{
    bool is_edge = request->view->is_of_edges;
    size_t first = request->by ? 1 : 0, parts = table->columns.count - PMU_PLACE_PARTS;
    (is_edge ? name_edges : name_ranges)(table, first, parts);
    const char *keys = is_edge                                           ? ""
                       : is_empty(table, pmu_column_named(table, "sym")) ? "dso cycles"
                                                                         : "sym cycles";
    for (size_t i = first; i < parts; i++) {
        struct pmu_column *column = &table->columns.at[i];
        if (column->role == PMU_COLUMN_KEY && !pmu_span_is_one_of(pmu_span_of(column->name), keys))
            column->role = PMU_COLUMN_DERIVED;
    }
}

// ---- Marks and intervals ----

// Joins each trip count with its interval. Where there is none, a lower bound stands in for it.
static void join_trips(struct pmu_table *table)
{
    size_t mean = pmu_column_named(table, "trip_mean"), lo = pmu_column_named(table, "trip_lo");
    PMU_AUTO_BUFFER text = {0};
    bool has_lower_bounds = false;
    for (size_t row = 0; mean && row < table->row_count; row++) {
        struct pmu_cell *cells = pmu_table_row(table, row);
        if (cells[lo].kind != PMU_CELL_REAL)
            continue;
        bool has_mean = cells[mean].kind == PMU_CELL_REAL;
        double figure = cells[has_mean ? mean : lo].real;
        int decimals = figure < LEAST_WHOLE_TRIPS;
        pmu_put(&text, has_mean ? "" : "≥");
        pmu_put_figure(&text, figure, decimals);
        if (has_mean)
            pmu_put_interval(&text, figure, (struct pmu_bounds){cells[lo].real, cells[lo + 1].real},
                             decimals, false);
        cells[mean] = pmu_take_text_cell(table, &text);
        has_lower_bounds |= !has_mean;
        table->legend = has_lower_bounds ? "trips: mean [95% interval]; ≥ where no entry was seen"
                                         : "trips: mean [95% interval]";
    }
}

// Joins each change with its interval, and says what it is of.
static void join_changes(struct pmu_table *table, const struct pmu_branch_request *request)
{
    size_t change = pmu_column_named(table, "change"), lo = pmu_column_named(table, "change_lo");
    PMU_AUTO_BUFFER text = {0};
    bool has_interval = false;
    for (size_t row = 0; lo && row < table->row_count; row++) {
        struct pmu_cell *cells = pmu_table_row(table, row);
        if (cells[change].kind != PMU_CELL_REAL || cells[lo].kind != PMU_CELL_REAL ||
            cells[lo + 1].kind != PMU_CELL_REAL)
            continue;
        struct pmu_bounds bounds = {cells[lo].real, cells[lo + 1].real};
        pmu_put_figure(&text, cells[change].real, CHANGE_DECIMALS);
        pmu_put_interval(&text, cells[change].real, bounds, CHANGE_DECIMALS, false);
        pmu_put(&text, bounds.lo <= 1 && bounds.hi >= 1 ? " " PMU_NOISE_MARK : "");
        cells[change] = pmu_take_text_cell(table, &text);
        has_interval = true;
    }
    table->columns.at[change].style = PMU_STYLE_FIGURE;
    size_t measure = pmu_column_named(table, request->view->measure);
    measure = measure ? measure : pmu_column_named(table, "pct");
    struct pmu_look look = pmu_look_of(table, measure);
    const char *label = look.group ? NULL : look.label;
    pmu_putf(&text, "%s%schange: %s, relative to %s %s%s", table->legend ? table->legend : "",
             table->legend ? "; " : "", label ? label : table->columns.at[measure].name,
             request->by, request->baseline,
             has_interval ? " [95% interval]; " PMU_NOISE_LEGEND : "");
    table->legend = pmu_table_keep(table, pmu_buffer_span(&text));
}

// ---- Variants ----

static void replace_table(struct pmu_table *table, struct pmu_table *with)
{
    pmu_table_copy_description(with, table);
    pmu_table_deinit(table);
    *table = *with;
}

static int compare_variants(const void *left, const void *right)
{
    return strverscmp(*(const char *const *)left, *(const char *const *)right);
}

// Names of a table, in which equal ones share an address.
typedef PMU_SET(const char *) variant_set;

// Makes text of the first column, and returns its values in their natural order.
static variant_set find_variants(struct pmu_table *table)
{
    variant_set found = {0}, sorted = {0};
    PMU_AUTO_BUFFER text = {0};
    for (size_t row = 0; row < table->row_count; row++, text.count = 0) {
        struct pmu_cell *cell = pmu_table_row(table, row);
        pmu_put_cell(&text, *cell);
        *cell = pmu_table_span(table, pmu_buffer_span(&text));
        pmu_set_intern(&found, &cell->text);
    }
    pmu_vec_sort(&found, compare_variants);
    pmu_each (name, &found)
        pmu_vec_push(&sorted, *name);
    pmu_set_deinit(&found);
    return sorted;
}

static void add_variant_column(struct pmu_table *wide, struct pmu_column column,
                               const char *variant, const char *baseline)
{
    if (baseline && strcmp(column.name, "change") == 0 && strcmp(variant, baseline) == 0) {
        column.flags |= PMU_COLUMN_HIDDEN;
        column.is_sort_key = false;
    }
    PMU_AUTO_FREE char *name = pmu_format("%s(%s)", column.name, variant);
    column.name = name;
    pmu_table_add_column(wide, column);
}

// The first column is the variant. Each place gets a row, with the compared columns for each.
static void set_side_by_side(struct pmu_table *table, const char *baseline)
{
    variant_set variants = find_variants(table);
    struct pmu_table wide = {0};
    PMU_AUTO_VEC(size_t) sources = {0}; // by column of `wide`
    for (size_t i = 1; i < table->columns.count; i++) {
        struct pmu_column column = table->columns.at[i];
        bool is_key = column.role == PMU_COLUMN_KEY;
        if (column.flags & PMU_COLUMN_HIDDEN ||
            !(is_key || column.flags & PMU_COLUMN_COMPARED || column.is_sort_key))
            continue;
        if (is_key)
            pmu_table_add_column(&wide, column);
        for (size_t variant = 0; !is_key && variant < variants.count; variant++)
            add_variant_column(&wide, column, variants.at[variant], baseline);
        while (sources.count < wide.columns.count)
            pmu_vec_push(&sources, i);
    }
    size_t rank = pmu_column_named(table, PMU_COLUMN_RANK);
    // Two modules of one name can give a variant a place twice. The second gets a row of its own.
    PMU_AUTO(pmu_map_deinit) struct pmu_map repeats = {0};
    PMU_AUTO(pmu_map_deinit) struct pmu_map rows = {0};
    for (size_t row = 0; row < table->row_count; row++) {
        const struct pmu_cell *cells = pmu_table_row(table, row);
        uint32_t variant = pmu_set_find(&variants, &cells->text),
                 group = (uint32_t)cells[rank].count;
        uint32_t repeat = (uint32_t)(*pmu_map_slot(&repeats, pmu_pair(group, variant)))++;
        uint32_t wide_row = pmu_set_intern(&rows.keys, &(uint64_t){pmu_pair(group, repeat)});
        bool is_new = wide_row == wide.row_count;
        struct pmu_cell *to = is_new ? pmu_table_add_row(&wide) : pmu_table_row(&wide, wide_row);
        for (size_t i = 0; i < sources.count;) {
            bool is_key = wide.columns.at[i].role == PMU_COLUMN_KEY;
            if (is_new || !is_key)
                to[is_key ? i : i + variant] = pmu_copy_cell(&wide, cells[sources.at[i]]);
            i += is_key ? 1 : variants.count;
        }
    }
    pmu_set_deinit(&variants);
    replace_table(table, &wide);
}

// ---- The whole ----

void pmu_spread_disassembly(struct pmu_table *table)
{
    size_t listing = column_with(table, PMU_COLUMN_LISTING);
    if (!listing || table->columns.at[listing].flags & PMU_COLUMN_HIDDEN)
        return;
    struct pmu_table spread = {0};
    pmu_each (column, &table->columns)
        pmu_table_add_column(&spread, *column);
    for (size_t row = 0; row < table->row_count; row++) {
        const struct pmu_cell *cells = pmu_table_row(table, row);
        struct pmu_span rest = pmu_span_of(cells[listing].text ? cells[listing].text : ""), line;
        for (bool is_first = true; is_first || rest.size; is_first = false) {
            pmu_span_cut(rest, '\n', &line, &rest);
            struct pmu_cell *to = pmu_table_add_row(&spread);
            for (size_t i = 0; i < table->columns.count; i++)
                to[i] = is_first ? pmu_copy_cell(&spread, cells[i]) : pmu_table_text(&spread, "");
            if (line.size)
                to[listing] = pmu_table_span(&spread, line);
        }
    }
    replace_table(table, &spread);
}

void pmu_lay_out_branches(struct pmu_table *table, const struct pmu_branch_request *request,
                          bool has_bars)
{
    size_t count_share = pmu_column_named(table, "count_pct");
    if (count_share && is_empty(table, pmu_column_named(table, "pct")))
        table->kind = "lbr-untimed-blocks";
    if (!request->sort.count)
        name_places(table, request);
    else if (request->view == &pmu_edges_view)
        table->kind = pmu_list_has(&request->sort, "cycles") ? "lbr-edge-cycles" : "lbr-edge-sums";
    else if (request->view == &pmu_basic_blocks_view)
        table->kind = "lbr-instructions";
    join_trips(table);
    if (request->baseline)
        join_changes(table, request);
    hide_detail(table);
    if (request->view == &pmu_hist_view)
        pmu_join_into_bins(table);
    if (request->view == &pmu_hist_view && has_bars)
        pmu_add_bars(table);
    else if (request->by && request->view != &pmu_hist_view && !request->disassembles)
        set_side_by_side(table, request->baseline);
}
