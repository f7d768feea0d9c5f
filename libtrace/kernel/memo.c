#include "libtrace/kernel/memo.h"

enum {
    FEWEST_SLOTS = 1024,
    GROWTH = 4,
};

void pmu_memo_deinit(struct pmu_memo *memo)
{
    free(memo->slots);
    *memo = (struct pmu_memo){0};
}

void pmu_memo_grow(struct pmu_memo *memo, size_t count, size_t most_slots)
{
    size_t old_size = memo->slots ? memo->mask + 1 : 0;
    if (memo->slots && old_size >= most_slots) {
        memset(memo->slots, 0, old_size * sizeof(*memo->slots));
        memo->room = old_size / 2;
        return;
    }
    PMU_AUTO_FREE struct pmu_memo_slot *old = memo->slots;
    size_t size = old_size ? old_size * GROWTH : FEWEST_SLOTS;
    *memo = (struct pmu_memo){pmu_alloc_table(size, sizeof(*old)), size - 1, size / 2};
    for (const struct pmu_memo_slot *at = old; old && at < old + old_size; at++) {
        size_t home = pmu_memo_home(memo, at->first, at->second, at->view);
        if (at->view)
            pmu_memo_fill(memo, pmu_memo_find(memo, home, at->first, at->second, at->view), *at);
    }
    pmu_memo_reserve(memo, count, most_slots);
}
