// Intervals that assume no distribution. Values must be in ascending order, and at least one.
#pragma once

#include <stddef.h>

#include "libtrace/metrics/statistics.h"

struct pmu_sorted {
    const double *at;
    size_t count;
};

// For qsort().
int pmu_compare_reals(const void *left, const void *right);

// The interval is a pair of the values, and there is none if they are too few. The variance is what
// that interval implies.
struct pmu_estimate pmu_median_of(struct pmu_sorted values, double confidence);

// How many values the interval of a median needs.
size_t pmu_fewest_for_median(double confidence);

// The factors by which `bottom` can be scaled without the Mann-Whitney test telling it from `top`.
// No value may be negative. There are none if the values are too few.
struct pmu_bounds pmu_bounds_of_scale(struct pmu_sorted top, struct pmu_sorted bottom,
                                      double confidence);
