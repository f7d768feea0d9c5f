#include "libtrace/trace/decoding.h"

#include <inttypes.h>

enum {
    TURNS_BETWEEN_RELEASES = 4096
};

bool pmu_has_decoded_events(const struct pmu_catalog *catalog)
{
    pmu_each (event, &catalog->events)
        if (event->name && !event->attr && event->kind == PMU_EVENT_SAMPLED)
            return true;
    return false;
}

void pmu_decoding_hide_trace_event(struct pmu_decoding *decoding, uint64_t pmu_type)
{
    const struct pmu_catalog *catalog = &decoding->run->catalog;
    for (pmu_id id = 1; id < catalog->events.count; id++)
        if (catalog->events.at[id].attr && pmu_attr_of_event(catalog, id).type == pmu_type)
            pmu_run_leave_out_event(decoding->run, id);
}

pmu_id pmu_decoding_add_event(struct pmu_decoding *decoding, const char *name, pmu_fields fields,
                              uint64_t branch_filter)
{
    struct pmu_catalog *catalog = &decoding->run->catalog;
    fields |= PMU_CORE_FIELDS | PMU_FIELD(FLAGS);
    if (decoding->raw.streams.at[0].cpu != PMU_ABSENT)
        fields |= PMU_FIELD(CPU);
    struct pmu_event event = {.fields = fields, .branch_filter = branch_filter};
    event.name = pmu_intern_text(catalog, name);
    return pmu_set_intern(&catalog->events, &event);
}

size_t pmu_add_decoded_row(struct pmu_batch *batch, const struct pmu_trace_stream *stream,
                           pmu_id event, pmu_id thread, uint64_t time)
{
    size_t row = pmu_batch_add(batch);
    batch->event[row] = event;
    batch->thread[row] = thread;
    batch->time[row] = time == PMU_UNTIMED ? 0 : time;
    batch->cpu[row] = stream->cpu == PMU_ABSENT ? 0 : stream->cpu;
    return row;
}

// Rows that waited for their trace to prove valid may overfill a batch.
static struct pmu_error *send_in_parts(struct pmu_decoding *decoding)
{
    const struct pmu_batch *batch = &decoding->batch;
    PMU_AUTO(pmu_batch_deinit) struct pmu_batch part = {0};
    bool has_branches = pmu_batch_has(batch, PMU_FIELD_BRANCH_COUNT);
    for (struct pmu_batch_cursor cursor = {0}; cursor.row < batch->count;) {
        size_t end = cursor.row, limit = PMU_MIN(batch->count, cursor.row + PMU_BATCH_ROWS);
        for (size_t branches = 0; end < limit && branches < PMU_BATCH_BRANCHES; end++)
            branches += has_branches ? batch->branch_count[end] : 0;
        pmu_batch_reset(&part, 0);
        pmu_batch_append_until(&part, batch, &cursor, end);
        PMU_TRY(pmu_send_samples(decoding->sink, decoding->run, &part));
    }
    return NULL;
}

struct pmu_error *pmu_decoding_send(struct pmu_decoding *decoding)
{
    struct pmu_batch *batch = &decoding->batch;
    // A sink may read any column that an event of the run has.
    pmu_fields own = batch->fields, of_events = 0;
    pmu_each (event, &decoding->run->catalog.events)
        of_events |= event->fields;
    pmu_batch_widen(batch, of_events & pmu_wants_decoded(decoding->sink->wants));
    decoding->samples += batch->count;
    bool fits = batch->count <= PMU_BATCH_ROWS && batch->branch_total <= PMU_BATCH_BRANCHES;
    PMU_TRY(fits ? pmu_send_samples(decoding->sink, decoding->run, batch)
                 : send_in_parts(decoding));
    pmu_batch_reset(batch, own);
    return NULL;
}

// ---- Streams in order of time ----

// Those that are not done, as a heap with the earliest first.
struct queue {
    struct pmu_stream_decoder **at;
    size_t count;
};

// The earlier of a decoder's two children, or NULL.
static struct pmu_stream_decoder **child_of(struct queue queue, struct pmu_stream_decoder **decoder)
{
    size_t left = 2 * (size_t)(decoder - queue.at) + 1;
    if (left >= queue.count)
        return NULL;
    return &queue.at[left +
                     (left + 1 < queue.count && queue.at[left + 1]->time < queue.at[left]->time)];
}

static void sift_down(struct queue queue, struct pmu_stream_decoder **decoder)
{
    for (struct pmu_stream_decoder **child;
         (child = child_of(queue, decoder)) && (*child)->time < (*decoder)->time; decoder = child) {
        struct pmu_stream_decoder *later = *decoder;
        *decoder = *child;
        *child = later;
    }
}

// Lets the earliest decoder run until another decoder or a side record is due.
static void take_turn(struct pmu_sideband *sideband, struct queue *queue,
                      pmu_stream_advancer *advance)
{
    struct pmu_stream_decoder *earliest = queue->at[0], **second = child_of(*queue, queue->at);
    uint64_t until = second ? (*second)->time : PMU_UNTIMED;
    if (!earliest->time) // it runs only until it has read its first timestamp
        until = 0;
    pmu_sideband_replay(sideband, earliest->time);
    if (sideband->next_time != PMU_UNTIMED)
        until = PMU_MIN(until, sideband->next_time - 1);
    advance(earliest, until);
    if (earliest->is_done)
        queue->at[0] = queue->at[--queue->count];
    sift_down(*queue, queue->at);
}

struct pmu_error *pmu_decode_streams(struct pmu_decoding *decoding, void *decoders, size_t stride,
                                     pmu_stream_advancer *advance)
{
    size_t count = decoding->raw.streams.count;
    PMU_AUTO_FREE struct pmu_stream_decoder **slots =
        pmu_alloc(count, sizeof(struct pmu_stream_decoder *));
    struct queue queue = {slots};
    for (size_t i = 0; i < count; i++) {
        struct pmu_stream_decoder *decoder = (void *)((char *)decoders + i * stride);
        if (!decoder->is_done)
            slots[queue.count++] = decoder;
    }
    for (size_t i = queue.count; i--;)
        sift_down(queue, &slots[i]);
    bool has_start_time = pmu_run_fact(decoding->run, PMU_FACT_START_TIME);
    for (uint64_t turn = 1; queue.count; turn++) {
        if (!has_start_time && slots[0]->time && slots[0]->time != PMU_UNTIMED) {
            pmu_run_set_fact(decoding->run, PMU_FACT_START_TIME, "%" PRIu64, slots[0]->time);
            has_start_time = true;
        }
        take_turn(&decoding->sideband, &queue, advance);
        bool is_full = pmu_batch_is_full(&decoding->batch);
        if (is_full)
            PMU_TRY(pmu_decoding_send(decoding));
        if (is_full || turn % TURNS_BETWEEN_RELEASES == 0)
            pmu_spill_buffer_release(&decoding->raw.joined);
    }
    return pmu_decoding_send(decoding);
}
