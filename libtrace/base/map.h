// A hash map from one 64-bit number to another. A zeroed map is empty.
// To visit the entries, in order of arrival, use `keys` and `values` side by side.
#pragma once

#include "libtrace/base/set.h"

struct pmu_map {
    PMU_SET(uint64_t) keys;
    pmu_u64_vec values;
};

static inline void pmu_map_deinit(struct pmu_map *map)
{
    pmu_set_deinit(&map->keys);
    pmu_vec_deinit(&map->values);
}

// Two 32-bit ids as one key.
static inline uint64_t pmu_pair(uint32_t high, uint32_t low)
{
    return (uint64_t)high << 32 | low;
}

// The key's value, which starts as 0. The pointer holds until the next key is added.
static inline uint64_t *pmu_map_slot(struct pmu_map *map, uint64_t key)
{
    uint32_t position = pmu_set_intern(&map->keys, &key);
    if (position == map->values.count)
        pmu_vec_push(&map->values, 0);
    return &map->values.at[position];
}

// The key's value, or NULL.
static inline uint64_t *pmu_map_find(struct pmu_map *map, uint64_t key)
{
    uint32_t position = pmu_set_find(&map->keys, &key);
    return position == PMU_NOT_FOUND ? NULL : &map->values.at[position];
}
