#include "libtrace/kernel/extents.h"

#include "libtrace/base/set.h"

struct edit {
    struct pmu_extent_pool *pool;
    uint32_t owner;
};

struct halves {
    struct pmu_extent *below, *above;
};

void pmu_extent_pool_deinit(struct pmu_extent_pool *pool)
{
    pmu_arena_deinit(&pool->arena);
}

struct pmu_extents pmu_extents_copy(struct pmu_extents *map)
{
    map->owner = 0;
    return *map;
}

static struct pmu_extent *new_node(struct edit edit, struct pmu_extent contents)
{
    struct pmu_extent *node = pmu_arena_alloc(&edit.pool->arena, sizeof(*node));
    *node = contents;
    node->owner = edit.owner;
    return node;
}

static struct pmu_extent *new_leaf(struct edit edit, uint64_t first, uint64_t last, void *value)
{
    uint64_t serial = ++edit.pool->node_count;
    return new_node(edit, (struct pmu_extent){first, last, value,
                                              .priority = pmu_hash_row(&serial, sizeof(serial))});
}

static struct pmu_extent *writable(struct edit edit, struct pmu_extent *node)
{
    return node->owner == edit.owner ? node : new_node(edit, *node);
}

static struct pmu_extent *join(struct edit edit, struct pmu_extent *below, struct pmu_extent *above)
{
    struct pmu_extent *root = NULL, **link = &root;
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

// Splits a tree so that `address` is the first of the upper half, cutting an extent if need be.
static struct halves split(struct edit edit, struct pmu_extent *node, uint64_t address)
{
    struct halves halves = {0};
    struct pmu_extent **below = &halves.below, **above = &halves.above, *highest = NULL;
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

void pmu_extents_set(struct pmu_extents *map, struct pmu_extent_pool *pool, uint64_t first,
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

const struct pmu_extent *pmu_extent_at(const struct pmu_extents *map, uint64_t address)
{
    const struct pmu_extent *node = map->root;
    while (node && (address < node->first || address > node->last))
        node = address < node->first ? node->below : node->above;
    return node;
}

const struct pmu_extent *pmu_extent_before(const struct pmu_extents *map, uint64_t address)
{
    const struct pmu_extent *nearest = NULL;
    for (const struct pmu_extent *node = map->root; node;) {
        nearest = node->first < address ? node : nearest;
        node = node->first < address ? node->above : node->below;
    }
    return nearest;
}

const struct pmu_extent *pmu_extent_after(const struct pmu_extents *map, uint64_t address)
{
    const struct pmu_extent *nearest = NULL;
    for (const struct pmu_extent *node = map->root; node;) {
        nearest = node->first > address ? node : nearest;
        node = node->first > address ? node->below : node->above;
    }
    return nearest;
}
