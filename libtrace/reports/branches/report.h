// The tables of pmu-lbr, made from a profile.
#pragma once

#include "libtrace/reports/branches/profile.h"
#include "libtrace/reports/branches/spot.h"

// Columns that every table has, usually hidden. Rows about the same thing, in the same or another
// variant, are adjacent and have the same rank.
#define PMU_COLUMN_SYMOFF "symoff"
#define PMU_COLUMN_RANK "rank"

// More flags for columns.
enum {
    PMU_COLUMN_FINE = 1 << 8,     // detail that formats for people leave out unless asked
    PMU_COLUMN_COMPARED = 1 << 9, // shown for each variant when they are set side by side
};

struct pmu_draft;

struct pmu_branch_view {
    const char *name;
    enum pmu_branch_detail detail;
    bool needs_code;
    const struct pmu_column *columns;
    size_t column_count;
    const char *measure; // the column that `change` compares with the baseline's
    // Adds the rows of one variant.
    void (*add_rows)(struct pmu_draft *draft);
};

extern const struct pmu_branch_view pmu_blocks_view, pmu_hist_view, pmu_edges_view,
    pmu_branches_view, pmu_indirect_view, pmu_basic_blocks_view, pmu_loops_view, pmu_calls_view;

struct pmu_branch_request {
    const struct pmu_branch_view *view;
    struct pmu_selection selection;
    const char *baseline; // a variant, or NULL
    bool disassembles;    // fills the column "disasm" with a line for each instruction
};

// Fails if the input cannot support a view of this detail, saying why.
PMU_MUST_CHECK struct pmu_error *pmu_check_branch_input(const struct pmu_branch_profile *profile,
                                                        enum pmu_branch_detail detail,
                                                        struct pmu_notes *notes);

// Makes the table, hottest rows first, and accounts for the input in `notes`.
PMU_MUST_CHECK struct pmu_error *pmu_branch_report(struct pmu_branch_profile *profile,
                                                   struct pmu_branch_request *request,
                                                   struct pmu_table *table,
                                                   struct pmu_notes *notes);

// The columns that the keys of -s stand for, in a table of edges or calls.
PMU_MUST_CHECK struct pmu_error *pmu_rollup_columns(const struct pmu_list *keys,
                                                    struct pmu_list *columns);

// Replaces a table of edges or calls with its sums by these columns, and by `by` unless NULL.
void pmu_roll_up(struct pmu_table *table, const struct pmu_list *columns, const char *by);

// Keeps the rows of the first `count` ranks, in the table's order.
void pmu_keep_top_ranks(struct pmu_table *table, uint64_t count);
