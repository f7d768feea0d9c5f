#include "libtrace/kernel/deferred.h"

enum {
    MAX_HELD_BYTES = 64 * 1024 * 1024 // for one thread
};

struct held_sample {
    struct pmu_sample sample;
    struct pmu_sample_tail tail;
    pmu_fields fields;
    pmu_id event;
};

struct pmu_waiting_thread {
    PMU_VEC(struct held_sample) samples;
    struct pmu_arena bytes;
    size_t size;
    uint64_t cookie;
};

static void empty(struct pmu_waiting_thread *thread)
{
    pmu_vec_deinit(&thread->samples);
    pmu_arena_deinit(&thread->bytes);
    *thread = (struct pmu_waiting_thread){0};
}

void pmu_deferred_deinit(struct pmu_deferred *deferred)
{
    pmu_each (thread, &deferred->threads)
        empty(thread);
    pmu_vec_deinit(&deferred->threads);
    pmu_map_deinit(&deferred->index_of_tid);
    pmu_buffer_deinit(&deferred->chain);
}

// `frames` is NULL if they never came.
static struct pmu_error *release(struct pmu_deferred *deferred, struct pmu_rows *rows,
                                 struct pmu_waiting_thread *thread, const struct pmu_span *frames)
{
    pmu_each (held, &thread->samples) {
        if (frames) {
            deferred->chain.count = 0;
            pmu_put_span(&deferred->chain, held->tail.chain);
            pmu_put_span(&deferred->chain, *frames);
            held->tail.chain = pmu_buffer_span(&deferred->chain);
        }
        deferred->unmatched += !frames;
        held->sample.tail = &held->tail;
        PMU_TRY(pmu_rows_add(rows, held->event, held->fields, &held->sample));
    }
    empty(thread);
    return NULL;
}

static struct pmu_waiting_thread *thread_of(struct pmu_deferred *deferred, uint32_t tid)
{
    uint64_t *index = pmu_map_slot(&deferred->index_of_tid, tid);
    if (!*index) {
        pmu_vec_push(&deferred->threads, (struct pmu_waiting_thread){0});
        *index = deferred->threads.count;
    }
    return &deferred->threads.at[*index - 1];
}

struct pmu_error *pmu_deferred_hold(struct pmu_deferred *deferred, struct pmu_rows *rows,
                                    pmu_id event, pmu_fields fields,
                                    const struct pmu_sample *sample)
{
    struct held_sample held = {*sample, *sample->tail, fields, event};
    struct pmu_sample_tail *tail = &held.tail;
    uint64_t cookie = pmu_load_u64(tail->chain.at + tail->chain.size - sizeof(cookie),
                                   rows->spaces->modules.options.is_swapped);
    struct pmu_waiting_thread *thread = thread_of(deferred, sample->tid);
    // A new cookie means that the thread has been to user mode, and the old one's frames are lost.
    if (thread->cookie != cookie || thread->size > MAX_HELD_BYTES)
        PMU_TRY(release(deferred, rows, thread, NULL));
    struct pmu_span *spans[] = {&tail->read,
                                &tail->chain,
                                &tail->raw,
                                &tail->stack,
                                &tail->aux,
                                &tail->branches,
                                &tail->branch_counters,
                                &tail->user_registers,
                                &tail->intr_registers};
    for (size_t i = 0; i < PMU_COUNT_OF(spans); i++) {
        *spans[i] = spans[i]->size ? pmu_arena_copy(&thread->bytes, *spans[i]) : pmu_span("", 0);
        thread->size += spans[i]->size;
    }
    thread->size += sizeof(held);
    thread->cookie = cookie;
    pmu_vec_push(&thread->samples, held);
    return NULL;
}

struct pmu_error *pmu_deferred_complete(struct pmu_deferred *deferred, struct pmu_rows *rows,
                                        uint32_t tid, uint64_t cookie, struct pmu_span frames)
{
    struct pmu_waiting_thread *thread = thread_of(deferred, tid);
    return release(deferred, rows, thread, thread->cookie == cookie ? &frames : NULL);
}

struct pmu_error *pmu_deferred_finish(struct pmu_deferred *deferred, struct pmu_rows *rows)
{
    pmu_each (thread, &deferred->threads)
        PMU_TRY(release(deferred, rows, thread, NULL));
    return NULL;
}
