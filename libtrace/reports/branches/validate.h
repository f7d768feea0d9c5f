// What can be told of one edge or range from its addresses and its code. Private to flow.c.
#pragma once

#include "libtrace/reports/branches/flow.h"

// The kind of a branch by perf's type.
enum pmu_branch_kind pmu_kind_of_type(unsigned type);

// Sets the kind of a transfer from its code, where that is known. Returns how far its source
// must move to be the branch: AMD may name the instruction that was fused with it.
uint32_t pmu_validate_transfer(struct pmu_code_reader *code, struct pmu_transfer *transfer);

// Fills in all but the counts of a range whose `start` and `end` are set.
void pmu_validate_range(struct pmu_code_reader *code, struct pmu_flow_range *range);
