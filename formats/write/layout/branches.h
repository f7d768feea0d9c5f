// Rearranges pmu-lbr's tables for people, ahead of their designs. The figures stay as they are.
#pragma once

#include "libtrace/reports/branches/report.h"

// Names places by function and offset, sets variants side by side, joins long histograms into bins,
// and gives them bars if `has_bars`. The request must have `splits_places`.
void pmu_lay_out_branches(struct pmu_table *table, const struct pmu_branch_request *request,
                          bool has_bars);

// Gives each line of the column "disasm" a row.
void pmu_spread_disassembly(struct pmu_table *table);
