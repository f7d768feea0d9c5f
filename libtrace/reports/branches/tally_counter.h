// Counts the tallies of one kind in one run. This is the hot path of every view: keys wait in a
// queue while their slots are fetched into the cache.
#pragma once

#include "libtrace/aggregate/tallies.h"

struct pmu_tally_slot {
    struct pmu_tally_key key;
    uint32_t count; // 0 flags a free slot
};

enum {
    PMU_TALLY_QUEUE = 256
};

// A zeroed one is empty.
struct pmu_tally_counter {
    struct pmu_tally_slot *slots;
    size_t mask, used;
    PMU_VEC(struct pmu_tally_slot) full; // counts that could grow no more
    size_t queued;
    struct pmu_tally_key queue[PMU_TALLY_QUEUE];
};

void pmu_tally_counter_deinit(struct pmu_tally_counter *counter);
void pmu_tally_flush(struct pmu_tally_counter *counter);

// Room in the queue for `count` keys, at most PMU_TALLY_QUEUE, which the caller must write.
static inline struct pmu_tally_key *pmu_tally_claim(struct pmu_tally_counter *counter, size_t count)
{
    if (counter->queued + count > PMU_TALLY_QUEUE)
        pmu_tally_flush(counter);
    counter->queued += count;
    return counter->queue + counter->queued - count;
}

static inline void pmu_tally_add(struct pmu_tally_counter *counter, struct pmu_tally_key key)
{
    *pmu_tally_claim(counter, 1) = key;
}

// Where the counts of a run go when it has ended.
struct pmu_tally_target {
    struct pmu_branch_tallies *branches;
    struct pmu_source_tallies *source;
    const struct pmu_run *run;
};

void pmu_tally_counter_finish(struct pmu_tally_counter *counter, enum pmu_tally_kind kind,
                              struct pmu_tally_target target);
