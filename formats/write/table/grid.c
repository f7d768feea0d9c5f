#include "formats/write/table/grid.h"

#include "formats/write/table/numbers.h"

// A real below this is written with an exponent, unless its column has a number of decimals.
static const double smallest_plain = 1e-6;

void pmu_grid_deinit(struct pmu_grid *grid)
{
    pmu_vec_deinit(&grid->columns);
    pmu_vec_deinit(&grid->cells);
    pmu_buffer_deinit(&grid->text);
    pmu_vec_deinit(&grid->line);
    pmu_vec_deinit(&grid->left);
}

static void put_rounded(struct pmu_buffer *out, double value, const struct pmu_column *column)
{
    int decimals = column->decimals ? (int)column->decimals : pmu_usual_decimals(value);
    if (!column->decimals && value != 0 && fabs(value) < smallest_plain) {
        pmu_putf(out, "%.*e", PMU_USUAL_DIGITS - 1, value);
    } else if (column->style == PMU_STYLE_PERCENT && value > 99 && value < 100 &&
               value >= 100 - pow(10, -decimals) / 2) {
        // A part of a whole does not read as all of it.
        pmu_putf(out, ">%.*f", decimals, 100 - pow(10, -decimals));
    } else {
        pmu_put_figure(out, value, decimals);
    }
}

// Keys, such as a pid, are names for things: they are not grouped.
static void put_number(struct pmu_buffer *out, struct pmu_cell cell,
                       const struct pmu_column *column)
{
    bool is_key = column->role == PMU_COLUMN_KEY;
    if (is_key && cell.kind == PMU_CELL_REAL && column->decimals) {
        pmu_putf(out, "%.*f", (int)column->decimals, cell.real);
    } else if (is_key || cell.kind == PMU_CELL_ADDRESS) {
        pmu_put_cell(out, cell);
    } else if (cell.kind == PMU_CELL_REAL) {
        put_rounded(out, cell.real, column);
    } else {
        bool is_negative = cell.kind == PMU_CELL_INTEGER && cell.integer < 0;
        pmu_put(out, is_negative ? "-" : "");
        pmu_put_grouped(out, is_negative ? -cell.count : cell.count);
    }
    if (column->style == PMU_STYLE_PERCENT)
        pmu_put_char(out, '%');
}

static bool is_figure(struct pmu_cell cell, const struct pmu_column *column)
{
    return cell.kind == PMU_CELL_TEXT
               ? column->style == PMU_STYLE_FIGURE && strpbrk(cell.text, "0123456789")
               : cell.kind != PMU_CELL_MISSING;
}

static bool is_numeric(const struct pmu_table *table, size_t number)
{
    const struct pmu_column *column = &table->columns.at[number];
    if (column->style != PMU_STYLE_PLAIN)
        return column->style == PMU_STYLE_PERCENT || column->style == PMU_STYLE_FIGURE;
    bool has_number = false;
    for (size_t row = 0; row < table->row_count - table->summary_rows; row++) {
        struct pmu_cell cell = pmu_table_row(table, row)[number];
        if (cell.kind == PMU_CELL_TEXT && *cell.text)
            return false;
        has_number |= is_figure(cell, column);
    }
    return has_number || column->role != PMU_COLUMN_KEY;
}

// The cell of the text from `offset` on.
static struct pmu_grid_cell close_cell(struct pmu_grid *grid, size_t offset, bool is_code)
{
    struct pmu_span text = pmu_span_after(pmu_buffer_span(&grid->text), offset);
    return (struct pmu_grid_cell){offset, (uint32_t)text.size,
                                  (uint32_t)grid->face->measure(text, is_code)};
}

struct pmu_grid_cell pmu_grid_add(struct pmu_grid *grid, struct pmu_span text, bool is_code)
{
    size_t offset = grid->text.count;
    pmu_put_span(&grid->text, text);
    return close_cell(grid, offset, is_code);
}

static uint32_t width_of_start(const struct pmu_grid *grid, struct pmu_grid_cell cell, size_t size)
{
    return size == cell.size
               ? cell.width
               : (uint32_t)grid->face->measure(pmu_span(grid->text.at + cell.offset, size), false);
}

static void measure_figure(struct pmu_grid *grid, struct pmu_grid_column *column,
                           struct pmu_grid_cell *cell)
{
    const char *text = grid->text.at + cell->offset;
    const char *blank = memchr(text, ' ', cell->size);
    uint32_t size = blank ? (uint32_t)(blank - text) : cell->size;
    const char *point = memchr(text, '.', size);
    cell->whole = point ? (uint32_t)(point - text) : size;
    cell->fraction = size - cell->whole;
    uint32_t whole = width_of_start(grid, *cell, cell->whole);
    uint32_t value = width_of_start(grid, *cell, size);
    column->whole = PMU_MAX(column->whole, whole);
    column->fraction = PMU_MAX(column->fraction, value - whole);
    column->longest_fraction = PMU_MAX(column->longest_fraction, cell->fraction);
    column->rest = PMU_MAX(column->rest, cell->width - value);
}

static struct pmu_grid_cell add_heading(struct pmu_grid *grid, const char *text)
{
    size_t offset = grid->text.count;
    grid->face->put_text(&grid->text, pmu_span_of(text));
    return close_cell(grid, offset, false);
}

static void add_columns(struct pmu_grid *grid, const struct pmu_table *table,
                        const pmu_u32_vec *shown)
{
    for (uint32_t i = 0; i < shown->count; i++) {
        const struct pmu_column *source = &table->columns.at[shown->at[i]];
        struct pmu_grid_column column = {i,
                                         shown->at[i],
                                         source->style,
                                         source->spare,
                                         source->role == PMU_COLUMN_KEY,
                                         is_numeric(table, shown->at[i])};
        column.heading[PMU_GROUP_LINE] = add_heading(grid, source->group ?: "");
        column.heading[PMU_LOWER_LINE] = add_heading(grid, source->label ?: source->name);
        pmu_vec_push(&grid->columns, column);
    }
    grid->row_size = shown->count;
    grid->headings_size = grid->text.count;
}

void pmu_grid_fill(struct pmu_grid *grid, const struct pmu_table *table, const pmu_u32_vec *shown)
{
    if (!grid->row_size)
        add_columns(grid, table, shown);
    grid->text.count = grid->headings_size;
    grid->cells.count = 0;
    pmu_vec_extend_to(&grid->cells, table->row_count * grid->row_size);
    for (size_t row = 0; row < table->row_count; row++) {
        pmu_each (column, &grid->columns) {
            const struct pmu_column *source = &table->columns.at[column->source];
            struct pmu_cell value = pmu_table_row(table, row)[column->source];
            struct pmu_grid_cell *cell = pmu_grid_at(grid, row, column);
            size_t offset = grid->text.count;
            if (value.kind == PMU_CELL_TEXT)
                grid->face->put_text(&grid->text, pmu_span_of(value.text));
            else if (value.kind == PMU_CELL_MISSING)
                pmu_put(&grid->text, "n/a");
            else
                put_number(&grid->text, value, source);
            *cell = close_cell(grid, offset, pmu_grid_is_code(column));
            if (column->is_numeric && is_figure(value, source))
                measure_figure(grid, column, cell);
            else
                column->widest = PMU_MAX(column->widest, cell->width);
            if (column->style == PMU_STYLE_NAME && cell->size && grid->text.at[offset] == ' ') {
                struct pmu_span blanks = pmu_span_leading(pmu_grid_text(grid, *cell), " ");
                uint32_t width = (uint32_t)grid->face->measure(blanks, true);
                column->indentation = PMU_MAX(column->indentation, width);
            }
        }
    }
}

bool pmu_grid_take_line(struct pmu_grid *grid, size_t row, bool is_first)
{
    pmu_vec_extend_to(&grid->line, grid->columns.count);
    pmu_vec_extend_to(&grid->left, grid->columns.count);
    bool has_line = is_first;
    for (size_t i = 0; i < grid->columns.count; i++) {
        const struct pmu_grid_column *column = &grid->columns.at[i];
        struct pmu_grid_cell *line = &grid->line.at[i], *left = &grid->left.at[i];
        *line = is_first ? *pmu_grid_at(grid, row, column) : *left;
        *left = (struct pmu_grid_cell){0};
        has_line |= line->size > 0;
        if (column->style != PMU_STYLE_PROSE || line->width <= column->width)
            continue;
        pmu_measurer *measure = grid->face->measure;
        struct pmu_span rest = pmu_grid_text(grid, *line);
        struct pmu_span words = pmu_take_wrapped(&rest, (struct pmu_room){column->width, measure});
        *left = (struct pmu_grid_cell){line->offset + line->size - rest.size, (uint32_t)rest.size,
                                       (uint32_t)measure(rest, false)};
        line->size = (uint32_t)words.size;
        line->width = (uint32_t)measure(words, false);
    }
    return has_line;
}

size_t pmu_grid_span(const struct pmu_grid *grid, const struct pmu_grid_column *column)
{
    struct pmu_span group = pmu_grid_text(grid, column->heading[PMU_GROUP_LINE]);
    size_t span = 1;
    while (group.size && column + span < grid->columns.at + grid->columns.count &&
           pmu_span_equal(pmu_grid_text(grid, column[span].heading[PMU_GROUP_LINE]), group))
        span++;
    return span;
}

enum pmu_heading_line pmu_grid_top_line(const struct pmu_grid *grid)
{
    enum pmu_heading_line top = PMU_LOWER_LINE;
    pmu_each (column, &grid->columns) {
        bool has_group = column->heading[PMU_GROUP_LINE].size;
        bool has_upper = column->heading[PMU_UPPER_LINE].size;
        if (has_group && has_upper)
            return PMU_GROUP_LINE;
        if (has_group || has_upper)
            top = PMU_UPPER_LINE;
    }
    return top;
}

static void put_between_blanks(struct pmu_buffer *out, const struct pmu_grid *grid,
                               struct pmu_grid_cell cell, size_t before, size_t after)
{
    pmu_put_repeated(out, ' ', before);
    pmu_put_span(out, pmu_grid_text(grid, cell));
    pmu_put_repeated(out, ' ', after);
}

void pmu_put_grid_cell(struct pmu_buffer *out, const struct pmu_grid *grid,
                       const struct pmu_grid_column *column, struct pmu_grid_cell cell)
{
    size_t blanks = column->width - PMU_MIN(cell.width, column->width);
    if (!cell.whole) {
        size_t after = column->is_numeric ? PMU_MIN(column->rest, blanks) : blanks;
        put_between_blanks(out, grid, cell, blanks - after, after);
        return;
    }
    struct pmu_span text = pmu_grid_text(grid, cell);
    size_t size = cell.whole + cell.fraction, value = width_of_start(grid, cell, size);
    size_t within = column->fraction - (value - width_of_start(grid, cell, cell.whole));
    size_t after = column->rest - (cell.width - value);
    pmu_put_repeated(out, ' ', blanks - within - after);
    pmu_put_span(out, pmu_span_head(text, size));
    pmu_put_repeated(out, ' ', within);
    pmu_put_span(out, pmu_span_after(text, size));
    pmu_put_repeated(out, ' ', after);
}

void pmu_put_grid_heading(struct pmu_buffer *out, const struct pmu_grid *grid,
                          const struct pmu_grid_column *column, enum pmu_heading_line line)
{
    size_t blanks = column->width - column->heading[line].width;
    size_t after = column->is_numeric ? 0 : blanks;
    size_t body = pmu_grid_body_width(column);
    if (column->rest && body > column->heading[line].width) // centred over values and intervals
        after = (body - column->heading[line].width) / 2;
    put_between_blanks(out, grid, column->heading[line], blanks - after, after);
}
