#include "formats/write/table/fit.h"

#include <limits.h>

// In letters.
enum {
    AMPLE_NAME = 36,     // spare columns go before a name gets less than this
    NARROW_NAME = 16,    // a table is split before a name gets less than this
    NARROWEST_NAME = 10, // of those that are short beside the table's longest
    LONGEST_LABEL = 32,  // a key that is no code stays whole up to this, where room allows
    NARROWEST_HEADING = 24,
};

#define ANY_WIDTH UINT32_MAX

static size_t letters(const struct pmu_grid *grid, size_t count)
{
    return count * grid->face->measure(pmu_span_of("n"), true);
}

static bool can_shrink(const struct pmu_grid_column *column)
{
    return !column->is_numeric && column->style != PMU_STYLE_CODE &&
           (column->is_key || column->style != PMU_STYLE_PLAIN);
}

size_t pmu_grid_width(const struct pmu_grid *grid)
{
    size_t width = 0;
    pmu_each (column, &grid->columns)
        width += column->width + (column == grid->columns.at ? 0 : grid->face->gap);
    return width;
}

// What a column's text may take if the longest names get `most`. A column of much shorter ones,
// such as modules beside functions, gets half.
static size_t room_for_text(const struct pmu_grid *grid, const struct pmu_grid_column *column,
                            size_t most)
{
    if (!can_shrink(column))
        return ANY_WIDTH;
    if (column->style == PMU_STYLE_PLAIN)
        return PMU_MAX(most, PMU_MIN(letters(grid, LONGEST_LABEL), grid->room * 2 / 5));
    pmu_each (other, &grid->columns)
        if (column->style == PMU_STYLE_NAME && other->style == PMU_STYLE_NAME &&
            other->widest / 2 > column->widest && other->widest > most)
            return PMU_MAX(most / 2, letters(grid, NARROWEST_NAME)) + column->indentation;
    return most + column->indentation;
}

static size_t room_for_heading(const struct pmu_grid *grid, enum pmu_heading_line line, size_t most)
{
    return PMU_MAX(most, letters(grid, NARROWEST_HEADING)) * (line == PMU_GROUP_LINE ? 2 : 1);
}

static size_t heading_width(const struct pmu_grid *grid, const struct pmu_grid_column *column,
                            enum pmu_heading_line line, size_t most)
{
    return PMU_MIN(column->heading[line].width, room_for_heading(grid, line, most));
}

// Sets the widths that the columns have if names get `most`, and returns the grid's.
static size_t set_widths(struct pmu_grid *grid, size_t most)
{
    pmu_each (column, &grid->columns) {
        size_t width = PMU_MIN(pmu_grid_body_width(column), room_for_text(grid, column, most));
        width = PMU_MAX(width, heading_width(grid, column, PMU_UPPER_LINE, most));
        column->width = (uint32_t)PMU_MAX(width, heading_width(grid, column, PMU_LOWER_LINE, most));
    }
    for (size_t i = 0, span; i < grid->columns.count; i += span) {
        struct pmu_grid_column *first = &grid->columns.at[i];
        span = pmu_grid_span(grid, first);
        size_t width = (span - 1) * grid->face->gap;
        for (size_t j = 0; j < span; j++)
            width += first[j].width;
        size_t wanted = heading_width(grid, first, PMU_GROUP_LINE, most);
        wanted += span > 1 ? 2 * grid->face->gap : 0; // for the rule that shows its span
        first->width += (uint32_t)(wanted - PMU_MIN(wanted, width));
    }
    return pmu_grid_width(grid);
}

// Breaks a heading that is wider than its cells at the blank that leaves it narrowest.
static void wrap_heading(struct pmu_grid *grid, struct pmu_grid_column *column)
{
    struct pmu_grid_cell whole = column->heading[PMU_LOWER_LINE];
    struct pmu_span text = pmu_grid_text(grid, whole);
    uint32_t narrowest = whole.width;
    for (uint32_t at = 1; whole.width > pmu_grid_body_width(column) && at + 1 < text.size; at++) {
        if (text.at[at] != ' ')
            continue;
        uint32_t upper = (uint32_t)grid->face->measure(pmu_span_head(text, at), false);
        uint32_t lower = (uint32_t)grid->face->measure(pmu_span_after(text, at + 1), false);
        if (PMU_MAX(upper, lower) >= narrowest)
            continue;
        narrowest = PMU_MAX(upper, lower);
        column->heading[PMU_UPPER_LINE] = (struct pmu_grid_cell){whole.offset, at, upper};
        column->heading[PMU_LOWER_LINE] =
            (struct pmu_grid_cell){whole.offset + at + 1, whole.size - at - 1, lower};
    }
}

// Gives the grid the columns of `all` that are no more spare than `level`.
static void keep_columns(struct pmu_grid *grid, const pmu_grid_columns *all, unsigned level)
{
    grid->columns.count = 0;
    pmu_each (column, all)
        if (column->spare <= level)
            pmu_vec_push(&grid->columns, *column);
}

// Takes spare columns, the least spare first, wherever they fit beside names of `most`.
static void choose_spare_columns(struct pmu_grid *grid, size_t most)
{
    PMU_AUTO(pmu_free_at) pmu_grid_columns all = grid->columns;
    grid->columns = (pmu_grid_columns){0};
    for (;;) {
        unsigned level = UINT_MAX;
        pmu_each (column, &all)
            level = column->spare ? PMU_MIN(level, column->spare) : level;
        if (level == UINT_MAX)
            break;
        keep_columns(grid, &all, level);
        bool fits = set_widths(grid, most) <= grid->room;
        pmu_each (column, &all)
            if (column->spare == level)
                column->spare = fits ? 0 : UINT_MAX;
    }
    keep_columns(grid, &all, 0);
}

// Shortens `count` cells that lie `stride` bytes apart, and returns the greatest width among them.
static uint32_t shorten_cells(struct pmu_grid *grid, struct pmu_grid_cell *first, size_t count,
                              size_t stride, struct pmu_room room, bool are_lines)
{
#define CELL(i) ((struct pmu_grid_cell *)((char *)first + (i)*stride))
    PMU_AUTO(pmu_strings_deinit) struct pmu_strings store = {0};
    PMU_AUTO_FREE struct pmu_span *texts = pmu_alloc(count, sizeof(*texts));
    for (size_t i = 0; i < count; i++)
        texts[i] =
            pmu_strings_get(&store, pmu_strings_intern(&store, pmu_grid_text(grid, *CELL(i))));
    if (!are_lines)
        pmu_shorten_names(texts, count, room, &store);
    PMU_AUTO_BUFFER text = {0};
    uint32_t widest = 0;
    for (size_t i = 0; i < count; i++, text.count = 0) {
        if (CELL(i)->width > room.width) {
            pmu_put_start(&text, texts[i], room);
            *CELL(i) = pmu_grid_add(grid, pmu_buffer_span(&text), room.is_code);
        }
        widest = PMU_MAX(widest, CELL(i)->width);
    }
    return widest;
#undef CELL
}

static void shorten(struct pmu_grid *grid, size_t most, bool has_headings)
{
    for (unsigned line = 0; has_headings && line < PMU_HEADING_LINES; line++)
        shorten_cells(
            grid, &grid->columns.at->heading[line], grid->columns.count, sizeof(*grid->columns.at),
            (struct pmu_room){room_for_heading(grid, line, most), grid->face->measure}, false);
    if (has_headings)
        grid->headings_size = grid->text.count;
    PMU_AUTO_VEC(size_t) rooms = {0};
    pmu_each (column, &grid->columns)
        pmu_vec_push(&rooms, room_for_text(grid, column, most));
    for (size_t i = 0; i < rooms.count; i++) {
        struct pmu_grid_column *column = &grid->columns.at[i];
        struct pmu_room room = {rooms.at[i], grid->face->measure, pmu_grid_is_code(column)};
        if (column->widest <= room.width)
            continue;
        column->widest = (uint32_t)room.width;
        if (column->style != PMU_STYLE_PROSE && grid->cells.count)
            column->widest = shorten_cells(
                grid, pmu_grid_at(grid, 0, column), grid->cells.count / grid->row_size,
                grid->row_size * sizeof(*grid->cells.at), room, column->style == PMU_STYLE_LINE);
    }
}

// The keys of `all`, and its other columns from `from` up to `to`. Returns their width.
static size_t pick_columns(struct pmu_grid *grid, const pmu_grid_columns *all, size_t from,
                           size_t to, size_t most)
{
    grid->columns.count = 0;
    for (size_t i = 0; i < all->count; i++)
        if (all->at[i].is_key || (i >= from && i < to))
            pmu_vec_push(&grid->columns, all->at[i]);
    return set_widths(grid, most);
}

// The most, up to `high`, that names can get in the grid's room.
static size_t room_for_names(struct pmu_grid *grid, size_t high)
{
    size_t low = letters(grid, NARROWEST_NAME);
    while (low < high) {
        size_t middle = (low + high + 1) / 2;
        if (set_widths(grid, middle) <= grid->room)
            low = middle;
        else
            high = middle - 1;
    }
    return low;
}

// Each band has the keys, and at least one other column.
static size_t room_for_names_in_bands(struct pmu_grid *grid)
{
    pmu_grid_columns all = grid->columns;
    grid->columns = (pmu_grid_columns){0};
    size_t widest = 0;
    for (size_t i = 0; i < all.count; i++)
        if (!all.at[i].is_key && (all.at[widest].is_key || all.at[i].width > all.at[widest].width))
            widest = i;
    pick_columns(grid, &all, widest, widest + 1, ANY_WIDTH);
    size_t most = room_for_names(grid, grid->room / 3);
    pmu_vec_deinit(&grid->columns);
    grid->columns = all;
    return most;
}

void pmu_grid_fit(struct pmu_grid *grid, struct pmu_fit fit)
{
    grid->room = fit.room;
    size_t ample = letters(grid, AMPLE_NAME);
    if (!fit.keeps_columns && set_widths(grid, ample) > fit.room) {
        for (size_t i = 0; fit.may_shorten && i < grid->columns.count; i++)
            wrap_heading(grid, &grid->columns.at[i]);
        choose_spare_columns(grid, ample);
    }
    if (fit.may_shorten && grid->columns.count && set_widths(grid, ANY_WIDTH) > fit.room) {
        bool is_split = fit.may_split && set_widths(grid, letters(grid, NARROW_NAME)) > fit.room;
        shorten(grid, is_split ? room_for_names_in_bands(grid) : room_for_names(grid, fit.room),
                !fit.keeps_columns);
    }
    set_widths(grid, ANY_WIDTH);
}

static bool continues_group(const struct pmu_grid *grid, const struct pmu_grid_column *column)
{
    struct pmu_span group = pmu_grid_text(grid, column->heading[PMU_GROUP_LINE]);
    return group.size &&
           pmu_span_equal(group, pmu_grid_text(grid, column[-1].heading[PMU_GROUP_LINE]));
}

size_t pmu_grid_pick_band(struct pmu_grid *grid, const pmu_grid_columns *all, size_t from)
{
    size_t to = from, figures = 0, between_groups = 0;
    while (to < all->count &&
           (all->at[to].is_key || pick_columns(grid, all, from, to + 1, ANY_WIDTH) <= grid->room)) {
        figures += !all->at[to++].is_key;
        if (figures && (to == all->count || !continues_group(grid, &all->at[to])))
            between_groups = to;
    }
    if (!figures) // nothing fits beside the keys, so further bands would not help
        to = all->count;
    else if (between_groups)
        to = between_groups;
    pick_columns(grid, all, from, to, ANY_WIDTH);
    return to;
}
