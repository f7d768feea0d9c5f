// A table's cells as people read them: rounded, grouped, escaped and measured.
// A grid with only its typeface set is empty.
#pragma once

#include "formats/write/table/shorten.h"
#include "libtrace/model/table.h"

// One of the functions of escape.h.
typedef void pmu_text_writer(struct pmu_buffer *out, struct pmu_span text);

// How a format for people takes text, and how wide it sets it.
struct pmu_typeface {
    pmu_text_writer *put_text;
    pmu_measurer *measure;
    unsigned gap; // between columns
};

struct pmu_grid_cell {
    size_t offset; // in the grid's text
    uint32_t size, width;
    // A figure such as "12.5 ± 0.3" has a whole part, a fraction with its point, and a rest.
    // These are the sizes of the first two, and are 0 in other cells.
    uint32_t whole, fraction;
};

// The lines of a heading, from the top.
enum pmu_heading_line {
    PMU_GROUP_LINE,
    PMU_UPPER_LINE, // empty unless the heading is wrapped
    PMU_LOWER_LINE,
    PMU_HEADING_LINES,
};

struct pmu_grid_column {
    uint32_t number; // among the grid's columns
    uint32_t source; // among the table's
    enum pmu_column_style style;
    unsigned spare;
    bool is_key, is_numeric;
    struct pmu_grid_cell heading[PMU_HEADING_LINES];
    // The greatest widths in all the rows so far, so that later rows stay in line.
    uint32_t whole, fraction, rest; // of the parts of figures
    uint32_t widest;                // of other cells
    uint32_t indentation;           // of names
    uint32_t longest_fraction;      // in bytes
    uint32_t width;                 // to lay it out in
};

typedef PMU_VEC(struct pmu_grid_column) pmu_grid_columns;

struct pmu_grid {
    const struct pmu_typeface *face;
    pmu_grid_columns columns; // those that are to be written
    size_t room;              // that it is fitted to
    size_t row_size;
    PMU_VEC(struct pmu_grid_cell) cells; // row after row, with those of columns that were left out
    struct pmu_buffer text;
    size_t headings_size; // the start of the text, which outlasts the rows
    // By column: the line that is being written, and what its row has left for further lines.
    PMU_VEC(struct pmu_grid_cell) line, left;
};

void pmu_grid_deinit(struct pmu_grid *grid);

// Replaces the rows by the table's. The first rows decide which columns are numeric.
void pmu_grid_fill(struct pmu_grid *grid, const struct pmu_table *table, const pmu_u32_vec *shown);

// A cell for text that is escaped already, and that is not in the grid's own.
struct pmu_grid_cell pmu_grid_add(struct pmu_grid *grid, struct pmu_span text, bool is_code);

static inline struct pmu_grid_cell *pmu_grid_at(const struct pmu_grid *grid, size_t row,
                                                const struct pmu_grid_column *column)
{
    return grid->cells.at + row * grid->row_size + column->number;
}

static inline struct pmu_span pmu_grid_text(const struct pmu_grid *grid, struct pmu_grid_cell cell)
{
    return pmu_span_head(pmu_span_after(pmu_buffer_span(&grid->text), cell.offset), cell.size);
}

static inline bool pmu_grid_is_code(const struct pmu_grid_column *column)
{
    return column->style >= PMU_STYLE_NAME;
}

// The width of a column's cells.
static inline uint32_t pmu_grid_body_width(const struct pmu_grid_column *column)
{
    return PMU_MAX(column->widest, column->whole + column->fraction) + column->rest;
}

// Sets `line` to the first line of a row, or to the next. False if there is none.
bool pmu_grid_take_line(struct pmu_grid *grid, size_t row, bool is_first);

// How many columns, from this one on, stand under its group's heading. It is 1 without a group.
size_t pmu_grid_span(const struct pmu_grid *grid, const struct pmu_grid_column *column);

// The first line that is written, and the one in which the groups stand. They move down where none
// of their columns has an upper line.
enum pmu_heading_line pmu_grid_top_line(const struct pmu_grid *grid);

// These put a cell or a line of a heading at exactly its column's width, in a fixed-width face.
void pmu_put_grid_cell(struct pmu_buffer *out, const struct pmu_grid *grid,
                       const struct pmu_grid_column *column, struct pmu_grid_cell cell);
void pmu_put_grid_heading(struct pmu_buffer *out, const struct pmu_grid *grid,
                          const struct pmu_grid_column *column, enum pmu_heading_line line);
