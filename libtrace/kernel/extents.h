// A map from addresses to what lies there, in which a new extent trims or splits older ones.
// Every operation takes logarithmic time, and a copy, as at a fork, takes none: maps are treaps
// that share nodes until one side changes them.
#pragma once

#include "libtrace/base/arena.h"

struct pmu_extent {
    uint64_t first, last;
    void *value;
    struct pmu_extent *below, *above;
    uint32_t priority;
    uint32_t owner; // the only map that may change this node
};

// Holds the nodes of maps that share them. A zeroed pool is empty.
struct pmu_extent_pool {
    struct pmu_arena arena;
    uint64_t node_count;
    uint32_t owner_count;
};

// A zeroed map is empty.
struct pmu_extents {
    struct pmu_extent *root;
    uint32_t owner;
};

void pmu_extent_pool_deinit(struct pmu_extent_pool *pool);

struct pmu_extents pmu_extents_copy(struct pmu_extents *map);

// A NULL value leaves the addresses empty.
void pmu_extents_set(struct pmu_extents *map, struct pmu_extent_pool *pool, uint64_t first,
                     uint64_t last, void *value);

// These give NULL if there is no such extent.
const struct pmu_extent *pmu_extent_at(const struct pmu_extents *map, uint64_t address);
// The nearest that starts before, or after, the address.
const struct pmu_extent *pmu_extent_before(const struct pmu_extents *map, uint64_t address);
const struct pmu_extent *pmu_extent_after(const struct pmu_extents *map, uint64_t address);
