// Counts the tallies of one kind in one run. This is the hot path of most views: keys wait in a
// queue while their slots are fetched into the cache.
#pragma once

#include "libtrace/aggregate/tallies.h"

struct pmu_tally_slot {
    struct pmu_tally_key key; // its edge is 0 if the slot is free
    uint32_t count;
};

enum {
    PMU_TALLY_QUEUE = 256
};

// A zeroed one is empty.
struct pmu_tally_counter {
    struct pmu_tally_slot *slots;
    size_t mask, used;
    PMU_VEC(struct pmu_tally_key) carries; // each stands for 2^32 more
    size_t queued;
    struct pmu_tally_slot *queue; // with hashes in place of counts
};

void pmu_tally_counter_deinit(struct pmu_tally_counter *counter);

// The key must have an edge.
void pmu_tally_add(struct pmu_tally_counter *counter, struct pmu_tally_key key);

// Adds the keys {edges[i], edges[i + 1], values[i]}.
void pmu_tally_add_pairs(struct pmu_tally_counter *counter, const pmu_id *edges,
                         const uint32_t *values, size_t count);

// Counts the keys that wait.
void pmu_tally_flush(struct pmu_tally_counter *counter);

// Where the counts of a run go when it has ended.
struct pmu_tally_target {
    struct pmu_branch_tallies *branches;
    struct pmu_source_tallies *source;
    const struct pmu_run *run;
};

void pmu_tally_counter_finish(struct pmu_tally_counter *counter, enum pmu_tally_kind kind,
                              struct pmu_tally_target target);
