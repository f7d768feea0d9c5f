// Cells that profiles and branch reports both make. Each is missing where it has no value.
#pragma once

#include "libtrace/aggregate/histogram.h"
#include "libtrace/model/names.h"
#include "libtrace/model/table.h"

static inline struct pmu_cell pmu_cell_count_if(bool is_known, uint64_t count)
{
    return is_known ? pmu_cell_count(count) : (struct pmu_cell){0};
}

static inline struct pmu_cell pmu_cell_ratio(uint64_t part, uint64_t whole)
{
    return whole ? pmu_cell_real((double)part / (double)whole) : (struct pmu_cell){0};
}

static inline struct pmu_cell pmu_cell_percent(uint64_t part, uint64_t whole)
{
    return whole ? pmu_cell_real(100 * (double)part / (double)whole) : (struct pmu_cell){0};
}

static inline struct pmu_cell pmu_cell_quantile(const struct pmu_histogram *histogram,
                                                unsigned percent)
{
    return histogram->total ? pmu_cell_count(pmu_histogram_quantile(histogram, percent))
                            : (struct pmu_cell){0};
}

// Empties the buffer into a cell.
static inline struct pmu_cell pmu_take_text_cell(struct pmu_table *table, struct pmu_buffer *text)
{
    struct pmu_span taken = pmu_buffer_span(text);
    text->count = 0;
    return taken.size ? pmu_table_span(table, taken) : (struct pmu_cell){0};
}

// A cell of another table, for this one.
static inline struct pmu_cell pmu_copy_cell(struct pmu_table *table, struct pmu_cell cell)
{
    return cell.kind == PMU_CELL_TEXT ? pmu_table_text(table, cell.text) : cell;
}

// The position of a column, or 0 if there is none.
static inline size_t pmu_column_named(const struct pmu_table *table, const char *name)
{
    size_t column = 0;
    return pmu_table_find_column(table, name, &column) ? column : 0;
}
