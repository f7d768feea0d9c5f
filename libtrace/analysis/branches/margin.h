// What branch stacks say about each instruction, for the margin of an annotated listing.
#pragma once

#include "libtrace/model/sink.h"

// What the sink that feeds it must ask for.
#define PMU_MARGIN_WANTS (PMU_BRANCH_FIELDS | PMU_WANT_NAMES | PMU_WANT_CODE)

// A cell is missing where it does not apply.
struct pmu_margin {
    struct pmu_cell executed;  // count: the ranges that ran through the instruction
    struct pmu_cell taken_pct; // real: for a conditional branch that was executed
    // Counts: the median cycles of the most frequent timed range that ends here, and the address
    // where that range starts. The cycles belong to the whole range, not to this instruction.
    struct pmu_cell cycles, cycles_from;
};

struct pmu_margins;
struct pmu_margins *pmu_margins_create(void);
void pmu_margins_destroy(struct pmu_margins *margins);

// Pass every batch, and then each run's end. Batches without branch stacks are ignored.
void pmu_margins_add(struct pmu_margins *margins, const struct pmu_run *run,
                     const struct pmu_batch *batch);
void pmu_margins_end_run(struct pmu_margins *margins, const struct pmu_run *run);

// A number for a module that outlasts its run, and is the same for the same file in every run.
// Ask when the run ends.
uint32_t pmu_margins_module(struct pmu_margins *margins, const struct pmu_run *run, pmu_id module);

// After the last run. Accounts for dropped ranges in `notes`. False if the input had no ranges,
// and so there is no margin to show.
bool pmu_margins_finish(struct pmu_margins *margins, struct pmu_notes *notes);

// After the finish: the margin of the instruction at an offset of a module.
struct pmu_margin pmu_margin_at(struct pmu_margins *margins, uint32_t module, uint64_t offset);
