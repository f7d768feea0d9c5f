// What memory samples add to a row: how often it saw each latency, and who touched which part of a
// cache line. Kept whole, so that quantiles and counts of threads merge exactly.
#pragma once

#include "libtrace/aggregate/histogram.h"
#include "libtrace/base/buffer.h"
#include "libtrace/base/set.h"

// A row's histograms. The latencies of event N are PMU_HISTOGRAM_LATENCY + N.
enum pmu_histogram_series {
    PMU_HISTOGRAM_ACCESS,       // the value is from pmu_access()
    PMU_HISTOGRAM_HIT_MODIFIED, // 0 or 1
    PMU_HISTOGRAM_STORE,        // 0 or 1
    PMU_HISTOGRAM_LATENCY,
};

// A value which says that some of the series is unknown, as a table came without it.
#define PMU_VALUE_LOST UINT64_MAX

enum {
    PMU_ACCESS_OFFSET_BITS = 6,
    PMU_ACCESS_ID_BITS = 28,                          // Linux's pids have 22
    PMU_ACCESS_NO_ID = (1 << PMU_ACCESS_ID_BITS) - 1, // what PMU_ABSENT becomes
};

// A process, a thread and an offset in a cache line, as one number that sorts in that order.
static inline uint64_t pmu_access(uint32_t pid, uint32_t tid, uint64_t offset)
{
    uint64_t id_mask = PMU_ACCESS_NO_ID;
    return ((pid & id_mask) << PMU_ACCESS_ID_BITS | (tid & id_mask)) << PMU_ACCESS_OFFSET_BITS |
           offset;
}

struct pmu_bin_key {
    uint32_t item, series;
    uint64_t value;
};

struct pmu_keyed_bin {
    struct pmu_bin_key key;
    uint64_t count;
};

// A histogram for each item and series, filled in any order. A zeroed one is empty.
struct pmu_histograms {
    PMU_SET(struct pmu_bin_key) keys;
    pmu_u64_vec counts;
    PMU_VEC(struct pmu_keyed_bin) sorted;
};

void pmu_histograms_deinit(struct pmu_histograms *histograms);
void pmu_histograms_add(struct pmu_histograms *histograms, struct pmu_bin_key key, uint64_t count);

// Whether any item has the series.
bool pmu_histograms_have(const struct pmu_histograms *histograms, uint32_t series);

// Fills `histogram` with one series of one item. If that is lost, leaves it empty and returns
// false.
bool pmu_histograms_read(struct pmu_histograms *histograms, uint32_t item, uint32_t series,
                         struct pmu_histogram *histogram);

// "VALUE:COUNT VALUE:COUNT ...".
void pmu_put_histogram(struct pmu_buffer *text, const struct pmu_histogram *histogram);

// Adds such a text to a series. Whatever cannot be read makes it lost.
void pmu_histograms_add_text(struct pmu_histograms *histograms, uint32_t item, uint32_t series,
                             struct pmu_span text);
