// The value of a formula over runs, and its uncertainty.
#pragma once

#include "libtrace/metrics/formula.h"
#include "libtrace/metrics/order_statistics.h"
#include "libtrace/reports/metrics/run_sets.h"

// What one set has in one row.
struct pmu_run_in_row {
    const struct pmu_run_set *set;
    struct pmu_amount_range amounts;
    double time; // seconds at which the row's slice starts, or NaN
};

// One formula over the runs of one row. Its available events must be numbered as `series` is.
struct pmu_question {
    const struct pmu_formula *formula;
    const struct pmu_event_series *series;
    const struct pmu_run_in_row *runs;
    size_t run_count;
    double confidence;
    enum pmu_center center;
};

// What one run gives to a value.
struct pmu_observation {
    double value; // of the formula in that run alone; NaN if it has none there
    double pull;  // how far it moves the value. The squares of all add up to the variance.
};

// What changes, the geometric mean, warnings and --explain are worked out from.
struct pmu_evidence {
    struct pmu_estimate estimate; // its value is NaN if there is none
    bool has_pulls;               // the variance is that between the runs
    struct pmu_observation *of_run;
    struct pmu_sorted sorted; // the values of single runs, as far as they are known
    double *terms;            // the value that each was given
};

struct pmu_measurement {
    struct pmu_evidence evidence;
    double runs;           // that it is taken over; NaN if that is unknown
    double fewest_samples; // behind any sampled term; NaN if none is sampled
    double running_pct;    // of the term that was counted for the least of the time
    double share;          // of the time, that was spent on the formula's core type, or NaN
    double repeat_spread;  // the greatest "+-" of perf stat -r on any count, as a share
    bool is_unpaired;      // no run has all the terms, so each is taken over the runs that have it
    bool skips_runs;       // some runs have all the terms, and the others are left out
    bool presumes_one_run; // it depends on a number of runs that a table does not give
    bool is_averaged;      // it is the mean of several printed values
    bool uses_spread;      // the interval is from perf stat -r
    bool is_by_samples;    // the interval is that of sampling alone

    // Why it has no value.
    const struct pmu_term *missing; // a term without one, or NULL
    uint32_t status;                // enum pmu_count_status: why that has none
    bool has_hole;                  // that is a sum that lacks some of its parts
    bool lacks_single_runs;         // which a center other than the mean needs
    const char *obstacle;           // any other reason, as a warning; or NULL
};

// The arrays of the evidence are in `arena`.
struct pmu_measurement pmu_estimate(struct pmu_question question, struct pmu_arena *arena);
