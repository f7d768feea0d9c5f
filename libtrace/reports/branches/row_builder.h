// Turns the items that a view finds into the rows of its table, one by one or added up by the keys
// of -s. Private to the report and its views.
#pragma once

#include "libtrace/aggregate/cells.h"
#include "libtrace/reports/branches/report_keys.h"
#include "libtrace/reports/branches/sites.h"

// The figures that add up. A view uses those that it needs.
struct pmu_branch_sums {
    uint64_t weight; // what `pct` is a share of, and what orders the rows
    uint64_t count;  // orders rows of equal weight
    struct pmu_outcomes taken, not_taken;
    uint64_t timed, cycles, saturated, trips, exits;
    double timed_insns; // NAN if some of the code is unknown
    struct pmu_penalty penalty;
};

// One thing that a view reports on, such as a range or an edge.
struct pmu_view_item {
    struct pmu_code_location ends[2]; // the same twice, for a single location
    struct pmu_branch_sums sums;
    enum pmu_branch_kind kind;
    uint16_t cycles;                    // for that key; 0 if unknown
    const struct pmu_flow_range *range; // whose cycles it has, or NULL
    const void *detail;                 // the view's own; NULL in a sum
};

typedef PMU_VEC(struct pmu_view_item) pmu_item_vec;

// An item or a sum, and its rows.
struct pmu_report_entry {
    uint64_t weight, count;
    pmu_tuple tuple;
    pmu_tuple functions; // that it shows, as a tuple of the merged catalog
    pmu_id module;
    pmu_id symbols[2], scopes[2]; // of its ends
    uint64_t executions;
    const char *own_place; // if that of its tuple is made of source lines
    uint32_t variant, first_row, row_count;
    uint32_t whole; // the total that its shares are of
};

enum {
    PMU_MOST_VIEW_COLUMNS = 32,
    PMU_OUTCOMES = 3, // any, PMU_BRANCH_MISPREDICTED and PMU_BRANCH_PREDICTED
};

struct pmu_row_builder {
    struct pmu_table *table;
    struct pmu_notes *notes;
    struct pmu_branch_request *request;
    struct pmu_run *run; // the merged catalog's
    struct pmu_merged_catalog *merged;
    pmu_report_keys keys;
    // By the view's column: the table's, plus one, or 0 if it is left out.
    size_t positions[PMU_MOST_VIEW_COLUMNS];

    // It has the tuples of the entries and, with -s, their cycles. Its keys are `keys`, and without
    // -s also symoff and dso.
    struct pmu_aggregate lines;
    PMU_VEC(struct pmu_report_entry) entries;
    PMU_VEC(struct pmu_branch_sums)
    totals;                        // of each variant, and with the key `time`, of each interval
    struct pmu_map total_of_whole; // by variant and interval; plus one
    PMU_VEC(struct pmu_branch_sums) sums; // with -s, by entry
    struct pmu_map entry_of_tuple;        // with -s; plus one
    bool lacks_addresses;

    // The stacks at hand.
    struct pmu_flow flow;
    pmu_tuple context;
    uint32_t variant, whole;

    // For the view's add_rows().
    struct pmu_report_entry *entry;
    const struct pmu_branch_sums *total;       // that its shares are of
    struct pmu_histogram cycles[PMU_OUTCOMES]; // by the outcome of the branch that led there
    struct pmu_buffer text;
};

void pmu_row_builder_deinit(struct pmu_row_builder *builder);

static inline bool pmu_is_summing(const struct pmu_row_builder *builder)
{
    return builder->request->sort.count > 0;
}

// Whether a key tells the instructions of one function apart by their source.
bool pmu_sums_by_source(const struct pmu_row_builder *builder);

// Sets the stacks at hand.
void pmu_set_context(struct pmu_row_builder *builder, pmu_tuple context, uint32_t variant);

// Leaves in `items` those that the user picked. What --dsos and --symbols leave out does not count
// towards shares, and what --start leaves out does.
void pmu_add_items(struct pmu_row_builder *builder, pmu_item_vec *items);

// Makes the rows of -s, after the last items.
void pmu_add_rows_of_sums(struct pmu_row_builder *builder);

// `cells` is by the view's columns.
void pmu_add_row(struct pmu_row_builder *builder, const struct pmu_cell *cells);

void pmu_set_column_flags(struct pmu_row_builder *builder, size_t column, unsigned flags);

// The ranges of the flow, with their cycles as their weight.
void pmu_find_ranges(struct pmu_row_builder *builder, pmu_item_vec *items);

// Fills three cells: the module, the symbol and the source line.
void pmu_name_cells(struct pmu_row_builder *builder, struct pmu_cell *cells,
                    struct pmu_code_location at);

// Each of these is missing if it is unknown.
struct pmu_cell pmu_address_cell(const struct pmu_row_builder *builder,
                                 struct pmu_code_location at);
struct pmu_cell pmu_line_cell(struct pmu_row_builder *builder, struct pmu_code_location at);
// And this one also unless it was asked for.
struct pmu_cell pmu_disassembly_cell(struct pmu_row_builder *builder,
                                     const struct pmu_view_item *item);

// Takes what has been put in `text`. Missing if that is nothing.
static inline struct pmu_cell pmu_built_text(struct pmu_row_builder *builder)
{
    return pmu_take_text_cell(builder->table, &builder->text);
}

// The rows of a view's table of columns for pmu_name_cells(), from the index `first` on.
#define PMU_NAME_COLUMNS(first, prefix)       \
    [first] = {prefix "dso"}, {prefix "sym"}, \
    {                                         \
        prefix "srcline"                      \
    }

#define PMU_SUM_COLUMN(name, flags)            \
    {                                          \
        name, NULL, PMU_COLUMN_ADDITIVE, flags \
    }
#define PMU_FIGURE_COLUMN(name, decimals, flags)        \
    {                                                   \
        name, NULL, PMU_COLUMN_DERIVED, flags, decimals \
    }
