#include "libtrace/trace/decoding.h"

#include <inttypes.h>

pmu_id pmu_decoding_add_event(struct pmu_decoding *decoding, const char *name, pmu_fields fields,
                              uint64_t branch_filter)
{
    struct pmu_catalog *catalog = &decoding->run->catalog;
    fields |= PMU_CORE_FIELDS | PMU_FIELD(FLAGS);
    if (decoding->spool.streams.at[0].cpu != PMU_ABSENT)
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

static struct pmu_error *send_batch(struct pmu_decoding *decoding)
{
    struct pmu_batch *batch = &decoding->batch;
    struct pmu_run *run = decoding->run;
    if (!batch->count)
        return NULL;
    // A sink may read any column that an event of the run has.
    pmu_fields own = batch->fields, of_events = 0;
    pmu_each (event, &run->catalog.events)
        of_events |= event->fields;
    pmu_batch_widen(batch, of_events & pmu_wants_decoded(decoding->sink->wants));
    uint64_t first = UINT64_MAX;
    for (size_t row = 0; row < batch->count && !decoding->samples; row++)
        if (pmu_event_has(&run->catalog, batch->event[row], PMU_FIELD_TIME))
            first = PMU_MIN(first, batch->time[row]);
    if (first != UINT64_MAX && !pmu_run_fact(run, PMU_FACT_START_TIME))
        pmu_run_set_fact(run, PMU_FACT_START_TIME, "%" PRIu64, first);
    decoding->samples += batch->count;
    PMU_TRY(pmu_send_samples(decoding->sink, run, batch));
    pmu_batch_reset(batch, own);
    pmu_scratch_release(&decoding->spool.joined);
    return NULL;
}

struct pmu_error *pmu_decode_lanes(struct pmu_decoding *decoding, void *lanes, size_t stride,
                                   pmu_lane_advancer *advance)
{
    for (;;) {
        struct pmu_lane *earliest = NULL;
        uint64_t until = PMU_UNTIMED;
        for (size_t i = 0; i < decoding->spool.streams.count; i++) {
            struct pmu_lane *lane = (void *)((char *)lanes + i * stride);
            if (lane->is_done)
                continue;
            if (earliest)
                until = PMU_MIN(until, PMU_MAX(lane->time, earliest->time));
            if (!earliest || lane->time < earliest->time)
                earliest = lane;
        }
        if (!earliest)
            return send_batch(decoding);
        struct pmu_sideband *sideband = &decoding->sideband;
        pmu_sideband_replay(sideband, earliest->time);
        if (sideband->next_time != PMU_UNTIMED)
            until = PMU_MIN(until, sideband->next_time - 1);
        advance(earliest, until);
        if (pmu_batch_is_full(&decoding->batch))
            PMU_TRY(send_batch(decoding));
    }
}
