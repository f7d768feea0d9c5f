// Finds which of many ranges of a module covers an offset. Adding and finding may alternate
// freely, at a logarithmic cost. A zeroed one is empty.
#pragma once

#include "libtrace/base/vec.h"

struct pmu_range {
    uint64_t start, last;
    uint64_t reach; // the greatest `last` so far, within the module and the sorted stretch
    uint32_t module, value;
};

// The ranges lie in sorted stretches, each less than half as long as the one before it.
struct pmu_ranges {
    PMU_VEC(struct pmu_range) ranges;
    PMU_VEC(size_t) stretch_ends;
    size_t hint; // where the last search of a stretch ended; the next often ends there or one on
};

void pmu_ranges_deinit(struct pmu_ranges *ranges);

// An empty range is ignored.
void pmu_ranges_add(struct pmu_ranges *ranges, uint32_t module, uint64_t start, uint64_t size,
                    uint32_t value);

// The value of the covering range that starts last, the greatest if several do; else 0.
uint32_t pmu_ranges_find(struct pmu_ranges *ranges, uint32_t module, uint64_t offset);
