#include "libtrace/stages/read_ahead.h"

#include <pthread.h>

#include "libtrace/base/parallel.h"

enum {
    MOST_HELD_BYTES = 8 * 1024 * 1024,
    MOST_THREADS = 8
};

struct turns {
    const struct pmu_sources *sources;
    struct pmu_sink *sink;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    size_t current;          // the input whose turn it is
    struct pmu_error *error; // of the first that failed
};

// Samples or records.
struct held {
    struct pmu_batch batch;
    struct pmu_record *records;
    size_t record_count;
};

// Stands between one input and the real sink.
struct gate {
    struct pmu_sink sink;
    struct turns *turns;
    size_t input;
    bool is_open;
    struct pmu_run *run; // whose beginning is held
    PMU_VEC(struct held) held;
    struct pmu_arena arena;
    size_t held_bytes;
};

static struct gate *gate_of(struct pmu_sink *sink)
{
    return PMU_OWNER(sink, struct gate, sink);
}

static void drop_held(struct gate *gate)
{
    pmu_each (held, &gate->held)
        pmu_batch_deinit(&held->batch);
    pmu_vec_deinit(&gate->held);
    pmu_arena_deinit(&gate->arena);
}

// False if an earlier input has failed.
static bool wait_for_turn(struct turns *turns, size_t input)
{
    pthread_mutex_lock(&turns->lock);
    while (turns->current != input && !turns->error)
        pthread_cond_wait(&turns->changed, &turns->lock);
    bool is_wanted = !turns->error;
    pthread_mutex_unlock(&turns->lock);
    return is_wanted;
}

static struct pmu_error *open_gate(struct gate *gate)
{
    if (gate->is_open)
        return NULL;
    if (!wait_for_turn(gate->turns, gate->input))
        return pmu_fail("an earlier input failed");
    gate->is_open = true;
    const struct pmu_sources *sources = gate->turns->sources;
    sources->start_turn(sources->context, gate->input);
    PMU_TRY(pmu_send_begin(gate->sink.next, gate->run));
    pmu_each (held, &gate->held) {
        PMU_TRY(pmu_send_samples(gate->sink.next, gate->run, &held->batch));
        PMU_TRY(pmu_send_records(gate->sink.next, gate->run, held->records, held->record_count));
    }
    drop_held(gate);
    return NULL;
}

static struct pmu_error *begin(struct pmu_sink *sink, struct pmu_run *run)
{
    gate_of(sink)->run = run;
    return gate_of(sink)->is_open ? pmu_send_begin(sink->next, run) : NULL;
}

// Counts the bytes as held, and tells whether they may be.
static bool has_room(struct gate *gate, size_t bytes)
{
    gate->held_bytes += bytes;
    return !gate->is_open && gate->held_bytes <= MOST_HELD_BYTES;
}

static struct pmu_error *take_samples(struct pmu_sink *sink, struct pmu_run *run,
                                      const struct pmu_batch *batch)
{
    struct gate *gate = gate_of(sink);
    size_t bytes = batch->stored.size;
    pmu_each_field (field, batch->fields)
        bytes += pmu_batch_length(batch, field) * pmu_field_info[field].width;
    pmu_each_field (field, batch->fields & PMU_BLOB_FIELDS)
        bytes += pmu_batch_blobs(batch, field)->bytes.count;
    if (!has_room(gate, bytes)) {
        PMU_TRY(open_gate(gate));
        return pmu_send_samples(sink->next, run, batch);
    }
    struct held held = {0};
    pmu_batch_append(&held.batch, batch, NULL);
    held.batch.stored = pmu_arena_copy(&gate->arena, batch->stored);
    pmu_vec_push(&gate->held, held);
    return NULL;
}

static struct pmu_error *take_records(struct pmu_sink *sink, struct pmu_run *run,
                                      const struct pmu_record *records, size_t count)
{
    struct gate *gate = gate_of(sink);
    size_t bytes = count * sizeof(*records);
    for (size_t i = 0; i < count; i++)
        bytes += records[i].body.size;
    if (!has_room(gate, bytes)) {
        PMU_TRY(open_gate(gate));
        return pmu_send_records(sink->next, run, records, count);
    }
    struct pmu_record *copies = pmu_arena_alloc(&gate->arena, count * sizeof(*copies));
    for (size_t i = 0; i < count; i++) {
        copies[i] = records[i];
        copies[i].body = pmu_arena_copy(&gate->arena, records[i].body);
    }
    pmu_vec_push(&gate->held, (struct held){.records = copies, .record_count = count});
    return NULL;
}

static struct pmu_error *take_counts(struct pmu_sink *sink, struct pmu_run *run,
                                     const struct pmu_count *counts, size_t count)
{
    PMU_TRY(open_gate(gate_of(sink)));
    return pmu_send_counts(sink->next, run, counts, count);
}

static struct pmu_error *take_table(struct pmu_sink *sink, struct pmu_run *run,
                                    const struct pmu_table *table)
{
    PMU_TRY(open_gate(gate_of(sink)));
    return pmu_send_table(sink->next, run, table);
}

static struct pmu_error *take_aggregate(struct pmu_sink *sink, struct pmu_run *run,
                                        struct pmu_aggregate *aggregate)
{
    PMU_TRY(open_gate(gate_of(sink)));
    return pmu_send_aggregate(sink->next, run, aggregate);
}

static struct pmu_error *end(struct pmu_sink *sink, struct pmu_run *run)
{
    PMU_TRY(open_gate(gate_of(sink)));
    return pmu_send_end(sink->next, run);
}

static bool has_failed(struct turns *turns)
{
    pthread_mutex_lock(&turns->lock);
    bool failed = turns->error;
    pthread_mutex_unlock(&turns->lock);
    return failed;
}

static void read_input(void *context, size_t input, unsigned worker)
{
    static const struct pmu_sink_ops ops = {begin,      take_samples,   take_counts, take_records,
                                            take_table, take_aggregate, end};
    (void)worker;
    struct turns *turns = context;
    const struct pmu_sources *sources = turns->sources;
    if (has_failed(turns))
        return;
    struct gate gate = {{&ops, turns->sink, turns->sink->wants}, turns, input};
    struct pmu_error *error = sources->read(sources->context, input, &gate.sink);
    drop_held(&gate);
    if (!wait_for_turn(turns, input)) {
        pmu_error_destroy(error);
        return;
    }
    pthread_mutex_lock(&turns->lock);
    turns->error = sources->explain(sources->context, input, error);
    turns->current++;
    pthread_cond_broadcast(&turns->changed);
    pthread_mutex_unlock(&turns->lock);
}

struct pmu_error *pmu_read_ahead(const struct pmu_sources *sources, unsigned threads,
                                 struct pmu_sink *sink)
{
    if (sources->count == 1) {
        sources->start_turn(sources->context, 0);
        return sources->explain(sources->context, 0, sources->read(sources->context, 0, sink));
    }
    struct turns turns = {sources, sink, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER};
    pmu_in_parallel(PMU_MIN(threads, MOST_THREADS), sources->count, read_input, &turns);
    return turns.error;
}
