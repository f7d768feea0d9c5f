// Orders and cuts a table as --fields, --sort-by, --top and --percent-limit ask.
#pragma once

#include "libtrace/base/list.h"
#include "libtrace/model/table.h"

struct pmu_arrangement {
    struct pmu_list fields;
    struct pmu_list sort_by;
    uint64_t top;         // 0 for all
    double percent_limit; // 0 for all
    // A column, or NULL. `top` counts anew from each row where its value changes.
    const char *top_within;
};

// Sorts numbers from the greatest, and keys, addresses and text from the least; "COLUMN:asc" or
// ":desc" says otherwise. A row stays if any of its shares reaches the limit. Rows that are cut
// are counted in the note "rows_cut". An unknown column is a usage error that lists the known.
// A column is named by its name or its heading; "pct" also stands for every "pct(EVENT)". The
// columns that --fields leaves out are hidden, after the others.
PMU_MUST_CHECK struct pmu_error *pmu_table_arrange(struct pmu_table *table,
                                                   const struct pmu_arrangement *arrangement);

// The COLUMN of "COLUMN", "COLUMN:asc" or "COLUMN:desc", to be freed. The direction is 0, 1 or -1.
char *pmu_sort_column(const char *word, int *direction);

// Puts these columns first, in this order, and hides the others.
void pmu_table_show_columns(struct pmu_table *table, const pmu_u32_vec *shown);
