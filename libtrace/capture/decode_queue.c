#include "libtrace/capture/decode_queue.h"

#include <errno.h>

#include "libtrace/base/cursor.h"

// With the two rounds that ordering holds back, this keeps what a SIGKILL loses under a second.
#define FLUSH_PERIOD PMU_MILLISECONDS(450)

enum {
    RECORD_FINISHED_ROUND = 68,      // perf's number, which the kernel never uses
    KEPT_CAPACITY = 8 * 1024 * 1024, // a buffer that grew beyond this in a burst is given back
};

struct pmu_error *pmu_feed_records(struct pmu_kernel_decoder *decoder, struct pmu_span records)
{
    while (records.size) {
        struct perf_event_header header;
        struct pmu_cursor cursor = pmu_cursor(records, false);
        pmu_read_into(&cursor, &header, sizeof(header));
        if (header.size < sizeof(header) || header.size > records.size)
            return pmu_fail("the ring buffer holds a record of impossible size %u", header.size);
        PMU_TRY(header.type == RECORD_FINISHED_ROUND
                    ? pmu_kernel_decoder_end_round(decoder)
                    : pmu_kernel_decoder_feed(decoder, pmu_span_head(records, header.size)));
        records = pmu_span_after(records, header.size);
    }
    return NULL;
}

// Swaps a spent buffer for the records that wait. False once there will be no more.
static bool take_waiting(struct pmu_decode_queue *queue, struct pmu_buffer *records)
{
    records->count = 0;
    if (records->capacity > KEPT_CAPACITY)
        pmu_buffer_deinit(records);
    pthread_mutex_lock(&queue->lock);
    queue->size_in_hand = 0;
    while (queue->waiting.count == 0 && !queue->is_closed)
        pthread_cond_wait(&queue->changed, &queue->lock);
    struct pmu_buffer spent = *records;
    *records = queue->waiting;
    queue->waiting = spent;
    queue->size_in_hand = records->count;
    pthread_mutex_unlock(&queue->lock);
    return records->count > 0;
}

static struct pmu_error *decode_all(struct pmu_decode_queue *queue)
{
    PMU_AUTO_BUFFER records = {0};
    uint64_t last_flush = pmu_monotonic_time();
    while (take_waiting(queue, &records)) {
        if (queue->live_code)
            pmu_live_code_preview(queue->live_code, pmu_buffer_span(&records));
        PMU_TRY(pmu_feed_records(queue->decoder, pmu_buffer_span(&records)));
        uint64_t now = pmu_monotonic_time();
        if (now - last_flush >= FLUSH_PERIOD) {
            PMU_TRY(pmu_kernel_decoder_flush(queue->decoder));
            last_flush = now;
        }
    }
    return NULL;
}

static void *run_thread(void *argument)
{
    struct pmu_decode_queue *queue = argument;
    // A batch thread gets its share of time, but does not push the workload aside when it wakes.
    pthread_setschedparam(pthread_self(), SCHED_BATCH, &(struct sched_param){0});
    struct pmu_error *error = decode_all(queue);
    pthread_mutex_lock(&queue->lock);
    queue->error = error;
    pthread_mutex_unlock(&queue->lock);
    return NULL;
}

struct pmu_error *pmu_decode_queue_start(struct pmu_decode_queue *queue)
{
    pthread_mutex_init(&queue->lock, NULL);
    pthread_cond_init(&queue->changed, NULL);
    errno = pthread_create(&queue->thread, NULL, run_thread, queue);
    return errno ? pmu_fail_errno("cannot start a thread") : NULL;
}

enum pmu_decode_queue_state pmu_decode_queue_state(struct pmu_decode_queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    bool has_failed = queue->error != NULL;
    bool is_full = queue->waiting.count + queue->size_in_hand >= queue->limit;
    pthread_mutex_unlock(&queue->lock);
    return has_failed ? PMU_QUEUE_FAILED : is_full ? PMU_QUEUE_FULL : PMU_QUEUE_OPEN;
}

void pmu_decode_queue_take_round(struct pmu_decode_queue *queue, struct pmu_ring *rings,
                                 size_t count)
{
    struct perf_event_header marker = {.type = RECORD_FINISHED_ROUND, .size = sizeof(marker)};
    pthread_mutex_lock(&queue->lock);
    for (size_t i = 0; i < count; i++)
        pmu_ring_take(&rings[i], &queue->waiting);
    pmu_put_bytes(&queue->waiting, &marker, sizeof(marker));
    pthread_mutex_unlock(&queue->lock);
    pthread_cond_signal(&queue->changed);
}

struct pmu_error *pmu_decode_queue_finish(struct pmu_decode_queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    queue->is_closed = true;
    pthread_mutex_unlock(&queue->lock);
    pthread_cond_signal(&queue->changed);
    pthread_join(queue->thread, NULL);
    return queue->error;
}
