// Confidence intervals. pmu-ratio(1) states the methods.
#pragma once

#include <stdbool.h>

#define PMU_ROUNDING 1e-9 // a relative difference that is only that of arithmetic

// What stands for several runs.
enum pmu_center {
    PMU_CENTER_MEAN,
    PMU_CENTER_MEDIAN,
    PMU_CENTER_MIN,
    PMU_CENTER_LIMIT,
};

// As --center takes it: "mean", "median" or "min".
const char *pmu_center_name(enum pmu_center center);

// A value and how uncertain it is.
struct pmu_estimate {
    double value;
    double variance; // of the value; NaN if nothing tells
    double freedom;  // degrees of it; INFINITY where the variance is known, as that of a count is
    bool is_skewed;  // it is positive, and its logarithm is nearer to normal than itself
};

// Both ends are NaN if there is none.
struct pmu_bounds {
    double lo, hi;
};

// The t that Student's distribution lies within, either side of 0, with probability `confidence`.
double pmu_student_t(double confidence, double freedom);

struct pmu_bounds pmu_interval_of(struct pmu_estimate estimate, double confidence);

// For the ratio of two independent estimates. There is none if the baseline may be 0.
struct pmu_bounds pmu_interval_of_change(struct pmu_estimate estimate, struct pmu_estimate baseline,
                                         double confidence);
