// Exact statistics of cycle counts.
#pragma once

#include <stdbool.h>

#include "libtrace/base/vec.h"

struct pmu_bin {
    uint32_t cycles;
    uint64_t count;
};

// In ascending order of cycles, each value once. A zeroed histogram is empty.
struct pmu_histogram {
    struct pmu_bin *at;
    size_t count, capacity;
    uint64_t total;  // of the counts
    uint64_t cycles; // of all that was counted
};

#define PMU_AUTO_HISTOGRAM PMU_AUTO(pmu_free_at) struct pmu_histogram

static inline void pmu_histogram_clear(struct pmu_histogram *histogram)
{
    histogram->count = 0;
    histogram->total = histogram->cycles = 0;
}

// `cycles` must be no less than any added before.
static inline void pmu_histogram_add(struct pmu_histogram *histogram, uint32_t cycles,
                                     uint64_t count)
{
    if (!histogram->count || histogram->at[histogram->count - 1].cycles != cycles)
        pmu_vec_push(histogram, (struct pmu_bin){cycles});
    histogram->at[histogram->count - 1].count += count;
    histogram->total += count;
    histogram->cycles += cycles * count;
}

// By nearest rank: the least value that at least `percent` of the counts do not exceed.
// The histogram must not be empty.
uint32_t pmu_histogram_quantile(const struct pmu_histogram *histogram, unsigned percent);

enum {
    PMU_MAX_PEAKS = 4,
    PMU_LEAST_PEAK_PERCENT = 2,
};

// A hill of a distribution, from one valley to the next.
struct pmu_peak {
    uint32_t cycles; // its median
    uint64_t count;
};

struct pmu_peaks {
    struct pmu_peak at[PMU_MAX_PEAKS];
    size_t count;
};

// The largest peaks, in ascending order of cycles.
struct pmu_peaks pmu_histogram_peaks(const struct pmu_histogram *histogram);
