#include "libtrace/stages/relay.h"

#include <pthread.h>

#include "libtrace/stream/translation.h"

enum {
    // A thread that has to wait sleeps until half of them are ready, since waking it is costly.
    MESSAGES = 8
};

// One call of the sink, with the rows that the catalog has gained since the last.
struct message {
    enum message_kind {
        BEGIN,
        SAMPLES,
        COUNTS,
        RECORDS,
        END
    } kind;
    struct pmu_buffer rows[PMU_DICTIONARY_LIMIT];
    struct pmu_arena bytes; // of strings and of the bodies of records
    struct pmu_batch batch;
    struct pmu_buffer items; // the batch's raw locations, or counts, or records
};

struct relay {
    struct pmu_sink sink; // which the source sends to
    pmu_relayed_source *source;
    const void *context;
    size_t rows_sent[PMU_DICTIONARY_LIMIT];
    struct message ring[MESSAGES];

    pthread_mutex_t lock; // for the rest
    pthread_cond_t changed;
    size_t sent, delivered;
    bool has_ended, has_failed; // the source, and the real sink
};

// ---- The source's thread ----

static struct pmu_error *send_message(struct pmu_sink *sink, struct pmu_run *run,
                                      enum message_kind kind, const void *items, size_t size)
{
    struct relay *relay = PMU_OWNER(sink, struct relay, sink);
    struct message *message = &relay->ring[relay->sent % MESSAGES];
    message->kind = kind;
    pmu_put_bytes(&message->items, items, size);
    for (size_t *id = &relay->rows_sent[PMU_STRINGS]; *id + 1 < run->catalog.strings.count;) {
        struct pmu_span text = pmu_arena_copy(&message->bytes, run->catalog.strings.at[++*id]);
        pmu_put_bytes(&message->rows[PMU_STRINGS], &text, sizeof(text));
    }
    for (enum pmu_dictionary i = PMU_STRINGS + 1; i < PMU_DICTIONARY_LIMIT; i++) {
        const struct pmu_set *set = pmu_dictionary_rows(&run->catalog, i);
        size_t row_size = pmu_dictionary_layouts[i].row_size, first = relay->rows_sent[i] + 1;
        pmu_put_bytes(&message->rows[i], (char *)set->at + first * row_size,
                      (set->count - first) * row_size);
        relay->rows_sent[i] = set->count - 1;
    }
    if (kind == END)
        memset(relay->rows_sent, 0, sizeof(relay->rows_sent));

    pthread_mutex_lock(&relay->lock);
    relay->sent += !relay->has_failed;
    if (relay->sent - relay->delivered == MESSAGES / 2)
        pthread_cond_signal(&relay->changed);
    while (relay->sent - relay->delivered == MESSAGES && !relay->has_failed)
        pthread_cond_wait(&relay->changed, &relay->lock);
    bool has_failed = relay->has_failed;
    pthread_mutex_unlock(&relay->lock);
    return has_failed ? pmu_fail("a later stage failed") : NULL;
}

static struct message *next_message(struct pmu_sink *sink)
{
    struct relay *relay = PMU_OWNER(sink, struct relay, sink);
    return &relay->ring[relay->sent % MESSAGES];
}

static struct pmu_error *send_begin(struct pmu_sink *sink, struct pmu_run *run)
{
    return send_message(sink, run, BEGIN, NULL, 0);
}

static struct pmu_error *send_samples(struct pmu_sink *sink, struct pmu_run *run,
                                      const struct pmu_batch *batch)
{
    pmu_batch_append(&next_message(sink)->batch, batch, NULL);
    return send_message(sink, run, SAMPLES, batch->raw_locations,
                        batch->raw_locations ? batch->count * sizeof(*batch->raw_locations) : 0);
}

static struct pmu_error *send_counts(struct pmu_sink *sink, struct pmu_run *run,
                                     const struct pmu_count *counts, size_t count)
{
    return send_message(sink, run, COUNTS, counts, count * sizeof(*counts));
}

static struct pmu_error *send_records(struct pmu_sink *sink, struct pmu_run *run,
                                      const struct pmu_record *records, size_t count)
{
    struct message *message = next_message(sink);
    for (size_t i = 0; i < count; i++) {
        struct pmu_record record = records[i];
        record.body = pmu_arena_copy(&message->bytes, record.body);
        pmu_put_bytes(&message->items, &record, sizeof(record));
    }
    return send_message(sink, run, RECORDS, NULL, 0);
}

static struct pmu_error *send_end(struct pmu_sink *sink, struct pmu_run *run)
{
    return send_message(sink, run, END, NULL, 0);
}

static void *run_source(void *untyped)
{
    struct relay *relay = untyped;
    struct pmu_error *error = relay->source(relay->context, &relay->sink);
    pthread_mutex_lock(&relay->lock);
    relay->has_ended = true;
    pthread_cond_signal(&relay->changed);
    pthread_mutex_unlock(&relay->lock);
    return error;
}

// ---- The caller's thread ----

struct receiver {
    struct pmu_sink *sink;
    struct pmu_run *run;
    struct pmu_translation translation;
};

static void end_run(struct receiver *receiver)
{
    pmu_run_destroy(PMU_TAKE(receiver->run));
    pmu_translation_deinit(&receiver->translation);
}

static struct pmu_error *deliver_samples(struct receiver *receiver, struct message *message)
{
    struct pmu_batch *batch = &message->batch;
    struct pmu_location *raw_locations = (void *)message->items.at;
    batch->fields &= ~(message->items.count ? PMU_FIELD(LOCATION) : 0); // unset, so not to be read
    PMU_TRY(pmu_translate_batch(&receiver->translation, batch, (uint32_t[PMU_FIELD_LIMIT]){0}));
    batch->fields |= PMU_FIELD(LOCATION);
    if (message->items.count) {
        if (receiver->translation.is_shifted[PMU_MODULES])
            PMU_TRY(pmu_translate_rows(&receiver->translation,
                                       &pmu_dictionary_layouts[PMU_LOCATIONS], raw_locations,
                                       batch->count));
        pmu_set_intern_all(&receiver->run->catalog.locations, raw_locations, batch->count,
                           batch->location);
    }
    return pmu_send_samples(receiver->sink, receiver->run, batch);
}

static struct pmu_error *deliver(struct receiver *receiver, struct message *message)
{
    struct pmu_translation *translation = &receiver->translation;
    if (message->kind == BEGIN) {
        end_run(receiver);
        receiver->run = pmu_run_create();
        pmu_translation_init(translation);
    }
    for (enum pmu_dictionary i = PMU_STRINGS; i < PMU_DICTIONARY_LIMIT; i++)
        if (message->rows[i].count)
            PMU_TRY(pmu_define(translation, &receiver->run->catalog, i, message->rows[i].at,
                               message->rows[i].count / pmu_dictionary_layouts[i].row_size));
    if (message->kind == BEGIN)
        return pmu_send_begin(receiver->sink, receiver->run);
    if (message->kind == SAMPLES)
        return deliver_samples(receiver, message);
    if (message->kind == END)
        return pmu_send_end(receiver->sink, receiver->run);
    const struct pmu_layout *layout =
        message->kind == COUNTS ? &pmu_count_layout : &pmu_record_layout;
    void *items = message->items.at;
    size_t count = message->items.count / layout->row_size;
    PMU_TRY(pmu_translate_rows(translation, layout, items, count));
    return message->kind == COUNTS ? pmu_send_counts(receiver->sink, receiver->run, items, count)
                                   : pmu_send_records(receiver->sink, receiver->run, items, count);
}

static void empty_message(struct message *message)
{
    for (size_t i = 0; i < PMU_DICTIONARY_LIMIT; i++)
        pmu_buffer_deinit(&message->rows[i]);
    pmu_arena_deinit(&message->bytes);
    pmu_batch_reset(&message->batch, 0);
    message->items.count = 0;
}

static struct pmu_error *deliver_all(struct relay *relay)
{
    PMU_AUTO(end_run) struct receiver receiver = {relay->sink.next};
    struct pmu_error *error = NULL;
    pthread_mutex_lock(&relay->lock);
    while (!error && (relay->delivered < relay->sent || !relay->has_ended)) {
        if (relay->delivered == relay->sent) {
            pthread_cond_wait(&relay->changed, &relay->lock);
            continue;
        }
        pthread_mutex_unlock(&relay->lock);
        struct message *message = &relay->ring[relay->delivered % MESSAGES];
        error = deliver(&receiver, message);
        empty_message(message);
        pthread_mutex_lock(&relay->lock);
        relay->has_failed = error;
        if (relay->sent - ++relay->delivered == MESSAGES / 2 || error)
            pthread_cond_signal(&relay->changed);
    }
    pthread_mutex_unlock(&relay->lock);
    return error;
}

struct pmu_error *pmu_relay(pmu_relayed_source *source, const void *context, struct pmu_sink *sink)
{
    static const struct pmu_sink_ops ops = {.begin = send_begin,
                                            .samples = send_samples,
                                            .counts = send_counts,
                                            .records = send_records,
                                            .end = send_end};
    struct relay relay = {.sink = {&ops, sink, sink->wants | PMU_WANT_RAW_LOCATIONS},
                          .source = source,
                          .context = context,
                          .lock = PTHREAD_MUTEX_INITIALIZER,
                          .changed = PTHREAD_COND_INITIALIZER};
    pthread_t thread;
    if (pthread_create(&thread, NULL, run_source, &relay) != 0)
        return source(context, sink);
    struct pmu_error *error = deliver_all(&relay);
    void *source_error = NULL;
    pthread_join(thread, &source_error);
    for (struct message *message = relay.ring; message < relay.ring + MESSAGES; message++) {
        empty_message(message);
        pmu_batch_deinit(&message->batch);
        pmu_buffer_deinit(&message->items);
    }
    if (!error)
        return source_error;
    pmu_error_destroy(source_error);
    return error;
}
