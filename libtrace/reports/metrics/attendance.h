// Which of the runs that a set adds up count in a row: those that were running in its slice of
// time, and sampled the events.
#pragma once

#include "libtrace/metrics/formula.h"
#include "libtrace/reports/metrics/readings.h"

#define PMU_ALL_TERMS SIZE_MAX

// What one set has in one row.
struct pmu_run_in_row {
    const struct pmu_run_set *set;
    const struct pmu_amount *readings;
    size_t count;
    double time; // seconds at which the row's slice starts, or NaN
};

// What a formula needs of a run.
struct pmu_demand {
    const struct pmu_formula *formula;
    size_t time_term; // the one that is the run's elapsed time, or SIZE_MAX
};

struct pmu_attendance {
    double present; // runs, whatever they have
    double runs;    // those of them that have the terms
    double seconds; // that these spent in the row together, if the time is among the terms
};

// `term` is the position of one, or PMU_ALL_TERMS.
struct pmu_attendance pmu_attendance_of(const struct pmu_run_in_row *run,
                                        const struct pmu_demand *demand, size_t term);
