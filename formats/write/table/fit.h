// Fits a grid to a width. Numbers are never shortened.
#pragma once

#include "formats/write/table/grid.h"

struct pmu_fit {
    size_t room;        // in the units of the grid's typeface
    bool may_shorten;   // text; otherwise only spare columns give way
    bool may_split;     // the table into bands
    bool keeps_columns; // as their headings are out already
};

// Wraps headings, leaves out spare columns, and shortens text, in that order and as far as needed.
// Sets the width of each column.
void pmu_grid_fit(struct pmu_grid *grid, struct pmu_fit fit);

// A table that is still too wide is written in bands, one below the other. This gives the grid the
// keys among `all`, and as many of the other columns from `from` on as fit, in whole groups if it
// can. Returns where the next band starts.
size_t pmu_grid_pick_band(struct pmu_grid *grid, const pmu_grid_columns *all, size_t from);

// With the gaps between the columns.
size_t pmu_grid_width(const struct pmu_grid *grid);
