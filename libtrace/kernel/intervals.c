#include "libtrace/kernel/intervals.h"

#include "libtrace/base/set.h"

struct edit {
    struct pmu_interval_pool *pool;
    uint32_t owner;
};

struct halves {
    struct pmu_interval *below, *above;
};

void pmu_interval_pool_deinit(struct pmu_interval_pool *pool)
{
    pmu_arena_deinit(&pool->arena);
}

struct pmu_intervals pmu_intervals_copy(struct pmu_intervals *map)
{
    map->owner = 0;
    return *map;
}

static struct pmu_interval *new_node(struct edit edit, struct pmu_interval contents)
{
    struct pmu_interval *node = pmu_arena_alloc(&edit.pool->arena, sizeof(*node));
    *node = contents;
    node->owner = edit.owner;
    return node;
}

static struct pmu_interval *new_leaf(struct edit edit, uint64_t first, uint64_t last, void *value)
{
    uint64_t serial = ++edit.pool->node_count;
    return new_node(edit, (struct pmu_interval){first, last, value,
                                                .priority = pmu_hash_row(&serial, sizeof(serial))});
}

static struct pmu_interval *writable(struct edit edit, struct pmu_interval *node)
{
    return node->owner == edit.owner ? node : new_node(edit, *node);
}

static struct pmu_interval *join(struct edit edit, struct pmu_interval *below,
                                 struct pmu_interval *above)
{
    struct pmu_interval *root = NULL, **link = &root;
    while (below && above) {
        if (below->priority > above->priority) {
            *link = writable(edit, below);
            link = &(*link)->above;
            below = *link;
        } else {
            *link = writable(edit, above);
            link = &(*link)->below;
            above = *link;
        }
    }
    *link = below ? below : above;
    return root;
}

// Splits a tree so that `address` is the first of the upper half, cutting an interval if need be.
static struct halves split(struct edit edit, struct pmu_interval *node, uint64_t address)
{
    struct halves halves = {0};
    struct pmu_interval **below = &halves.below, **above = &halves.above, *highest = NULL;
    while (node) {
        node = writable(edit, node);
        if (node->first < address) {
            highest = *below = node;
            below = &node->above;
            node = node->above;
        } else {
            *above = node;
            above = &node->below;
            node = node->below;
        }
    }
    *below = *above = NULL;
    if (highest && highest->last >= address) {
        halves.above =
            join(edit, new_leaf(edit, address, highest->last, highest->value), halves.above);
        highest->last = address - 1;
    }
    return halves;
}

void pmu_intervals_set(struct pmu_intervals *map, struct pmu_interval_pool *pool, uint64_t first,
                       uint64_t last, void *value)
{
    if (!map->owner)
        map->owner = ++pool->owner_count;
    struct edit edit = {pool, map->owner};
    struct halves outer = split(edit, map->root, first);
    outer.above = last == UINT64_MAX ? NULL : split(edit, outer.above, last + 1).above;
    if (value)
        outer.below = join(edit, outer.below, new_leaf(edit, first, last, value));
    map->root = join(edit, outer.below, outer.above);
}

const struct pmu_interval *pmu_interval_at(const struct pmu_intervals *map, uint64_t address)
{
    const struct pmu_interval *node = map->root;
    while (node && (address < node->first || address > node->last))
        node = address < node->first ? node->below : node->above;
    return node;
}

const struct pmu_interval *pmu_interval_before(const struct pmu_intervals *map, uint64_t address)
{
    const struct pmu_interval *nearest = NULL;
    for (const struct pmu_interval *node = map->root; node;) {
        nearest = node->first < address ? node : nearest;
        node = node->first < address ? node->above : node->below;
    }
    return nearest;
}

const struct pmu_interval *pmu_interval_after(const struct pmu_intervals *map, uint64_t address)
{
    const struct pmu_interval *nearest = NULL;
    for (const struct pmu_interval *node = map->root; node;) {
        nearest = node->first > address ? node : nearest;
        node = node->first > address ? node->below : node->above;
    }
    return nearest;
}
