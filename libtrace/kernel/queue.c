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

static bool precedes(struct pmu_queue_entry a, struct pmu_queue_entry b)
{
    return a.time != b.time ? a.time < b.time : a.stretch->serial < b.stretch->serial;
}

static void start_stretch(struct pmu_queue *queue, const char *record, uint64_t time,
                          const struct pmu_queue_source *source)
{
    queue->newest = PMU_NEW(struct pmu_queue_stretch);
    *queue->newest = (struct pmu_queue_stretch){record, record, queue->serial++, *source};
    if (source->block)
        source->block->stretches++;

    struct pmu_queue_entry entry = {time, queue->newest};
    pmu_vec_push(&queue->heap, entry);
    struct pmu_queue_entry *heap = queue->heap.at;
    size_t at = queue->heap.count - 1;
    for (; at && precedes(entry, heap[(at - 1) / 2]); at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = entry;
}

void pmu_queue_add(struct pmu_queue *queue, struct pmu_span records, uint64_t time,
                   uint64_t last_time, const struct pmu_queue_source *source)
{
    if (!queue->newest || queue->newest->end != records.at || time < queue->newest_time)
        start_stretch(queue, records.at, time, source);
    queue->newest->end = records.at + records.size;
    queue->newest_time = last_time;
}

bool pmu_queue_move(struct pmu_queue *queue, struct pmu_span bytes, const char *copy)
{
    bool has_any = false;
    queue->newest = NULL; // a stretch must not go on into another buffer that happens to adjoin
    pmu_each (entry, &queue->heap) {
        struct pmu_queue_stretch *stretch = entry->stretch;
        if ((uintptr_t)stretch->at - (uintptr_t)bytes.at >= bytes.size)
            continue;
        stretch->at = copy + (stretch->at - bytes.at);
        stretch->end = copy + (stretch->end - bytes.at);
        stretch->source.start = copy + (stretch->source.start - bytes.at);
        has_any = true;
    }
    return has_any;
}

void pmu_queue_reorder(struct pmu_queue *queue, struct pmu_layouts *layouts)
{
    struct pmu_queue_entry *heap = queue->heap.at, entry = heap[0];
    struct pmu_queue_stretch *stretch = entry.stretch;
    if (stretch->at < stretch->end) {
        struct pmu_record_header header = pmu_load_header(stretch->at, layouts->swapped);
        __builtin_prefetch(stretch->at + header.size);
        entry.time = pmu_record_time(layouts, stretch->at, header, layouts->swapped);
    } else {
        if (stretch->source.block)
            stretch->source.block->stretches--;
        if (queue->newest == stretch)
            queue->newest = NULL;
        free(stretch);
        entry = heap[--queue->heap.count];
    }
    size_t at = 0, count = queue->heap.count;
    for (size_t child = 1; child < count; at = child, child = 2 * at + 1) {
        child += child + 1 < count && precedes(heap[child + 1], heap[child]);
        if (!precedes(heap[child], entry))
            break;
        heap[at] = heap[child];
    }
    heap[at] = entry;
}
