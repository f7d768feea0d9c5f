#include "libtrace/reports/branches/tally_counter.h"

enum {
    FIRST_SIZE = 4 * PMU_TALLY_QUEUE
};

void pmu_tally_counter_deinit(struct pmu_tally_counter *counter)
{
    free(counter->slots);
    free(counter->queue);
    pmu_vec_deinit(&counter->carries);
}

static inline uint32_t hash_of(struct pmu_tally_key key)
{
    uint64_t sum =
        pmu_pair(key.other, key.edge) * PMU_HASH_FACTOR + key.value * 0xc2b2ae3d27d4eb4fU;
    return (uint32_t)(sum >> 32);
}

// The key's slot, or the free one where it belongs.
static inline struct pmu_tally_slot *slot_of(struct pmu_tally_slot *slots, size_t mask,
                                             struct pmu_tally_key key)
{
    size_t at = hash_of(key) & mask;
    while (slots[at].key.edge && pmu_rows_differ(&slots[at].key, &key, sizeof(key)))
        at = (at + 1) & mask;
    return &slots[at];
}

// Moves the slots that are in use to the start, which ends their use as a hash table.
static void gather(struct pmu_tally_counter *counter)
{
    struct pmu_tally_slot *slots = counter->slots;
    for (size_t i = 0, kept = 0, used = counter->used; kept < used; i++) {
        slots[kept] = slots[i];
        kept += slots[i].key.edge != 0;
    }
}

static void grow(struct pmu_tally_counter *counter)
{
    size_t size = counter->slots ? 2 * (counter->mask + 1) : FIRST_SIZE;
    struct pmu_tally_slot *slots = pmu_alloc_table(size, sizeof(*slots));
    gather(counter);
    for (size_t i = 0; counter->slots && i < counter->used; i++)
        *slot_of(slots, size - 1, counter->slots[i].key) = counter->slots[i];
    free(counter->slots);
    counter->slots = slots;
    counter->mask = size - 1;
}

// A key that is more frequent than the one in its first slot takes that one's place.
static void count_slowly(struct pmu_tally_counter *counter, struct pmu_tally_slot queued)
{
    struct pmu_tally_slot *slot = slot_of(counter->slots, counter->mask, queued.key);
    struct pmu_tally_slot *home = &counter->slots[queued.count & counter->mask], other = *home;
    counter->used += !slot->key.edge;
    *slot = (struct pmu_tally_slot){queued.key, slot->count + 1};
    if (!slot->count) {
        pmu_vec_push(&counter->carries, queued.key);
    } else if (slot != home && slot->count > other.count) {
        *home = *slot;
        *slot = other;
    }
}

void pmu_tally_flush(struct pmu_tally_counter *counter)
{
    if (!counter->queue)
        counter->queue = pmu_alloc(PMU_TALLY_QUEUE, sizeof(*counter->queue));
    if (2 * (counter->used + PMU_TALLY_QUEUE) > counter->mask)
        grow(counter);
    struct pmu_tally_slot *slots = counter->slots, *queue = counter->queue;
    for (size_t i = 0, mask = counter->mask, count = counter->queued; i < count; i++) {
        struct pmu_tally_slot *slot = &slots[queue[i].count & mask];
        bool is_there = memcmp(&slot->key, &queue[i].key, sizeof(slot->key)) == 0;
        if (__builtin_expect(is_there && slot->count < UINT32_MAX, 1))
            slot->count++;
        else
            count_slowly(counter, queue[i]);
    }
    counter->queued = 0;
}

// Room in the queue for at most PMU_TALLY_QUEUE keys.
static inline struct pmu_tally_slot *claim(struct pmu_tally_counter *counter, size_t count)
{
    if (!counter->queue || counter->queued + count > PMU_TALLY_QUEUE)
        pmu_tally_flush(counter);
    counter->queued += count;
    return counter->queue + counter->queued - count;
}

static inline struct pmu_tally_slot fetch(const struct pmu_tally_slot *slots, size_t mask,
                                          struct pmu_tally_key key)
{
    __builtin_prefetch(&slots[hash_of(key) & mask], 1);
    return (struct pmu_tally_slot){key, hash_of(key)};
}

void pmu_tally_add(struct pmu_tally_counter *counter, struct pmu_tally_key key)
{
    struct pmu_tally_slot *room = claim(counter, 1);
    *room = fetch(counter->slots, counter->mask, key);
}

void pmu_tally_add_pairs(struct pmu_tally_counter *counter, const pmu_id *edges,
                         const uint32_t *values, size_t count)
{
    for (size_t size; count; count -= size, edges += size, values += size) {
        size = PMU_MIN(count, (size_t)PMU_TALLY_QUEUE);
        struct pmu_tally_slot *room = claim(counter, size), *slots = counter->slots;
        for (size_t i = 0, mask = counter->mask; i < size; i++) {
            struct pmu_tally_key key = {.value = values[i]};
            memcpy(&key, edges + i, 2 * sizeof(*edges));
            room[i] = fetch(slots, mask, key);
        }
    }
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
    if (!counter->slots)
        return;
    pmu_tally_flush(counter);
    const struct pmu_tally_slot *sorted = sort_by_edge(counter);
    pmu_vec_reserve(&target.source->of_kind[kind].keys, counter->used);
    pmu_vec_reserve(&target.source->of_kind[kind].counts, counter->used);
    for (size_t i = 0; i < counter->used; i++)
        pmu_add_tally(target.branches, target.source, target.run, kind, sorted[i].key,
                      sorted[i].count);
    pmu_each (key, &counter->carries)
        pmu_add_tally(target.branches, target.source, target.run, kind, *key, PMU_BIT(32));
    free(PMU_TAKE(counter->slots)); // for the next kind to use again
}
