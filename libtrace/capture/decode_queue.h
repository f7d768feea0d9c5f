// Records on their way from the ring buffers to the decoder. The decoder and all that follows it
// run on a thread of their own, so that neither compression nor a slow reader holds up the rings.
#pragma once

#include "libtrace/capture/rings.h"
#include "libtrace/kernel/decoder.h"

enum {
    PMU_MAX_QUEUED = 256 * 1024 * 1024
};

struct pmu_decode_queue;

// Is shown all records on the queue's thread, before the decoder, if `show` is set.
struct pmu_ring_preview {
    void (*show)(void *context, struct pmu_span records);
    void *context;
};

// The decoder, its run and its sink belong to the queue until it is finished. `records` are
// taken over, and decoded first. `limit` is in bytes.
PMU_MUST_CHECK struct pmu_error *pmu_decode_queue_create(struct pmu_kernel_decoder *decoder,
                                                         struct pmu_ring_preview preview,
                                                         struct pmu_buffer *records, size_t limit,
                                                         struct pmu_decode_queue **queue);

enum pmu_decode_queue_state {
    PMU_QUEUE_OPEN,
    PMU_QUEUE_FULL,   // leave the records in the rings, and let the kernel count what it drops
    PMU_QUEUE_FAILED, // the sink failed, and nothing more will be decoded
};

enum pmu_decode_queue_state pmu_decode_queue_state(struct pmu_decode_queue *queue);

// Empties the rings, as one round. It never waits for the decoder.
void pmu_decode_queue_take_round(struct pmu_decode_queue *queue, struct pmu_ring *rings,
                                 size_t count);

// Waits until all has been fed to the decoder, and destroys the queue.
PMU_MUST_CHECK struct pmu_error *pmu_decode_queue_finish(struct pmu_decode_queue *queue);

// Feeds the decoder whole records that follow each other.
PMU_MUST_CHECK struct pmu_error *pmu_feed_records(struct pmu_kernel_decoder *decoder,
                                                  struct pmu_span records);
