// What the notes of pmu-cat's table of counts say of the run that each row is of.
#pragma once

#include "formats/read/table/raw_table.h"
#include "libtrace/aggregate/aggregate.h"

// The runs that share rows.
struct pmu_noted_run_set {
    const struct pmu_run_group *group; // the last of them
    uint64_t runs, failed_runs;
};

struct pmu_noted_runs {
    const struct pmu_notes *notes;
    struct pmu_aggregate tags;              // its keys are the columns that are tags
    pmu_u32_vec set_of_row;                 // empty if the notes have no runs that fit the rows
    PMU_VEC(struct pmu_noted_run_set) sets; // by tuple
};

void pmu_noted_runs_init(struct pmu_noted_runs *runs, const struct pmu_raw_table *raw);
void pmu_noted_runs_deinit(struct pmu_noted_runs *runs);

// Gives `run` the time and the exit status of the row's run, or warns that failed runs are mixed
// in.
void pmu_noted_runs_describe(const struct pmu_noted_runs *runs, size_t row, struct pmu_run *run);
