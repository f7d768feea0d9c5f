// The columns of an annotated listing that come from branch stacks.
#pragma once

#include "libtrace/reports/annotate/annotation.h"

// Adds executed, taken_pct, range_cycles and range_start, if the stacks gave any ranges.
void pmu_add_branch_columns(const struct pmu_annotation *annotation, struct pmu_table *table);

// Fills in their cells for the instruction at an offset, and returns the cell after them. They stay
// missing in a module without ranges, such as the kernel when only user branches were recorded.
struct pmu_cell *pmu_put_branch_cells(struct pmu_annotation *annotation, struct pmu_cell *cells,
                                      pmu_id module, uint64_t offset);
