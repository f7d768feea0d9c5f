// What the notes of pmu-cat's table of counts say of the run that each row is of.
#pragma once

#include "formats/read/table/raw_table.h"
#include "libtrace/aggregate/runs.h"

struct pmu_noted_runs {
    struct pmu_run_table table;
    pmu_u32_vec columns;                    // that are tags
    struct pmu_strings keys;                // the values of those
    PMU_VEC(struct pmu_noted_run_set) sets; // by key
};

void pmu_noted_runs_init(struct pmu_noted_runs *runs, const struct pmu_raw_table *raw);
void pmu_noted_runs_deinit(struct pmu_noted_runs *runs);

// Takes the losses that pmu_noted_runs_describe() will give to runs out of the totals in `notes`.
void pmu_noted_runs_claim_losses(struct pmu_noted_runs *runs, const struct pmu_raw_table *raw,
                                 struct pmu_notes *notes);

// Gives `run` the time, the losses and the exit status of the row's run, or warns that failed runs
// are mixed in.
void pmu_noted_runs_describe(struct pmu_noted_runs *runs, const struct pmu_raw_table *raw,
                             size_t row, struct pmu_run *run);
