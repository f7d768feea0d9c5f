// Confidence intervals. pmu-ratio(1) states the methods.
#pragma once

#include <math.h>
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

// Both ends are NaN if there is none.
struct pmu_bounds {
    double lo, hi;
};

// Whether a ratio's bounds show a change. Equal runs leave an interval of no width, which rounding
// may put beside 1.
static inline bool pmu_bounds_leave_out_one(struct pmu_bounds bounds)
{
    return bounds.lo > 1 + PMU_ROUNDING || bounds.hi < 1 - PMU_ROUNDING;
}

// A value and how uncertain it is.
struct pmu_estimate {
    double value;
    double variance; // of the value; NaN if nothing tells
    double freedom;  // degrees of it; INFINITY where the variance is known, as that of a count is
    struct pmu_bounds interval;
    bool is_positive;   // by its nature, so that its noise is a factor and not a difference
    bool is_reciprocal; // of a value that is not, whose interval it then takes over
};

static const struct pmu_bounds pmu_no_bounds = {NAN, NAN};
static const struct pmu_estimate pmu_no_estimate = {NAN, NAN, NAN, {NAN, NAN}};

// The variance of the estimate's logarithm.
static inline double pmu_relative_variance(struct pmu_estimate estimate)
{
    return estimate.variance / (estimate.value * estimate.value);
}

// The probability that Student's distribution lies further than t from 0.
double pmu_student_tails(double t, double freedom);

// The t that Student's distribution lies within, either side of 0, with probability `confidence`.
double pmu_student_t(double confidence, double freedom);

// Of a sum of independent estimates. A zeroed one is empty.
struct pmu_variance_sum {
    double variance, squares_per_freedom;
};

void pmu_variance_add(struct pmu_variance_sum *sum, double variance, double freedom);
// By the formula of Welch and Satterthwaite.
double pmu_freedom_of_sum(struct pmu_variance_sum sum);

// Student's interval from the variance: of the logarithm if the estimate is positive. A reciprocal
// has none if what it divides by may be 0.
struct pmu_bounds pmu_interval_of(struct pmu_estimate estimate, double confidence);

// The next two bound the ratio of independent estimates that have intervals. An end is infinite if
// `bottom` may be 0. The bounds of the reciprocal leave out 1 exactly if these do.

// Welch's interval of the logarithm, or if either may be 0, pmu_quotient_of_bounds().
struct pmu_bounds pmu_bounds_of_ratio(struct pmu_estimate top, struct pmu_estimate bottom,
                                      double confidence);
// All the ratios that the two intervals allow.
struct pmu_bounds pmu_quotient_of_bounds(struct pmu_estimate top, struct pmu_estimate bottom);
