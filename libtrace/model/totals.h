// Samples added up by event, thread name, location and exactness. Most reports need no more, and
// the totals are far fewer than the samples. See PMU_WANT_TOTALS.
#pragma once

#include "libtrace/model/batch.h"

struct pmu_total {
    uint32_t context; // the event, the thread and the exactness, as bit fields
    uint32_t samples;
    uint64_t period;
};

// For one run. Zeroed totals are empty.
struct pmu_totals {
    uint64_t samples;
    size_t count; // of totals that have any
    // Most locations occur in one context, so the first that each has is found without hashing.
    PMU_VEC(struct pmu_total) by_location;
    PMU_SET(uint64_t) other_keys;     // pairs of a context and a location
    PMU_VEC(struct pmu_total) others; // in the same order
    pmu_u32_vec stand_ins;            // by thread: the first thread of the same name
    struct pmu_map thread_of_name;
};

void pmu_totals_deinit(struct pmu_totals *totals);

// Adds a batch of single samples. Adds nothing and returns false if they have latencies, which
// reports need one by one, or if the totals would outgrow their limits.
bool pmu_totals_add(struct pmu_totals *totals, const struct pmu_catalog *catalog,
                    const struct pmu_batch *batch);

// Fills a batch with up to `most` totals from `*position` on, which starts as 0. False at the end.
bool pmu_totals_next(const struct pmu_totals *totals, size_t *position, size_t most,
                     struct pmu_batch *batch);
