// What branch stacks say about each instruction, for the margin of an annotated listing.
#pragma once

#include "libtrace/reports/branches/flow.h"

// A cell is missing where it does not apply.
struct pmu_margin {
    struct pmu_cell executed;  // count: the ranges that ran through the instruction
    struct pmu_cell taken_pct; // real: for a conditional branch that was executed
    // Counts: the median cycles of the most frequent timed range that ends here, and the address
    // where that range starts. The cycles belong to the whole range, not to this instruction.
    struct pmu_cell cycles, cycles_from;
};

// What the ranges that end at one instruction add up to.
struct pmu_ending {
    uint64_t taken;
    const struct pmu_flow_range *most_timed;
};

// A zeroed one has no ranges.
struct pmu_margins {
    struct pmu_code_reader code;
    struct pmu_flow flow;
    struct pmu_ending *endings; // by location
};

// Takes a profile with PMU_DETAIL_RANGES, after its last run. Accounts for its stacks in `notes`.
void pmu_margins_init(struct pmu_margins *margins, struct pmu_branch_profile *profile,
                      struct pmu_notes *notes);
void pmu_margins_deinit(struct pmu_margins *margins);

// The margin of the instruction at an offset of one of the atlas's modules. It is empty if no range
// lies in the module, as for the kernel when only user branches were recorded.
struct pmu_margin pmu_margin_at(struct pmu_margins *margins, pmu_id module, uint64_t offset);
