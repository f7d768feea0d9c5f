// Records on their way from the ring buffers to the decoder. The decoder and all that follows it
// run on a thread of their own, so that neither compression nor a slow reader holds up the rings.
#pragma once

#include <pthread.h>

#include "libtrace/capture/rings.h"
#include "libtrace/kernel/decoder.h"

enum {
    PMU_MAX_QUEUED = 256 * 1024 * 1024
};

// Set the first four in a zeroed one. The decoder, its run and its sink belong to the queue from
// its start until it is finished.
struct pmu_decode_queue {
    struct pmu_kernel_decoder *decoder;
    struct pmu_live_code *live_code; // is shown all records before the decoder; or NULL
    size_t limit;                    // in bytes
    struct pmu_buffer waiting;       // whatever is here at the start is decoded first

    pthread_t thread;
    pthread_mutex_t lock; // guards `waiting` and the rest
    pthread_cond_t changed;
    size_t size_in_hand; // of what the thread is decoding
    bool is_closed;
    struct pmu_error *error;
};

PMU_MUST_CHECK struct pmu_error *pmu_decode_queue_start(struct pmu_decode_queue *queue);

enum pmu_decode_queue_state {
    PMU_QUEUE_OPEN,
    PMU_QUEUE_FULL,   // leave the records in the rings, and let the kernel count what it drops
    PMU_QUEUE_FAILED, // the sink failed, and nothing more will be decoded
};

enum pmu_decode_queue_state pmu_decode_queue_state(struct pmu_decode_queue *queue);

// Empties the rings, as one round. It never waits for the decoder.
void pmu_decode_queue_take_round(struct pmu_decode_queue *queue, struct pmu_ring *rings,
                                 size_t count);

// Waits until all has been fed to the decoder. The caller frees `waiting`.
PMU_MUST_CHECK struct pmu_error *pmu_decode_queue_finish(struct pmu_decode_queue *queue);

// Feeds the decoder whole records that follow each other.
PMU_MUST_CHECK struct pmu_error *pmu_feed_records(struct pmu_kernel_decoder *decoder,
                                                  struct pmu_span records);
