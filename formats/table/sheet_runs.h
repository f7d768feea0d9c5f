// What the notes of pmu-cat's table of counts say of the run that each row is of.
#pragma once

#include "formats/table/sheet.h"
#include "libtrace/model/roster.h"

struct pmu_sheet_runs {
    const struct pmu_notes *notes;
    struct pmu_roster roster;
    struct pmu_pools pools; // none if the notes have no roster that fits the rows
    struct pmu_sheet_pool *by_pool;
};

void pmu_sheet_runs_init(struct pmu_sheet_runs *runs, const struct pmu_sheet *sheet);
void pmu_sheet_runs_deinit(struct pmu_sheet_runs *runs);

// Gives `run` the time and the exit status of the row's run, or warns that failed runs are mixed
// in.
void pmu_sheet_runs_describe(const struct pmu_sheet_runs *runs, size_t row, struct pmu_run *run);
