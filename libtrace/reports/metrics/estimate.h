// The value of a formula over runs, and its uncertainty.
#pragma once

#include "libtrace/metrics/order_statistics.h"
#include "libtrace/reports/metrics/weights.h"

// What one run gives to a value.
struct pmu_observation {
    double value; // of the formula in that run alone; NaN if it has none there
    double pull;  // how far it moves the value. The squares of all add up to the variance.
};

struct pmu_measurement {
    struct pmu_estimate estimate; // its value is NaN if there is none
    double runs;                  // that it is taken over; NaN if that is unknown
    double fewest_samples;        // behind any sampled term; NaN if none is sampled
    double running_pct;           // of the term that was counted for the least of the time
    double share;                 // of the time, that was spent on the formula's core type, or NaN
    double repeat_spread;         // the greatest "+-" of perf stat -r on any count, as a share
    bool is_unpaired;    // no run has all the terms, so each is taken over the runs that have it
    bool skips_runs;     // some runs have all the terms, and the others are left out
    bool is_inseparable; // it has no value, as a table adds up such runs with the others
    enum pmu_run_count size; // the least known of any set, if the value depends on that
    bool has_hole;           // the term that is missing is a sum that lacks some of its parts
    bool is_of_unlike_runs;  // it is unpaired and has no value, as the runs did different work
    bool is_averaged;        // it is the mean of several printed values
    bool uses_spread;        // the interval is from perf stat -r
    bool is_by_samples;      // the interval is that of sampling alone
    bool has_pulls;          // the variance is that between the runs
    bool lacks_single_runs;  // so it has no value, as the center is not the mean
    const struct pmu_term *missing; // a term without a value, or NULL
    uint32_t status;                // enum pmu_count_status: why it has none
};

// Set the first three members and zero the rest, which is memory to work in. The available events
// of a formula must be numbered as `series` is.
struct pmu_estimator {
    const struct pmu_event_series *series;
    double confidence;
    enum pmu_center center;
    PMU_VEC(struct pmu_amount) amounts; // by run and term
    PMU_VEC(double) weights;            // how many runs each amount adds up
    PMU_VEC(double) means, slopes, results;
    PMU_VEC(struct pmu_observation) of_run;
    PMU_VEC(double) sorted; // the values of single runs
    pmu_u32_vec groups;
};

void pmu_estimator_deinit(struct pmu_estimator *estimator);

// Afterwards `means` holds the value that each term was given, and `of_run` and `sorted` what
// the runs gave.
struct pmu_measurement pmu_estimate(struct pmu_estimator *estimator,
                                    const struct pmu_formula *formula,
                                    const struct pmu_run_in_row *runs, size_t run_count);
