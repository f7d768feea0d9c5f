#include "libtrace/kernel/queue.h"

struct pmu_queue_block {
    size_t used, stretches;
    char bytes[PMU_QUEUE_BLOCK_SIZE];
};

void pmu_queue_deinit(struct pmu_queue *queue)
{
    pmu_each (entry, &queue->heap)
        free(entry->stretch);
    pmu_each (block, &queue->blocks)
        free(*block);
    free(queue->spent);
    pmu_vec_deinit(&queue->heap);
    pmu_vec_deinit(&queue->blocks);
}

static struct pmu_queue_block *block_with_room(struct pmu_queue *queue, size_t size)
{
    for (size_t tried = 0; tried < queue->blocks.count; tried++) {
        struct pmu_queue_block *block = queue->blocks.at[queue->current_block];
        if (block->stretches == 0)
            block->used = 0;
        if (size <= PMU_QUEUE_BLOCK_SIZE - block->used)
            return block;
        block->used = PMU_QUEUE_BLOCK_SIZE;
        queue->current_block = (queue->current_block + 1) % queue->blocks.count;
    }
    if (queue->blocks.count == PMU_MAX_WAITING_BYTES / PMU_QUEUE_BLOCK_SIZE)
        return NULL;
    queue->current_block = queue->blocks.count;
    pmu_vec_push(&queue->blocks, PMU_NEW(struct pmu_queue_block));
    return queue->blocks.at[queue->current_block];
}

bool pmu_queue_copy(struct pmu_queue *queue, struct pmu_span bytes, struct pmu_queue_source *source)
{
    struct pmu_queue_block *block = block_with_room(queue, bytes.size);
    if (!block)
        return false;
    source->block = block;
    source->start = memcpy(block->bytes + block->used, bytes.at, bytes.size);
    block->used += bytes.size;
    // A stretch may go on into this copy only if the offsets do too.
    const struct pmu_queue_source *last = queue->newest ? &queue->newest->source : NULL;
    if (last && (last->block != block || last->is_packed != source->is_packed ||
                 (!last->is_packed &&
                  last->offset + (size_t)(source->start - last->start) != source->offset)))
        queue->newest = NULL;
    return true;
}

void pmu_queue_start_stretch(struct pmu_queue *queue, const char *record, uint64_t time,
                             const struct pmu_queue_source *source)
{
    queue->newest = queue->spent ? PMU_TAKE(queue->spent) : PMU_NEW(struct pmu_queue_stretch);
    *queue->newest = (struct pmu_queue_stretch){record, record, queue->serial++, *source};
    if (source->block)
        source->block->stretches++;

    struct pmu_queue_entry entry = {time, queue->newest};
    pmu_vec_push(&queue->heap, entry);
    struct pmu_queue_entry *heap = queue->heap.at;
    size_t at = queue->heap.count - 1;
    for (; at && pmu_queue_precedes(entry, heap[(at - 1) / 2]); at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = entry;
}

void pmu_queue_drop_first(struct pmu_queue *queue)
{
    free(queue->spent);
    queue->spent = queue->heap.at[0].stretch;
    if (queue->spent->source.block)
        queue->spent->source.block->stretches--;
    if (queue->newest == queue->spent)
        queue->newest = NULL;
    if (--queue->heap.count)
        pmu_queue_sink_entry(queue, queue->heap.at[queue->heap.count]);
}

// The layout of a record if it is a plain sample, else NULL.
static inline const struct pmu_event_layout *plain_layout_of(struct pmu_layouts *layouts,
                                                             const char *record)
{
    struct pmu_record_header header = pmu_load_header(record, false);
    if (header.type != PERF_RECORD_SAMPLE)
        return NULL;
    const struct pmu_event_layout *layout =
        pmu_layout_of_sample(layouts, pmu_span(record, header.size));
    return layout && layout->is_plain && header.size == layout->head_size ? layout : NULL;
}

// Whether a record is a sample of the same layout as `model`, which has that plain `layout`.
static inline bool is_alike(const char *record, const char *model, struct pmu_event_layout layout)
{
    struct pmu_record_header header = pmu_load_header(record, false);
    return header.type == PERF_RECORD_SAMPLE && header.size == layout.head_size &&
           (!layout.at.id ||
            memcmp(record + layout.at.id, model + layout.at.id, sizeof(uint64_t)) == 0);
}

void pmu_queue_take_plain(struct pmu_queue *queue, struct pmu_layouts *layouts, uint64_t limit,
                          uint64_t in_any_order, size_t room, struct pmu_plain_samples *samples)
{
    const struct pmu_queue_entry *first = queue->heap.at;
    samples->count = 0;
    samples->layout =
        room && queue->heap.count ? plain_layout_of(layouts, first->stretch->at) : NULL;
    if (!samples->layout)
        return;
    const struct pmu_event_layout layout = *samples->layout;
    const char *model = first->stretch->at;
    size_t count = 0;
    while (count < room && queue->heap.count && first->time <= limit) {
        const char *start = first->stretch->at, *end = first->stretch->end, *at = start;
        if (!is_alike(at, model, layout) && plain_layout_of(layouts, at) != samples->layout)
            break;
        do {
            samples->records[count++] = at;
            at += layout.head_size;
        } while (in_any_order && count < room && at < end && is_alike(at, start, layout) &&
                 pmu_load_u64(at + layout.at.time, false) <= in_any_order);
        pmu_queue_advance(queue, layouts, (size_t)(at - start), false);
    }
    samples->count = count;
}
