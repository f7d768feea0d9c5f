// A table's cells as people read them: rounded, grouped, escaped and measured.
// A zeroed grid is empty.
#pragma once

#include "libtrace/model/table.h"

enum {
    PMU_GRID_GAP = 2 // blanks between the columns of aligned text
};

// One of the functions of escape.h.
typedef void pmu_text_writer(struct pmu_buffer *out, struct pmu_span text);

struct pmu_grid_cell {
    size_t offset; // in the grid's text
    uint32_t size, width;
    uint32_t tail; // of a number, the width from its point on
    bool is_number;
};

struct pmu_grid_column {
    struct pmu_grid_cell heading;
    bool is_numeric;
    // The greatest of each in all the rows so far, so that later rows stay in line.
    uint32_t whole, tail, widest;
    uint32_t figures; // the widest number among its names, which is never shortened
    uint32_t width;   // to lay it out in
};

struct pmu_grid {
    PMU_VEC(struct pmu_grid_column) columns;
    PMU_VEC(struct pmu_grid_cell) cells; // row after row
    struct pmu_buffer text;
};

void pmu_grid_deinit(struct pmu_grid *grid);

// Replaces the rows by the table's. The first rows decide which columns are numeric.
void pmu_grid_fill(struct pmu_grid *grid, const struct pmu_table *table, const pmu_u32_vec *shown,
                   pmu_text_writer *put_text);

// Shortens the headings, and then the widest names, until the grid fits. If that would leave names
// past reading, only those wider than `width` itself are shortened.
void pmu_grid_fit(struct pmu_grid *grid, size_t width);

static inline const struct pmu_grid_cell *pmu_grid_row(const struct pmu_grid *grid, size_t row)
{
    return grid->cells.at + row * grid->columns.count;
}

static inline struct pmu_span pmu_grid_text(const struct pmu_grid *grid, struct pmu_grid_cell cell)
{
    return pmu_span_head(pmu_span_after(pmu_buffer_span(&grid->text), cell.offset), cell.size);
}

// Puts a cell at exactly its column's width, with decimal points in line.
void pmu_put_grid_cell(struct pmu_buffer *out, const struct pmu_grid *grid, size_t column,
                       struct pmu_grid_cell cell);

// "1,234,567"
void pmu_put_grouped(struct pmu_buffer *out, uint64_t value);
