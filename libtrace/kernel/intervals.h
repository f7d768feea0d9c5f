// A map from addresses to what lies there, in which a new interval trims or splits older ones.
// Every operation takes logarithmic time, and a copy, as at a fork, takes none: maps are treaps
// that share nodes until one side changes them.
#pragma once

#include "libtrace/base/arena.h"

struct pmu_interval {
    uint64_t first, last;
    void *value;
    struct pmu_interval *below, *above;
    uint32_t priority;
    uint32_t owner; // the only map that may change this node
};

// Holds the nodes of maps that share them. A zeroed pool is empty.
struct pmu_interval_pool {
    struct pmu_arena arena;
    uint64_t node_count;
    uint32_t owner_count;
};

// A zeroed map is empty.
struct pmu_intervals {
    struct pmu_interval *root;
    uint32_t owner;
};

void pmu_interval_pool_deinit(struct pmu_interval_pool *pool);

struct pmu_intervals pmu_intervals_copy(struct pmu_intervals *map);

// A NULL value leaves the addresses empty.
void pmu_intervals_set(struct pmu_intervals *map, struct pmu_interval_pool *pool, uint64_t first,
                       uint64_t last, void *value);

// These give NULL if there is no such interval.
const struct pmu_interval *pmu_interval_at(const struct pmu_intervals *map, uint64_t address);
// The nearest that starts before, or after, the address.
const struct pmu_interval *pmu_interval_before(const struct pmu_intervals *map, uint64_t address);
const struct pmu_interval *pmu_interval_after(const struct pmu_intervals *map, uint64_t address);
