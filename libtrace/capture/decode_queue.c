#include "libtrace/capture/decode_queue.h"

#include <errno.h>
#include <pthread.h>

#include "libtrace/base/cursor.h"
#include "libtrace/capture/watch.h"

// With the two rounds that ordering holds back, this keeps what a SIGKILL loses under a second.
#define FLUSH_PERIOD PMU_MILLISECONDS(450)

enum {
    RECORD_FINISHED_ROUND = 68,      // perf's number, which the kernel never uses
    KEPT_CAPACITY = 8 * 1024 * 1024, // a buffer that grew beyond this in a burst is given back
};

struct pmu_ring_backlog {
    struct pmu_kernel_decoder *decoder;
    struct pmu_ring_preview preview;
    size_t limit;
    pthread_t thread;

    pthread_mutex_t lock; // guards the rest
    pthread_cond_t changed;
    struct pmu_buffer waiting;
    size_t size_in_hand; // of what the thread is decoding
    bool is_closed;
    struct pmu_error *error;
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
static bool take_waiting(struct pmu_ring_backlog *backlog, struct pmu_buffer *records)
{
    records->count = 0;
    if (records->capacity > KEPT_CAPACITY)
        pmu_buffer_deinit(records);
    pthread_mutex_lock(&backlog->lock);
    backlog->size_in_hand = 0;
    while (backlog->waiting.count == 0 && !backlog->is_closed)
        pthread_cond_wait(&backlog->changed, &backlog->lock);
    struct pmu_buffer spent = *records;
    *records = backlog->waiting;
    backlog->waiting = spent;
    backlog->size_in_hand = records->count;
    pthread_mutex_unlock(&backlog->lock);
    return records->count > 0;
}

static struct pmu_error *decode_all(struct pmu_ring_backlog *backlog)
{
    PMU_AUTO_BUFFER records = {0};
    uint64_t last_flush = pmu_monotonic_time();
    while (take_waiting(backlog, &records)) {
        if (backlog->preview.show)
            backlog->preview.show(backlog->preview.context, pmu_buffer_span(&records));
        PMU_TRY(pmu_feed_records(backlog->decoder, pmu_buffer_span(&records)));
        uint64_t now = pmu_monotonic_time();
        if (now - last_flush >= FLUSH_PERIOD) {
            PMU_TRY(pmu_kernel_decoder_flush(backlog->decoder));
            last_flush = now;
        }
    }
    return NULL;
}

static void *run_thread(void *argument)
{
    struct pmu_ring_backlog *backlog = argument;
    // A batch thread gets its share of time, but does not push the workload aside when it wakes.
    pthread_setschedparam(pthread_self(), SCHED_BATCH, &(struct sched_param){0});
    struct pmu_error *error = decode_all(backlog);
    pthread_mutex_lock(&backlog->lock);
    backlog->error = error;
    pthread_mutex_unlock(&backlog->lock);
    return NULL;
}

static void destroy(struct pmu_ring_backlog *backlog)
{
    pthread_cond_destroy(&backlog->changed);
    pthread_mutex_destroy(&backlog->lock);
    pmu_buffer_deinit(&backlog->waiting);
    free(backlog);
}

struct pmu_error *pmu_ring_backlog_create(struct pmu_kernel_decoder *decoder,
                                          struct pmu_ring_preview preview,
                                          struct pmu_buffer *records, size_t limit,
                                          struct pmu_ring_backlog **backlog)
{
    struct pmu_ring_backlog *created = PMU_NEW(struct pmu_ring_backlog);
    *created = (struct pmu_ring_backlog){decoder, preview, limit, .waiting = *records};
    *records = (struct pmu_buffer){0};
    pthread_mutex_init(&created->lock, NULL);
    pthread_cond_init(&created->changed, NULL);
    int failure = pthread_create(&created->thread, NULL, run_thread, created);
    if (failure) {
        destroy(created);
        errno = failure;
        return pmu_fail_errno("cannot start a thread");
    }
    *backlog = created;
    return NULL;
}

enum pmu_ring_backlog_state pmu_ring_backlog_state(struct pmu_ring_backlog *backlog)
{
    pthread_mutex_lock(&backlog->lock);
    bool has_failed = backlog->error != NULL;
    bool is_full = backlog->waiting.count + backlog->size_in_hand >= backlog->limit;
    pthread_mutex_unlock(&backlog->lock);
    return has_failed ? PMU_BACKLOG_FAILED : is_full ? PMU_BACKLOG_FULL : PMU_BACKLOG_OPEN;
}

void pmu_ring_backlog_take_round(struct pmu_ring_backlog *backlog, struct pmu_ring *rings,
                                 size_t count)
{
    struct perf_event_header marker = {.type = RECORD_FINISHED_ROUND, .size = sizeof(marker)};
    pthread_mutex_lock(&backlog->lock);
    for (size_t i = 0; i < count; i++)
        pmu_ring_take(&rings[i], &backlog->waiting);
    pmu_put_bytes(&backlog->waiting, &marker, sizeof(marker));
    pthread_mutex_unlock(&backlog->lock);
    pthread_cond_signal(&backlog->changed);
}

struct pmu_error *pmu_ring_backlog_finish(struct pmu_ring_backlog *backlog)
{
    pthread_mutex_lock(&backlog->lock);
    backlog->is_closed = true;
    pthread_mutex_unlock(&backlog->lock);
    pthread_cond_signal(&backlog->changed);
    pthread_join(backlog->thread, NULL);
    struct pmu_error *error = backlog->error;
    destroy(backlog);
    return error;
}
