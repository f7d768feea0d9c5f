// Decodes Intel PT: runs a walk over each stream, and sets it right again after damage.
#include <inttypes.h>

#include "libtrace/trace/pt_walk.h"

#if PMU_WITH_IPT

enum {
    STEPS_A_TURN = 4096,
    SLICE_NANOSECONDS = 100 * 1000,
};

struct decoder {
    struct pmu_stream_decoder base;
    struct pmu_pt_walk walk;
    size_t next_segment;
    uint64_t slice_time; // when a slice was last ended for its age
};

// Moves on to the next PSB in the segment, and tells whether there is one. What lies between
// `valid_until` and there is lost.
static bool synchronize(struct pmu_pt_walk *walk)
{
    uint64_t offset = 0, ip = 0;
    bool is_found = pmu_pt_synchronize(&walk->packets, &offset, &ip);
    walk->pt->decoding->garbled_bytes += offset - PMU_MIN(offset, walk->valid_until);
    walk->valid_until = offset;
    walk->kernel_entry.ip = 0;
    pmu_pt_restart(walk, is_found ? ip : 0);
    return is_found;
}

static void open_next_segment(struct decoder *decoder)
{
    struct pmu_pt_walk *walk = &decoder->walk;
    struct pmu_decoding *decoding = walk->pt->decoding;
    const struct pmu_trace_stream *stream = walk->rows.stream;
    pmu_pt_commit(&walk->rows);
    while (decoder->next_segment < stream->segments.count) {
        const struct pmu_trace_segment *segment = &stream->segments.at[decoder->next_segment++];
        struct pmu_span bytes = pmu_segment_bytes(&decoding->raw, segment);
        while (bytes.size && !*bytes.at) // padding
            bytes = pmu_span_after(bytes, 1);
        pmu_pt_packets_open(&walk->packets, &walk->pt->setup, bytes, segment->reference);
        walk->valid_until = 0;
        bool is_found = synchronize(walk);
        decoding->garbled_stretches += walk->valid_until > 0;
        if (is_found)
            return;
    }
    decoder->base.is_done = true;
}

// Damage may show only some way after it, so all since the last valid PSB goes.
static void recover(struct decoder *decoder)
{
    struct pmu_pt_walk *walk = &decoder->walk;
    pmu_pt_discard(&walk->rows);
    walk->pt->decoding->garbled_stretches++;
    walk->packets.search_from = PMU_MAX(walk->packets.search_from, walk->valid_until + 1);
    if (!synchronize(walk))
        open_next_segment(decoder);
}

static void follow_thread(struct decoder *decoder)
{
    struct pmu_pt_walk *walk = &decoder->walk;
    struct pmu_pt_rows *rows = &walk->rows;
    walk->task = pmu_sideband_task(&walk->pt->decoding->sideband, rows->stream, PMU_ABSENT,
                                   walk->pt->setup.is_timed);
    if (walk->task->thread != rows->thread) {
        pmu_pt_end_slice(rows);
        rows->thread = walk->task->thread;
    }
}

static void follow_time(struct decoder *decoder)
{
    uint64_t time = decoder->base.time;
    if (time - decoder->slice_time > SLICE_NANOSECONDS) {
        pmu_pt_end_slice(&decoder->walk.rows);
        decoder->slice_time = time;
    }
    decoder->walk.rows.time = time;
}

// An event that the path has yet to reach tells a time that has not come yet.
static void read_clock(struct decoder *decoder)
{
    const struct pmu_pt_walk *walk = &decoder->walk;
    if (!walk->pt->setup.is_timed)
        decoder->base.time = PMU_UNTIMED;
    else if (!walk->packets.has_event || !walk->ip)
        decoder->base.time = walk->packets.time;
}

static void advance(struct pmu_stream_decoder *base, uint64_t until)
{
    struct decoder *decoder = PMU_OWNER(base, struct decoder, base);
    follow_thread(decoder);
    for (int i = 0; i < STEPS_A_TURN && !base->is_done && base->time <= until; i++) {
        follow_time(decoder);
        int status = pmu_pt_step(&decoder->walk);
        if (status == -pte_eos)
            open_next_segment(decoder);
        else if (status < 0)
            recover(decoder);
        read_clock(decoder);
    }
}

static void report(const struct pmu_pt *pt)
{
    struct pmu_notes *findings = &pt->decoding->findings;
    pmu_pt_report_missing_code(&pt->code);
    pmu_notes_add(findings, "trace_branches_skipped", pt->skipped_branches);
    if (pt->overflows) {
        pmu_notes_add(findings, "trace_overflows", pt->overflows);
        pmu_notes_warn(findings,
                       "Intel PT overflowed %" PRIu64 " time%s inside the processor, so totals are "
                       "too low; record fewer timing packets, or less code with --filter",
                       pt->overflows, pt->overflows == 1 ? "" : "s");
    }
    if (pt->setup.has_false_times)
        pmu_notes_warn(findings, "some timestamps of the Intel PT trace lie after its recording "
                                 "and are ignored, so times and threads there may be wrong");
    if (pt->has_guests)
        pmu_notes_warn(findings, "the Intel PT trace is not decoded where a virtual machine ran");
}

struct pmu_error *pmu_decode_pt(struct pmu_decoding *decoding)
{
    struct pmu_pt pt = {decoding, pmu_pt_setup_of(&decoding->sideband), {decoding}};
    if (!pt.setup.has_branches) {
        pmu_notes_warn(
            &decoding->findings,
            "the Intel PT trace was recorded with branch=0, so it has no path to decode");
        return NULL;
    }
    pt.events = (struct pmu_pt_events){decoding, &pt.code, pt.setup.is_timed, pt.setup.has_cycles};
    pmu_decoding_hide_trace_event(decoding, pt.setup.pmu_type);
    size_t count = decoding->raw.streams.count;
    PMU_AUTO_FREE struct decoder *decoders = pmu_alloc(count, sizeof(*decoders));
    pmu_batch_reset(&decoding->batch, PMU_DECODED_COLUMNS);
    for (size_t i = 0; i < count; i++) {
        decoders[i].walk = (struct pmu_pt_walk){&pt, {&pt.events, &decoding->raw.streams.at[i]}};
        open_next_segment(&decoders[i]);
        read_clock(&decoders[i]);
    }
    struct pmu_error *error = pmu_decode_streams(decoding, decoders, sizeof(*decoders), advance);
    report(&pt);
    for (size_t i = 0; i < count; i++) {
        pmu_pt_rows_deinit(&decoders[i].walk.rows);
        pmu_pt_packets_deinit(&decoders[i].walk.packets);
    }
    pmu_pt_events_deinit(&pt.events);
    pmu_pt_code_deinit(&pt.code);
    pmu_map_deinit(&pt.paused_at);
    pmu_map_deinit(&pt.paused_range);
    return error;
}

#endif
