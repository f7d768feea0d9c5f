#include "libtrace/reports/branches/tally.h"

enum {
    FIRST_SIZE = 4 * PMU_TALLY_QUEUE
};

void pmu_tally_deinit(struct pmu_tally *tally)
{
    free(tally->slots);
    pmu_vec_deinit(&tally->full);
}

static size_t hash_of(struct pmu_fact fact)
{
    uint64_t sum =
        pmu_pair(fact.other, fact.edge) * 0x9e3779b97f4a7c15U + fact.value * 0xc2b2ae3d27d4eb4fU;
    return (size_t)(sum >> 32);
}

// The fact's slot, or the free one where it belongs.
static inline struct pmu_fact_count *slot_of(struct pmu_fact_count *slots, size_t mask, size_t at,
                                             struct pmu_fact fact)
{
    while (memcmp(&slots[at].fact, &fact, sizeof(fact)) != 0 && slots[at].count)
        at = (at + 1) & mask;
    return &slots[at];
}

static void grow(struct pmu_tally *tally)
{
    size_t size = tally->slots ? 2 * (tally->mask + 1) : FIRST_SIZE, mask = size - 1;
    struct pmu_fact_count *slots = pmu_alloc(size, sizeof(*slots));
    for (size_t i = 0; tally->slots && i <= tally->mask; i++) {
        struct pmu_fact_count old = tally->slots[i];
        if (old.count)
            *slot_of(slots, mask, hash_of(old.fact) & mask, old.fact) = old;
    }
    free(tally->slots);
    tally->slots = slots;
    tally->mask = mask;
}

void pmu_tally_flush(struct pmu_tally *tally)
{
    if (2 * (tally->used + PMU_TALLY_QUEUE) > tally->mask)
        grow(tally);
    struct pmu_fact_count *slots = tally->slots;
    size_t mask = tally->mask, queued = tally->queued, homes[PMU_TALLY_QUEUE];
    for (size_t i = 0; i < queued; i++) {
        homes[i] = hash_of(tally->queue[i]) & mask;
        __builtin_prefetch(&slots[homes[i]], 1);
    }
    for (size_t i = 0; i < queued; i++) {
        struct pmu_fact_count *slot = slot_of(slots, mask, homes[i], tally->queue[i]);
        if (slot->count == 0) {
            slot->fact = tally->queue[i];
            tally->used++;
        } else if (slot->count == UINT32_MAX) {
            pmu_vec_push(&tally->full, *slot);
            slot->count = 0;
        }
        slot->count++;
    }
    tally->queued = 0;
}

// A counting sort. What is done with a fact goes by its edge, and so finds its memory at hand.
static struct pmu_fact_count *sort_by_edge(const struct pmu_tally *tally)
{
    PMU_AUTO(pmu_free_at) pmu_u32_vec next = {0};
    for (size_t i = 0; i <= tally->mask; i++) {
        pmu_vec_extend_to(&next, (size_t)tally->slots[i].fact.edge + 2);
        next.at[tally->slots[i].fact.edge + 1] += tally->slots[i].count > 0;
    }
    for (size_t edge = 1; edge < next.count; edge++)
        next.at[edge] += next.at[edge - 1];
    struct pmu_fact_count *sorted = pmu_alloc(tally->used, sizeof(*sorted));
    for (size_t i = 0; i <= tally->mask; i++)
        if (tally->slots[i].count)
            sorted[next.at[tally->slots[i].fact.edge]++] = tally->slots[i];
    return sorted;
}

void pmu_tally_yield(struct pmu_tally *tally, enum pmu_tally_kind kind, pmu_tally_taker *take,
                     void *context)
{
    if (tally->queued)
        pmu_tally_flush(tally);
    if (!tally->slots)
        return;
    PMU_AUTO_FREE struct pmu_fact_count *sorted = sort_by_edge(tally);
    for (size_t i = 0; i < tally->used; i++)
        take(context, kind, sorted[i].fact, sorted[i].count);
    pmu_each (full, &tally->full)
        take(context, kind, full->fact, full->count);
}
