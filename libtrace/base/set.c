#include "libtrace/base/set.h"

enum {
    FIRST_SLOT_COUNT = 16
};

static void place(struct pmu_index *index, struct pmu_index_slot slot)
{
    size_t at = slot.hash & index->mask;
    while (index->slots[at].position)
        at = (at + 1) & index->mask;
    index->slots[at] = slot;
    index->used++;
}

void pmu_index_grow(struct pmu_index *index)
{
    size_t old_count = index->slots ? index->mask + 1 : 0;
    if (old_count > UINT32_MAX / 2)
        pmu_out_of_memory(); // ids have 32 bits
    size_t count = old_count ? old_count * 2 : FIRST_SLOT_COUNT;
    struct pmu_index grown = {pmu_alloc_table(count, sizeof(*grown.slots)), count - 1, 0};
    // Which slots are taken cannot be guessed, so they are gathered without a branch.
    size_t taken = 0;
    for (size_t i = 0; i < old_count; i++) {
        index->slots[taken] = index->slots[i];
        taken += index->slots[i].position != 0;
    }
    for (size_t i = 0; i < taken; i++)
        place(&grown, index->slots[i]);
    free(index->slots);
    *index = grown;
}

void pmu_set_prepare(struct pmu_set *set, size_t row_size)
{
    for (;; set->indexed++) {
        if (pmu_index_is_full(&set->index))
            pmu_index_grow(&set->index);
        if (set->indexed == set->count)
            return;
        uint32_t hash = pmu_hash_row((char *)set->at + set->indexed * row_size, row_size);
        place(&set->index, (struct pmu_index_slot){hash, (uint32_t)set->indexed + 1});
    }
}

void pmu_set_release(struct pmu_set *set)
{
    free(set->at);
    free(set->index.slots);
    *set = (struct pmu_set){0};
}
