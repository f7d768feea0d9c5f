#include "libtrace/base/strings.h"

#include <xxhash.h>

void pmu_strings_deinit(struct pmu_strings *strings)
{
    free(strings->at);
    free(strings->index.slots);
    pmu_arena_deinit(&strings->arena);
    *strings = (struct pmu_strings){0};
}

// The slot that holds `text`, or the free one where it belongs.
static struct pmu_index_slot *slot_for(const struct pmu_strings *strings, struct pmu_span text,
                                       uint32_t hash)
{
    for (size_t at = hash;; at++) {
        struct pmu_index_slot *slot = &strings->index.slots[at & strings->index.mask];
        if (!slot->position ||
            (slot->hash == hash && pmu_span_equal(strings->at[slot->position - 1], text)))
            return slot;
    }
}

static uint32_t hash_of(struct pmu_span text)
{
    return (uint32_t)XXH3_64bits(text.at, text.size);
}

uint32_t pmu_strings_intern(struct pmu_strings *strings, struct pmu_span text)
{
    if (strings->count == 0)
        pmu_vec_push(strings, pmu_span("", 0));
    if (text.size == 0)
        return 0;
    if (pmu_index_is_full(&strings->index))
        pmu_index_grow(&strings->index);
    uint32_t hash = hash_of(text);
    struct pmu_index_slot *slot = slot_for(strings, text, hash);
    if (!slot->position) {
        pmu_vec_push(strings, pmu_arena_copy(&strings->arena, text));
        *slot = (struct pmu_index_slot){hash, (uint32_t)strings->count};
        strings->index.used++;
    }
    return slot->position - 1;
}

uint32_t pmu_strings_find(const struct pmu_strings *strings, struct pmu_span text)
{
    if (text.size == 0)
        return 0;
    if (!strings->index.slots)
        return PMU_NOT_FOUND;
    const struct pmu_index_slot *slot = slot_for(strings, text, hash_of(text));
    return slot->position ? slot->position - 1 : PMU_NOT_FOUND;
}
