// Tests of whether runs are the independent repeats that intervals take them for. Each test is told
// the probability with which it may raise a false alarm.
#pragma once

#include "libtrace/metrics/order_statistics.h"

// The values outside the result are outliers. `least_noise` is a relative standard deviation that
// the values are known to have, however alike they happen to be.
struct pmu_bounds pmu_bounds_of_usual_values(struct pmu_sorted values, double least_noise,
                                             double risk);

struct pmu_trend_point {
    double order, value;
};

// One slope of value over order, fitted to several sets of points that each have their own level.
// A zeroed one is empty.
struct pmu_trend {
    double order_squares, value_squares, products; // sums, of deviations from each set's mean
    double freedom;
};

// Adds a set of at least one point, and returns its mean.
struct pmu_trend_point pmu_trend_add(struct pmu_trend *trend, const struct pmu_trend_point *points,
                                     size_t count);

// 0 if chance explains it.
double pmu_trend_slope(const struct pmu_trend *trend, double risk);
