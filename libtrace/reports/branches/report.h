// The tables of pmu-lbr, made from a profile.
#pragma once

#include "libtrace/reports/branches/code_location.h"
#include "libtrace/reports/branches/profile.h"

// Columns that are usually hidden. Rows about the same thing, in the same or another
// variant, are adjacent and have the same rank.
#define PMU_COLUMN_SYMOFF "symoff"
#define PMU_COLUMN_RANK "rank"

// The parts of a row's place, which come last if the request asks. Each is missing where the end
// lies in no named function, and the last one also where the ends lie in two.
enum pmu_place_part {
    PMU_FROM_PLACE, // such as "main+0x10"
    PMU_TO_PLACE,
    PMU_FROM_OFFSET, // in the function
    PMU_TO_OFFSET,
    PMU_PLACE_PARTS,
};

// More flags for columns.
enum {
    PMU_COLUMN_COMPARED = 1 << 9, // shown for each variant when they are set side by side
    PMU_COLUMN_OF_SUMS = 1 << 10, // a figure that -s keeps, as it does all additive ones
    PMU_COLUMN_LISTING = 1 << 11, // the disassembly
    // The report fills these in, with the row's share of all weights or of all counts.
    PMU_COLUMN_OF_WEIGHT = 1 << 12,
    PMU_COLUMN_OF_COUNT = 1 << 13,
    PMU_BRANCH_COLUMN_FLAGS = (1 << 14) - (1 << 9),
};

struct pmu_row_builder;
struct pmu_view_item;

// A new view is a file with one of these, and an option.
struct pmu_branch_view {
    const char *name;
    enum pmu_branch_detail detail;
    const struct pmu_column *columns;
    size_t column_count;
    const char *measure; // the column that `change` compares with the baseline's
    // Finds the items of the builder's flow, and calls pmu_add_item() for each.
    void (*find_items)(struct pmu_row_builder *builder);
    // Calls pmu_add_row() for an item, or for a sum of items.
    void (*add_rows)(struct pmu_row_builder *builder, const struct pmu_view_item *item);
    bool needs_code;
    bool shares_cycles; // its pct is of the timed cycles
    bool lists_insns;   // it walks through whole functions, which are then kept decoded
    bool is_of_edges;   // filters and keys apply to both ends of an item, and not only to the first
};

extern const struct pmu_branch_view pmu_blocks_view, pmu_hist_view, pmu_edges_view,
    pmu_branches_view, pmu_indirect_view, pmu_basic_blocks_view, pmu_loops_view, pmu_calls_view;

struct pmu_branch_request {
    const struct pmu_branch_view *view;
    struct pmu_selection selection;
    struct pmu_list sort; // the keys of -s
    const char *by;       // a key, or NULL
    const char *baseline; // one of its values, or NULL
    uint64_t interval;    // of the key `time`, in nanoseconds; 0 for the default
    bool disassembles;    // fills the column "disasm" with a line for each instruction
    bool splits_places;   // adds the hidden columns of enum pmu_place_part
    bool is_partial;      // so that it may be empty, if a filter is the cause
};

enum pmu_branch_detail pmu_detail_of_request(const struct pmu_branch_request *request);

// Gives an empty profile the keys that the request needs.
PMU_MUST_CHECK struct pmu_error *pmu_set_branch_keys(struct pmu_branch_profile *profile,
                                                     const struct pmu_branch_request *request);

bool pmu_has_branch_stacks(const struct pmu_branch_profile *profile);

// Fails if the input cannot support a view of this detail, saying why.
PMU_MUST_CHECK struct pmu_error *pmu_check_branch_input(struct pmu_branch_profile *profile,
                                                        enum pmu_branch_detail detail,
                                                        struct pmu_notes *notes);

// The same once the notes have the totals of all flows. Warns of what the view lacks.
PMU_MUST_CHECK struct pmu_error *pmu_check_branch_totals(const struct pmu_branch_request *request,
                                                         struct pmu_notes *notes);

// Makes the table, hottest rows first, and accounts for the input in `notes`.
PMU_MUST_CHECK struct pmu_error *pmu_branch_report(struct pmu_branch_profile *profile,
                                                   struct pmu_branch_request *request,
                                                   struct pmu_table *table,
                                                   struct pmu_notes *notes);

// Keeps the rows of the first `count` ranks, in the table's order. Unless `within` is NULL, it
// counts anew from each row where that column's value changes.
void pmu_keep_top_ranks(struct pmu_table *table, uint64_t count, const char *within);

// Notes the qualifiers of the table's functions, and its runs, for the programs that read it.
void pmu_note_branch_table(struct pmu_branch_profile *profile, struct pmu_table *table);
