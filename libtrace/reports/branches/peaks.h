// The peaks of a distribution of cycles.
#pragma once

#include "libtrace/aggregate/histogram.h"

enum {
    PMU_MAX_PEAKS = 4,
    PMU_LEAST_PEAK_PERCENT = 2,
};

// A hill of a distribution, from one valley to the next.
struct pmu_peak {
    uint64_t cycles; // its median
    uint64_t count;
};

struct pmu_peaks {
    struct pmu_peak at[PMU_MAX_PEAKS];
    size_t count;
};

// The largest peaks, in ascending order of cycles.
struct pmu_peaks pmu_histogram_peaks(const struct pmu_histogram *histogram);
