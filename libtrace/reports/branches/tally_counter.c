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

// Moves the slots that are in use to the start, which ends their use as a hash table.
// Returns how many there are.
static size_t gather(struct pmu_tally_counter *counter)
{
    struct pmu_tally_slot *slots = counter->slots;
    for (size_t i = 0, kept = 0, used = counter->used; kept < used; i++) {
        slots[kept] = slots[i];
        kept += slots[i].count != 0;
    }
    return counter->used;
}

static void grow(struct pmu_tally_counter *counter)
{
    size_t size = counter->slots ? 2 * (counter->mask + 1) : FIRST_SIZE, mask = size - 1;
    struct pmu_tally_slot *slots = pmu_alloc_table(size, sizeof(*slots));
    size_t count = counter->slots ? gather(counter) : 0;
    for (size_t i = 0; i < count; i++) {
        struct pmu_tally_slot old = counter->slots[i];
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

// A counting sort into the second half of the slots, which is free, as they are at most half full.
// Later passes look up each edge in arrays, which then stay in the cache.
static const struct pmu_tally_slot *sort_by_edge(struct pmu_tally_counter *counter)
{
    gather(counter);
    struct pmu_tally_slot *slots = counter->slots, *sorted = slots + counter->used;
    PMU_AUTO(pmu_free_at) pmu_u32_vec next = {0};
    for (size_t i = 0; i < counter->used; i++) {
        pmu_vec_extend_to(&next, (size_t)slots[i].key.edge + 2);
        next.at[slots[i].key.edge + 1]++;
    }
    for (size_t edge = 1; edge < next.count; edge++)
        next.at[edge] += next.at[edge - 1];
    for (size_t i = 0; i < counter->used; i++)
        sorted[next.at[slots[i].key.edge]++] = slots[i];
    return sorted;
}

void pmu_tally_counter_finish(struct pmu_tally_counter *counter, enum pmu_tally_kind kind,
                              struct pmu_tally_target target)
{
    if (counter->queued)
        pmu_tally_flush(counter);
    if (!counter->slots)
        return;
    const struct pmu_tally_slot *sorted = sort_by_edge(counter);
    pmu_vec_reserve(&target.source->of_kind[kind].keys, counter->used);
    pmu_vec_reserve(&target.source->of_kind[kind].counts, counter->used);
    for (size_t i = 0; i < counter->used; i++)
        pmu_add_tally(target.branches, target.source, target.run, kind, sorted[i].key,
                      sorted[i].count);
    pmu_each (full, &counter->full)
        pmu_add_tally(target.branches, target.source, target.run, kind, full->key, full->count);
    free(PMU_TAKE(counter->slots)); // for the next kind to use again
}
