// The table that a view is adding its rows to. Private to the report and its views.
#pragma once

#include "libtrace/aggregate/cells.h"
#include "libtrace/reports/branches/flow.h"
#include "libtrace/reports/branches/report.h"

// One thing that a view reports on, such as a range or an edge.
struct pmu_subject {
    struct pmu_spot first, second; // the same, for a single place
    uint64_t weight, count;        // the order of rows: the greater first
};

struct pmu_draft_entry {
    struct pmu_subject subject;
    const char *place; // in the table
    uint32_t variant;  // its position
    size_t first_row, row_count;
};

struct pmu_draft {
    struct pmu_table *table;
    struct pmu_notes *notes;
    struct pmu_branch_request *request;
    struct pmu_run *run; // the atlas's
    struct pmu_flow flow;
    uint32_t variant;
    size_t first_column; // of the view's own
    struct pmu_buffer text;
    PMU_VEC(struct pmu_draft_entry) entries;
};

// Whether --dsos and --symbols keep a place. What they leave out does not count towards shares.
bool pmu_draft_has(struct pmu_draft *draft, struct pmu_spot spot);

struct pmu_subject pmu_draft_range(const struct pmu_draft *draft,
                                   const struct pmu_flow_range *range);

// Starts on a subject, unless --start leaves it out.
bool pmu_draft_begin(struct pmu_draft *draft, struct pmu_subject subject);

// A new row for the subject, indexed by the view's columns.
struct pmu_cell *pmu_draft_add_row(struct pmu_draft *draft);

// Fills three cells: the module, the symbol and the source line.
void pmu_draft_name(struct pmu_draft *draft, struct pmu_cell *cells, struct pmu_spot spot);

struct pmu_cell pmu_draft_address(const struct pmu_draft *draft, struct pmu_spot spot);
// Missing if the line is unknown.
struct pmu_cell pmu_draft_line(struct pmu_draft *draft, struct pmu_spot spot);
// Missing if the code is unknown.
struct pmu_cell pmu_draft_disassembly(struct pmu_draft *draft, pmu_id module, uint64_t start,
                                      uint64_t end);

// Takes what has been put in `text`. Missing if that is nothing.
struct pmu_cell pmu_draft_text(struct pmu_draft *draft);

// The rows of a view's table of columns for pmu_draft_name(), from the index `first` on.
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
