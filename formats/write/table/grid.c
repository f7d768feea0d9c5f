#include "formats/write/table/grid.h"

#include "formats/write/escape.h"
#include "formats/write/table/shorten.h"

#define MISSING "n/a"

enum {
    SIGNIFICANT_DIGITS = 4,
    MOST_DECIMALS = 17,
    NARROWEST_NAME = 12,
};

// Outside these, a real is written with an exponent.
static const double smallest_plain = 1e-6, largest_plain = 1e19;

void pmu_grid_deinit(struct pmu_grid *grid)
{
    pmu_vec_deinit(&grid->columns);
    pmu_vec_deinit(&grid->cells);
    pmu_buffer_deinit(&grid->text);
}

static void put_padded(struct pmu_buffer *out, uint64_t value, unsigned digits)
{
    char *text = pmu_buffer_grow(out, digits);
    for (; digits-- > 0; value /= 10)
        text[digits] = (char)('0' + value % 10);
}

void pmu_put_grouped(struct pmu_buffer *out, uint64_t value)
{
    uint64_t unit = 1;
    while (value / unit >= 1000)
        unit *= 1000;
    pmu_put_decimal(out, value / unit);
    while (unit > 1) {
        unit /= 1000;
        pmu_put_char(out, ',');
        put_padded(out, value / unit % 1000, 3);
    }
}

// Keys, such as a pid, are names for things: they are not grouped.
static void put_whole(struct pmu_buffer *out, uint64_t value, const struct pmu_column *column)
{
    if (column->role == PMU_COLUMN_KEY)
        pmu_put_decimal(out, value);
    else
        pmu_put_grouped(out, value);
}

static unsigned decimals_for(double magnitude)
{
    if (magnitude == floor(magnitude))
        return 0;
    int decimals = SIGNIFICANT_DIGITS - 1 - (int)floor(log10(magnitude));
    return (unsigned)PMU_MAX(decimals, 0);
}

static void put_rounded(struct pmu_buffer *out, double value, const struct pmu_column *column)
{
    double magnitude = fabs(value);
    if (column->role == PMU_COLUMN_KEY && !column->decimals) {
        pmu_put_real(out, value);
        return;
    }
    if (magnitude >= largest_plain ||
        (!column->decimals && magnitude > 0 && magnitude < smallest_plain)) {
        pmu_putf(out, "%.*e", SIGNIFICANT_DIGITS - 1, value);
        return;
    }
    unsigned decimals = column->decimals ? column->decimals : decimals_for(magnitude);
    decimals = PMU_MIN(decimals, MOST_DECIMALS);
    uint64_t scale = 1;
    for (unsigned i = 0; i < decimals; i++)
        scale *= 10;
    uint64_t whole = (uint64_t)magnitude;
    uint64_t fraction = (uint64_t)((magnitude - (double)whole) * (double)scale + 0.5);
    if (value < 0 && (whole || fraction))
        pmu_put_char(out, '-');
    put_whole(out, whole + fraction / scale, column);
    if (decimals) {
        pmu_put_char(out, '.');
        put_padded(out, fraction % scale, decimals);
    }
}

// Text such as "1.52 ± 0.03", "<0.01" or "[0.4, 0.5]", which its maker may have padded.
static bool starts_like_number(const char *text)
{
    if (strstr(text, PMU_DIGIT_SPACE) || strstr(text, PMU_POINT_SPACE))
        return true;
    text += strspn(text, "[<>~+-");
    return pmu_is_digit(text[0]) && text[1] != 'x';
}

// Outside the keys, text that starts like a number counts as one.
static bool is_figure(struct pmu_cell cell, const struct pmu_column *column)
{
    return cell.kind == PMU_CELL_TEXT
               ? column->role != PMU_COLUMN_KEY && starts_like_number(cell.text)
               : cell.kind != PMU_CELL_MISSING;
}

static bool is_numeric(const struct pmu_table *table, size_t column)
{
    bool has_number = false;
    for (size_t row = 0; row < table->row_count; row++) {
        struct pmu_cell cell = pmu_table_row(table, row)[column];
        if (is_figure(cell, &table->columns.at[column]))
            has_number = true;
        else if (cell.kind == PMU_CELL_TEXT && *cell.text && strcmp(cell.text, MISSING) != 0)
            return false;
    }
    return has_number;
}

static struct pmu_grid_cell add_text(struct pmu_grid *grid, struct pmu_cell cell,
                                     const struct pmu_column *column, pmu_text_writer *put_text)
{
    struct pmu_buffer *out = &grid->text;
    size_t offset = out->count;
    switch (cell.kind) {
    case PMU_CELL_MISSING:
        pmu_put(out, MISSING);
        break;
    case PMU_CELL_TEXT:
        put_text(out, pmu_span_of(cell.text));
        break;
    case PMU_CELL_COUNT:
        put_whole(out, cell.count, column);
        break;
    case PMU_CELL_INTEGER:
        if (cell.integer < 0)
            pmu_put_char(out, '-');
        put_whole(out, cell.integer < 0 ? -cell.count : cell.count, column);
        break;
    case PMU_CELL_ADDRESS:
        pmu_put_cell(out, cell);
        break;
    case PMU_CELL_REAL:
        put_rounded(out, cell.real, column);
        break;
    }
    struct pmu_span text = pmu_span_after(pmu_buffer_span(out), offset);
    struct pmu_grid_cell added = {offset, (uint32_t)text.size, (uint32_t)text.size, 0,
                                  cell.kind != PMU_CELL_TEXT && cell.kind != PMU_CELL_MISSING};
    const char *point = cell.kind == PMU_CELL_REAL ? memchr(text.at, '.', text.size) : NULL;
    if (point)
        added.tail = (uint32_t)(text.at + text.size - point);
    if (cell.kind == PMU_CELL_TEXT)
        added.width = (uint32_t)pmu_terminal_width(text);
    return added;
}

static void set_width(struct pmu_grid_column *column)
{
    uint32_t widest = PMU_MAX(column->widest, column->heading.width);
    column->width = PMU_MAX(widest, column->whole + column->tail);
}

void pmu_grid_fill(struct pmu_grid *grid, const struct pmu_table *table, const pmu_u32_vec *shown,
                   pmu_text_writer *put_text)
{
    grid->text.count = grid->cells.count = 0;
    for (size_t i = grid->columns.count; i < shown->count; i++)
        pmu_vec_push(&grid->columns,
                     (struct pmu_grid_column){.is_numeric = is_numeric(table, shown->at[i])});
    pmu_vec_reserve(&grid->cells, table->row_count * shown->count);
    for (size_t row = 0; row < table->row_count; row++) {
        const struct pmu_cell *cells = pmu_table_row(table, row);
        for (size_t i = 0; i < shown->count; i++) {
            struct pmu_grid_column *column = &grid->columns.at[i];
            const struct pmu_column *source = &table->columns.at[shown->at[i]];
            struct pmu_grid_cell cell = add_text(grid, cells[shown->at[i]], source, put_text);
            if (!column->is_numeric && cell.width > column->figures &&
                is_figure(cells[shown->at[i]], source))
                column->figures = cell.width;
            grid->cells.at[grid->cells.count++] = cell;
            if (cell.is_number)
                column->whole = PMU_MAX(column->whole, cell.width - cell.tail);
            column->tail = PMU_MAX(column->tail, cell.tail);
            column->widest = PMU_MAX(column->widest, cell.width);
        }
    }
    for (size_t i = 0; i < shown->count; i++) {
        const struct pmu_column *source = &table->columns.at[shown->at[i]];
        struct pmu_grid_column *column = &grid->columns.at[i];
        struct pmu_cell name = {PMU_CELL_TEXT,
                                .text = source->label ? source->label : source->name};
        column->heading = add_text(grid, name, source, put_text);
        set_width(column);
    }
}

static uint32_t width_with_names_at(const struct pmu_grid_column *column, size_t most)
{
    return column->is_numeric ? column->width
                              : (uint32_t)PMU_MIN(column->width, PMU_MAX(most, column->figures));
}

static bool fits(const struct pmu_grid *grid, size_t most, size_t width)
{
    size_t used = 0;
    pmu_each (column, &grid->columns)
        used += PMU_GRID_GAP + width_with_names_at(column, most);
    return used <= width + PMU_GRID_GAP;
}

// What is in the brackets of a heading such as "pct(cycles)", or else all of it.
static struct pmu_span subject_of(struct pmu_span heading)
{
    struct pmu_span measure, subject;
    return pmu_span_ends(heading, ")") && pmu_span_cut(heading, '(', &measure, &subject)
               ? pmu_span_head(subject, subject.size - 1)
               : heading;
}

// "pct(cycles) samples(cycles) cycles" becomes "pct samples cycles". Without the last, the one
// before it keeps its subject.
static void shorten_headings(struct pmu_grid *grid)
{
    struct pmu_grid_column *columns = grid->columns.at;
    for (size_t first = 0, end = 0; first < grid->columns.count; first = end) {
        struct pmu_span subject = subject_of(pmu_grid_text(grid, columns[first].heading));
        bool is_named = false;
        for (; end < grid->columns.count &&
               pmu_span_equal(subject_of(pmu_grid_text(grid, columns[end].heading)), subject);
             end++)
            is_named |= columns[end].heading.size == subject.size;
        for (size_t i = first; i < (is_named ? end : end - 1); i++) {
            struct pmu_grid_cell *heading = &columns[i].heading;
            if (heading->size == subject.size)
                continue;
            heading->size -= (uint32_t)(subject.size + strlen("()"));
            heading->width = (uint32_t)pmu_terminal_width(pmu_grid_text(grid, *heading));
            set_width(&columns[i]);
        }
    }
}

void pmu_grid_fit(struct pmu_grid *grid, size_t width)
{
    if (fits(grid, UINT32_MAX, width))
        return;
    shorten_headings(grid);
    size_t most = PMU_MAX(width, NARROWEST_NAME);
    if (fits(grid, NARROWEST_NAME, width))
        while (!fits(grid, most, width))
            most--;
    pmu_each (column, &grid->columns)
        column->width = width_with_names_at(column, most);
}

void pmu_put_grid_cell(struct pmu_buffer *out, const struct pmu_grid *grid, size_t column,
                       struct pmu_grid_cell cell)
{
    const struct pmu_grid_column *layout = &grid->columns.at[column];
    struct pmu_span text = pmu_grid_text(grid, cell);
    if (cell.width > layout->width) {
        pmu_put_repeated(out, ' ', layout->width - pmu_put_shortened(out, text, layout->width));
        return;
    }
    size_t blanks = layout->width - cell.width;
    size_t after = !layout->is_numeric ? blanks : cell.is_number ? layout->tail - cell.tail : 0;
    pmu_put_repeated(out, ' ', blanks - after);
    pmu_put_span(out, text);
    pmu_put_repeated(out, ' ', after);
}
