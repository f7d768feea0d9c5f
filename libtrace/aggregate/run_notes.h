// A table of runs as the notes "run_group(N)", which pmu-table(5) describes.
#pragma once

#include "libtrace/aggregate/runs.h"

bool pmu_is_run_note(const char *key);

// The place of a group in the order of pmu-rec's --param, from 1; or 0.
uint32_t pmu_combination_of(const struct pmu_run_group *group);

// Adds the groups in the notes. False if they are malformed, or not as many runs as "runs" says.
bool pmu_read_run_notes(struct pmu_run_table *runs, const struct pmu_notes *notes);

// What a report shows, and so what is kept of its runs. Their exit status and slice always are.
struct pmu_run_outline {
    struct pmu_strings tags, events; // in the report's order
    bool has_slices;                 // of time
};

void pmu_run_outline_deinit(struct pmu_run_outline *outline);

// Fills a zeroed outline from a table's columns.
void pmu_outline_table(struct pmu_run_outline *outline, const struct pmu_run_table *runs,
                       const struct pmu_table *table);

// Fills an empty table with the same runs, as far as the outline tells them apart. Their order does
// not depend on that of the input.
void pmu_condense_runs(const struct pmu_run_table *runs, const struct pmu_run_outline *outline,
                       struct pmu_run_table *condensed);

// Notes the runs in a table, by its columns. Runs that were only inferred are not noted.
void pmu_write_run_notes(const struct pmu_run_table *runs, struct pmu_table *table);
