// What memory samples add to a row: how often it saw each latency, and who touched which part of a
// cache line. Kept whole, so that quantiles and counts of threads merge exactly.
#pragma once

#include "libtrace/base/buffer.h"
#include "libtrace/base/set.h"

// A row's histograms. The latencies of event N are PMU_SERIES_LATENCY + N.
enum pmu_series {
    PMU_SERIES_ACCESS,       // the value is from pmu_access()
    PMU_SERIES_HIT_MODIFIED, // 0 or 1
    PMU_SERIES_STORE,        // 0 or 1
    PMU_SERIES_LATENCY,
};

// A value which says that some of the series is unknown, as a table came without it.
#define PMU_VALUE_LOST UINT64_MAX

enum {
    PMU_ACCESS_OFFSET_BITS = 6,
    PMU_ACCESS_ID_BITS = 28, // Linux's pids have 22
};

// A process, a thread and an offset in a cache line, as one number that sorts in that order.
static inline uint64_t pmu_access(uint32_t pid, uint32_t tid, uint64_t offset)
{
    uint64_t id_mask = (1U << PMU_ACCESS_ID_BITS) - 1;
    return ((pid & id_mask) << PMU_ACCESS_ID_BITS | (tid & id_mask)) << PMU_ACCESS_OFFSET_BITS |
           offset;
}

struct pmu_bin_key {
    uint32_t item, series;
    uint64_t value;
};

struct pmu_bin {
    struct pmu_bin_key key;
    uint64_t count;
};

// A zeroed one is empty.
struct pmu_histograms {
    PMU_SET(struct pmu_bin_key) keys;
    pmu_u64_vec counts;
    PMU_VEC(struct pmu_bin) sorted;
};

// One series of one item, in ascending order of value.
struct pmu_histogram {
    const struct pmu_bin *at;
    size_t count;
    uint64_t total;
    bool is_lost; // and then it is empty
};

void pmu_histograms_deinit(struct pmu_histograms *histograms);
void pmu_histograms_add(struct pmu_histograms *histograms, struct pmu_bin_key key, uint64_t count);

// Whether any item has the series.
bool pmu_histograms_have(const struct pmu_histograms *histograms, uint32_t series);

// The result holds until the next addition.
struct pmu_histogram pmu_histogram_of(struct pmu_histograms *histograms, uint32_t item,
                                      uint32_t series);

// These two take a histogram that is not empty. A quantile is by nearest rank.
double pmu_histogram_mean(struct pmu_histogram histogram);
uint64_t pmu_histogram_percentile(struct pmu_histogram histogram, unsigned percent);

// "VALUE:COUNT VALUE:COUNT ...", or "lost".
void pmu_put_histogram(struct pmu_buffer *text, struct pmu_histogram histogram);

// Adds such a text to a series. Whatever cannot be read makes it lost.
void pmu_histograms_add_text(struct pmu_histograms *histograms, uint32_t item, uint32_t series,
                             struct pmu_span text);
