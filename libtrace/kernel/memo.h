// Remembers the ids that raw addresses turned into. It forgets everything when it reaches its
// limit, so its memory is bounded. A zeroed memo is empty.
#pragma once

#include "libtrace/model/catalog.h"

enum {
    PMU_EDGE_MEMO_SLOTS = 256 * 1024
};

struct pmu_memo_slot {
    uint64_t first, second;
    uint32_t view; // of the process; 0 marks a free slot
    pmu_id value;
};

struct pmu_memo {
    struct pmu_memo_slot *slots;
    size_t mask, room;
};

void pmu_memo_deinit(struct pmu_memo *memo);

// Makes room for `count` more keys, far fewer than `most_slots`. It must come before any look-up.
void pmu_memo_grow(struct pmu_memo *memo, size_t count, size_t most_slots);

static inline void pmu_memo_reserve(struct pmu_memo *memo, size_t count, size_t most_slots)
{
    if (memo->room <= count)
        pmu_memo_grow(memo, count, most_slots);
}

static inline size_t pmu_memo_home(const struct pmu_memo *memo, uint64_t first, uint64_t second,
                                   uint32_t view)
{
    uint64_t mixed = (first + ((uint64_t)view << 40)) * 0x9e3779b97f4a7c15U + second;
    return (size_t)(mixed * 0xbf58476d1ce4e5b9U >> 40) & memo->mask;
}

// The key's slot, which is sought from its home on. If it is free, the caller may fill it with
// pmu_memo_fill().
static inline struct pmu_memo_slot *pmu_memo_find(const struct pmu_memo *memo, size_t home,
                                                  uint64_t first, uint64_t second, uint32_t view)
{
    for (size_t at = home;; at = (at + 1) & memo->mask) {
        struct pmu_memo_slot *slot = &memo->slots[at];
        if ((slot->first == first && slot->second == second && slot->view == view) || !slot->view)
            return slot;
    }
}

static inline void pmu_memo_fill(struct pmu_memo *memo, struct pmu_memo_slot *slot,
                                 struct pmu_memo_slot contents)
{
    *slot = contents;
    memo->room--;
}
