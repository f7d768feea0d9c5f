// Puts kernel records in order of time. Each ring buffer's records come in order already, so the
// queue holds only sorted stretches of records, where they lie, and merges them.
#pragma once

#include "libtrace/kernel/event_layout.h"

enum {
    PMU_QUEUE_BLOCK_SIZE = 256 * 1024,
    PMU_MAX_WAITING_BYTES = 512 * 1024 * 1024, // of copied records
};

// Where some records came from.
struct pmu_queue_source {
    struct pmu_queue_block *block; // which holds their copy; NULL if they are lent
    const char *start;
    uint64_t offset; // of `start` in the file
    bool is_packed;  // then `offset` stands for all of them
};

struct pmu_queue_stretch {
    const char *at, *end;
    uint64_t serial; // breaks ties in order of arrival
    struct pmu_queue_source source;
};

struct pmu_queue_entry {
    uint64_t time; // of the stretch's first record
    struct pmu_queue_stretch *stretch;
};

// A zeroed queue is empty.
struct pmu_queue {
    PMU_VEC(struct pmu_queue_entry) heap;
    struct pmu_queue_stretch *newest; // if it is still waiting
    uint64_t newest_time, serial;
    PMU_VEC(struct pmu_queue_block *) blocks;
    size_t current_block;
};

void pmu_queue_deinit(struct pmu_queue *queue);

// Copies no more than PMU_QUEUE_BLOCK_SIZE bytes, and points `source` at the copy. That lasts until
// the next copy, or for as long as records in it wait. Returns false if too much is waiting.
bool pmu_queue_copy(struct pmu_queue *queue, struct pmu_span bytes,
                    struct pmu_queue_source *source);

// Adds records that are in order, from `time` to `last_time`.
void pmu_queue_add(struct pmu_queue *queue, struct pmu_span records, uint64_t time,
                   uint64_t last_time, const struct pmu_queue_source *source);

// Makes the lent records that wait in `bytes` wait in a copy of those. Returns whether any did.
bool pmu_queue_move(struct pmu_queue *queue, struct pmu_span bytes, const char *copy);

// The stretch that starts with the earliest record, or NULL if that is later than `limit`.
static inline struct pmu_queue_stretch *pmu_queue_first(const struct pmu_queue *queue,
                                                        uint64_t limit)
{
    return queue->heap.count && queue->heap.at[0].time <= limit ? queue->heap.at[0].stretch : NULL;
}

// The time of the earliest record outside the first stretch, or UINT64_MAX.
static inline uint64_t pmu_queue_second_time(const struct pmu_queue *queue)
{
    uint64_t time = UINT64_MAX;
    for (size_t child = 1; child < PMU_MIN(queue->heap.count, 3); child++)
        time = PMU_MIN(time, queue->heap.at[child].time);
    return time;
}

// Call it after moving the `at` of the first stretch past some records.
void pmu_queue_reorder(struct pmu_queue *queue, struct pmu_layouts *layouts);
