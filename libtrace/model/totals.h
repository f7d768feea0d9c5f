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

// A total as it is stored.
struct pmu_total_row {
    pmu_id event, thread, location;
    uint32_t is_exact;
    uint64_t samples;
    uint64_t extra_period; // beyond the event's fixed period for each sample, so usually 0
};

enum {
    PMU_TOTAL_ROWS = 8 * 1024 // at a time: few enough to stay in the cache
};

// Gives up to PMU_TOTAL_ROWS totals from `*position` on, which starts as 0, and returns how many.
size_t pmu_totals_next(const struct pmu_totals *totals, const struct pmu_catalog *catalog,
                       size_t *position, struct pmu_total_row *rows);

void pmu_totals_to_batch(const struct pmu_catalog *catalog, const struct pmu_total_row *rows,
                         size_t count, struct pmu_batch *batch);

// A number that adds up over batches, to the same sum for samples as for their totals.
uint64_t pmu_totals_fingerprint(const struct pmu_catalog *catalog, const struct pmu_batch *batch);
