// Turns the items that a view finds into the rows of its table, one by one or added up by the keys
// of -s. Private to the report and its views.
#pragma once

#include "libtrace/aggregate/cells.h"
#include "libtrace/aggregate/compare.h"
#include "libtrace/reports/branches/penalties.h"
#include "libtrace/reports/branches/report_keys.h"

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

struct pmu_row_size {
    uint64_t weight, count;
};

// An item or a sum, and its rows.
struct pmu_report_entry {
    struct pmu_row_size size;  // what its shares are made of
    struct pmu_row_size order; // the same, unless the view ranks it otherwise
    const char *place;         // of an item, such as "main+0x10..+0x2c"
    pmu_id module;
    pmu_tuple tuple;
    pmu_tuple functions; // that it shows, as a tuple of the merged catalog
    uint32_t variant, first_row, row_count;
    uint32_t whole; // the total that its shares are of
    uint32_t line;  // see line_up.h
};

enum {
    PMU_MOST_VIEW_COLUMNS = 32
};

// Texts of the table, by an id of the catalog. NULL until they are asked for.
typedef PMU_VEC(const char *) pmu_text_cache;

struct pmu_row_builder {
    struct pmu_table *table;
    struct pmu_notes *notes;
    struct pmu_branch_request *request;
    struct pmu_run *run; // the merged catalog's
    struct pmu_merged_catalog *merged;
    pmu_report_keys keys;
    // By the view's column: the table's, plus one, or 0 if it is left out.
    size_t positions[PMU_MOST_VIEW_COLUMNS];
    size_t place_parts; // the table's first column of them, or 0
    pmu_text_cache modules, functions, source_lines;

    struct pmu_aggregate lines; // it has the tuples of `keys` and, with -s, the cycles of the sums
    struct pmu_comparison comparison;
    PMU_VEC(struct pmu_report_entry) entries;
    PMU_VEC(struct pmu_code_location) ends; // two for each entry, where variants have places
    bool lacks_addresses;

    // Until pmu_finish_rows().
    size_t first_entry;
    PMU_SET(uint64_t) wholes;             // each variant, and with the key `time`, each interval
    PMU_VEC(struct pmu_row_size) totals;  // by whole
    PMU_SET(pmu_tuple) sum_keys;          // with -s
    PMU_VEC(struct pmu_branch_sums) sums; // by key

    // The stacks at hand.
    struct pmu_flow flow;
    pmu_tuple context;
    uint32_t variant, whole;

    // For the view's add_rows().
    struct pmu_report_entry *entry;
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

// Sets the stacks at hand. Variants must come in their order.
void pmu_set_context(struct pmu_row_builder *builder, pmu_tuple context);

// Returns whether the user picked it. What --dsos and --symbols leave out does not count towards
// shares, and what --start leaves out does.
bool pmu_add_item(struct pmu_row_builder *builder, const struct pmu_view_item *item);

// A range of the flow, with its cycles as its weight.
void pmu_add_range(struct pmu_row_builder *builder, const struct pmu_flow_range *range);

// After the last item, makes the rows of -s and fills in the shares. Any further items start anew.
// Returns whether all shares of weight are known.
bool pmu_finish_rows(struct pmu_row_builder *builder);

// `cells` is by the view's columns.
void pmu_add_row(struct pmu_row_builder *builder, const struct pmu_cell *cells);

// These last as long as the table.
const char *pmu_module_text(struct pmu_row_builder *builder, pmu_id module);
const char *pmu_function_text(struct pmu_row_builder *builder, struct pmu_code_location at);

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

#define PMU_PCT_COLUMN(flags)   \
    PMU_FIGURE_COLUMN("pct", 2, \
                      PMU_COLUMN_SHARE | PMU_COLUMN_OF_WEIGHT | PMU_COLUMN_OF_SUMS | (flags))
#define PMU_SUM_COLUMN(name, flags)            \
    {                                          \
        name, NULL, PMU_COLUMN_ADDITIVE, flags \
    }
#define PMU_FIGURE_COLUMN(name, decimals, flags)        \
    {                                                   \
        name, NULL, PMU_COLUMN_DERIVED, flags, decimals \
    }
