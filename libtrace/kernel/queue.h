// Puts kernel records in order of time. Each ring buffer's records come in order already, so the
// queue holds only sorted stretches of records, where they lie, and merges them.
#pragma once

#include "libtrace/kernel/layout.h"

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
    struct pmu_queue_stretch *spent; // holds the last record that was taken, and no more
    PMU_VEC(struct pmu_queue_block *) blocks;
    size_t current_block;
};

void pmu_queue_deinit(struct pmu_queue *queue);

// Copies no more than PMU_QUEUE_BLOCK_SIZE bytes, and points `source` at the copy. That lasts until
// the next copy, or for as long as records in it wait. Returns false if too much is waiting.
bool pmu_queue_copy(struct pmu_queue *queue, struct pmu_span bytes,
                    struct pmu_queue_source *source);

void pmu_queue_start_stretch(struct pmu_queue *queue, const char *record, uint64_t time,
                             const struct pmu_queue_source *source);

// Adds records that are in order, from `time` to `last_time`.
static inline void pmu_queue_add(struct pmu_queue *queue, struct pmu_span records, uint64_t time,
                                 uint64_t last_time, const struct pmu_queue_source *source)
{
    if (!queue->newest || queue->newest->end != records.at || time < queue->newest_time)
        pmu_queue_start_stretch(queue, records.at, time, source);
    queue->newest->end = records.at + records.size;
    queue->newest_time = last_time;
}

static inline bool pmu_queue_precedes(struct pmu_queue_entry a, struct pmu_queue_entry b)
{
    return a.time != b.time ? a.time < b.time : a.stretch->serial < b.stretch->serial;
}

// Replaces the first entry of the heap.
static inline void pmu_queue_sink_entry(struct pmu_queue *queue, struct pmu_queue_entry entry)
{
    struct pmu_queue_entry *heap = queue->heap.at;
    size_t at = 0, count = queue->heap.count;
    for (size_t child = 1; child < count; at = child, child = 2 * at + 1) {
        child += child + 1 < count && pmu_queue_precedes(heap[child + 1], heap[child]);
        if (!pmu_queue_precedes(heap[child], entry))
            break;
        heap[at] = heap[child];
    }
    heap[at] = entry;
}

void pmu_queue_drop_first(struct pmu_queue *queue);

// Steps over `size` bytes of records in the stretch that is first.
static inline void pmu_queue_advance(struct pmu_queue *queue, struct pmu_layouts *layouts,
                                     size_t size, bool swapped)
{
    struct pmu_queue_stretch *stretch = queue->heap.at[0].stretch;
    const char *next = stretch->at += size;
    if (next == stretch->end) {
        pmu_queue_drop_first(queue);
        return;
    }
    struct pmu_record_header header = pmu_load_header(next, swapped);
    __builtin_prefetch(next + header.size);
    uint64_t time = pmu_record_time(layouts, next, header, swapped);
    pmu_queue_sink_entry(queue, (struct pmu_queue_entry){time, stretch});
}

// Takes up to `room` of the earliest records, for as long as they are plain samples of one layout
// and no later than `limit`. Those up to `in_any_order`, which is no later, are not merged but
// taken stretch by stretch. They last until the next copy.
void pmu_queue_take_plain(struct pmu_queue *queue, struct pmu_layouts *layouts, uint64_t limit,
                          uint64_t in_any_order, size_t room, struct pmu_plain_samples *samples);

// Takes the earliest record, unless it is later than `limit`, and returns its source or NULL.
// Both last until the next call on the queue.
static inline const struct pmu_queue_source *pmu_queue_take(struct pmu_queue *queue,
                                                            struct pmu_layouts *layouts,
                                                            uint64_t limit, struct pmu_span *record)
{
    if (queue->heap.count == 0 || queue->heap.at[0].time > limit)
        return NULL;
    struct pmu_queue_stretch *stretch = queue->heap.at[0].stretch;
    *record = pmu_span(stretch->at, pmu_load_header(stretch->at, layouts->swapped).size);
    pmu_queue_advance(queue, layouts, record->size, layouts->swapped);
    return &stretch->source;
}
