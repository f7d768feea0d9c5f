#include "libtrace/reports/branches/tally_counter.h"

enum {
    FIRST_SIZE = 4 * PMU_TALLY_QUEUE
};

void pmu_tally_counter_deinit(struct pmu_tally_counter *counter)
{
    free(counter->slots);
    pmu_vec_deinit(&counter->full);
}

static size_t hash_of(struct pmu_tally_key key)
{
    uint64_t sum =
        pmu_pair(key.other, key.edge) * 0x9e3779b97f4a7c15U + key.value * 0xc2b2ae3d27d4eb4fU;
    return (size_t)(sum >> 32);
}

// The key's slot, or the free one where it belongs.
static inline struct pmu_tally_slot *slot_of(struct pmu_tally_slot *slots, size_t mask, size_t at,
                                             struct pmu_tally_key key)
{
    while (memcmp(&slots[at].key, &key, sizeof(key)) != 0 && slots[at].count)
        at = (at + 1) & mask;
    return &slots[at];
}

static void grow(struct pmu_tally_counter *counter)
{
    size_t size = counter->slots ? 2 * (counter->mask + 1) : FIRST_SIZE, mask = size - 1;
    struct pmu_tally_slot *slots = pmu_alloc(size, sizeof(*slots));
    for (size_t i = 0; counter->slots && i <= counter->mask; i++) {
        struct pmu_tally_slot old = counter->slots[i];
        if (old.count)
            *slot_of(slots, mask, hash_of(old.key) & mask, old.key) = old;
    }
    free(counter->slots);
    counter->slots = slots;
    counter->mask = mask;
}

void pmu_tally_flush(struct pmu_tally_counter *counter)
{
    if (2 * (counter->used + PMU_TALLY_QUEUE) > counter->mask)
        grow(counter);
    struct pmu_tally_slot *slots = counter->slots;
    size_t mask = counter->mask, queued = counter->queued, homes[PMU_TALLY_QUEUE];
    for (size_t i = 0; i < queued; i++) {
        homes[i] = hash_of(counter->queue[i]) & mask;
        __builtin_prefetch(&slots[homes[i]], 1);
    }
    for (size_t i = 0; i < queued; i++) {
        struct pmu_tally_slot *slot = slot_of(slots, mask, homes[i], counter->queue[i]);
        if (slot->count == 0) {
            slot->key = counter->queue[i];
            counter->used++;
        } else if (slot->count == UINT32_MAX) {
            pmu_vec_push(&counter->full, *slot);
            slot->count = 0;
        }
        slot->count++;
    }
    counter->queued = 0;
}

// A counting sort. Later passes look up each edge in arrays, which then stay in the cache.
static struct pmu_tally_slot *sort_by_edge(const struct pmu_tally_counter *counter)
{
    PMU_AUTO(pmu_free_at) pmu_u32_vec next = {0};
    for (size_t i = 0; i <= counter->mask; i++) {
        pmu_vec_extend_to(&next, (size_t)counter->slots[i].key.edge + 2);
        next.at[counter->slots[i].key.edge + 1] += counter->slots[i].count > 0;
    }
    for (size_t edge = 1; edge < next.count; edge++)
        next.at[edge] += next.at[edge - 1];
    struct pmu_tally_slot *sorted = pmu_alloc(counter->used, sizeof(*sorted));
    for (size_t i = 0; i <= counter->mask; i++)
        if (counter->slots[i].count)
            sorted[next.at[counter->slots[i].key.edge]++] = counter->slots[i];
    return sorted;
}

void pmu_tally_counter_finish(struct pmu_tally_counter *counter, enum pmu_tally_kind kind,
                              struct pmu_tally_target target)
{
    if (counter->queued)
        pmu_tally_flush(counter);
    if (!counter->slots)
        return;
    PMU_AUTO_FREE struct pmu_tally_slot *sorted = sort_by_edge(counter);
    free(PMU_TAKE(counter->slots)); // for the tallies to use again
    for (size_t i = 0; i < counter->used; i++)
        pmu_add_tally(target.branches, target.source, target.run, kind, sorted[i].key,
                      sorted[i].count);
    pmu_each (full, &counter->full)
        pmu_add_tally(target.branches, target.source, target.run, kind, full->key, full->count);
}
