// How often each value was seen, kept whole so that its statistics are exact.
#pragma once

#include "libtrace/base/vec.h"

struct pmu_bin {
    uint64_t value, count;
};

// In ascending order, each value once. A zeroed histogram is empty.
struct pmu_histogram {
    PMU_VEC(struct pmu_bin);
    uint64_t total; // of the counts
};

#define PMU_AUTO_HISTOGRAM PMU_AUTO(pmu_free_at) struct pmu_histogram

static inline void pmu_histogram_clear(struct pmu_histogram *histogram)
{
    histogram->count = histogram->total = 0;
}

// `value` must be no less than any added before.
static inline void pmu_histogram_add(struct pmu_histogram *histogram, uint64_t value,
                                     uint64_t count)
{
    if (!histogram->count || histogram->at[histogram->count - 1].value != value)
        pmu_vec_push(histogram, (struct pmu_bin){value});
    histogram->at[histogram->count - 1].count += count;
    histogram->total += count;
}

// The least value that at least `rank` of the counts do not exceed. There must be a bin.
uint64_t pmu_histogram_value_of_rank(const struct pmu_histogram *histogram, uint64_t rank);

// By nearest rank. There must be a bin.
uint64_t pmu_histogram_quantile(const struct pmu_histogram *histogram, unsigned percent);

// NAN if nothing was counted.
double pmu_histogram_mean(const struct pmu_histogram *histogram);
