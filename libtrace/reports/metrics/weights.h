// How many runs a row's sum is to be divided by. A table may add up several runs, and only those
// count that were running in the row's slice of time and that sampled the formula's events.
#pragma once

#include "libtrace/metrics/formula.h"
#include "libtrace/reports/metrics/run_sets.h"

#define PMU_ALL_TERMS SIZE_MAX

// What one set has in one row.
struct pmu_run_in_row {
    const struct pmu_run_set *set;
    struct pmu_amount_range amounts;
    double time; // seconds at which the row's slice starts, or NaN
};

// What a formula needs of a run.
struct pmu_formula_needs {
    const struct pmu_formula *formula;
    size_t time_term; // the one that is the run's elapsed time, or SIZE_MAX
};

struct pmu_run_weight {
    double present; // runs, whatever they have
    double runs;    // those of them that have the terms
    double seconds; // that these spent in the row together, if the time is among the terms
};

// `term` is the position of one, or PMU_ALL_TERMS.
struct pmu_run_weight pmu_weigh_run_set(const struct pmu_run_in_row *run,
                                        const struct pmu_formula_needs *needs, size_t term);

// Whether nothing says that the runs did different work, so that the events of one may stand in for
// those of another.
bool pmu_runs_are_alike(const struct pmu_run_in_row *runs, size_t count);
