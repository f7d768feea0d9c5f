// Turns each Arm SPE record into one sample.
#include <inttypes.h>

#include "libtrace/trace/decoding.h"
#include "libtrace/trace/spe_record.h"

#define SPE_FIELDS                                                                 \
    (PMU_FIELD(DATA_ADDRESS) | PMU_FIELD(DATA_LOCATION) | PMU_FIELD(DATA_SOURCE) | \
     PMU_FIELD(PHYSICAL_ADDRESS) | PMU_FIELD(LATENCY) | PMU_FIELD(INSN_LATENCY) |  \
     PMU_FIELD(TEXT) | PMU_BRANCH_FIELDS)

// The words of AUXTRACE_INFO. Its first version has only two, and starts with the PMU's type.
enum {
    FIRST_VERSION_WORDS = 2,
    INFO_HEADER_WORDS = 1,
    INFO_PMU_TYPE = 2,
    // Then, for each CPU:
    CPU_NUMBER = 1,
    CPU_PARAMETERS = 2, // how many words follow this one
    CPU_MIDR = 3,
};

enum {
    BRANCH_IS_CONDITIONAL = 1,
    RECORDS_A_TURN = 1024,
};

struct spe {
    struct pmu_decoding *decoding;
    pmu_id event;
    uint64_t period;
    bool is_timed;
    pmu_wants wanted;
    struct pmu_buffer text;
    uint64_t greatest_latency, greatest_count; // and how many records have it
};

struct decoder {
    struct pmu_stream_decoder base;
    struct spe *spe;
    const struct pmu_trace_stream *stream;
    uint64_t midr;
    size_t next_segment;
    struct pmu_span rest;
    struct pmu_spe_record record, following; // the next two
    uint64_t following_size;                 // 0 if there is none
};

static uint64_t midr_of(const struct pmu_sideband *sideband, uint32_t cpu)
{
    const pmu_u64_vec *info = &sideband->info;
    for (uint64_t at = pmu_sideband_info(sideband, INFO_HEADER_WORDS);
         info->count > FIRST_VERSION_WORDS && at < info->count && at + CPU_MIDR < info->count;
         at += CPU_MIDR + PMU_MIN(info->at[at + CPU_PARAMETERS], info->count))
        if (info->at[at + CPU_NUMBER] == cpu)
            return info->at[at + CPU_MIDR];
    const char *cpuid = pmu_run_fact(sideband->run, PMU_FACT_CPUID);
    uint64_t midr = 0;
    return cpuid && pmu_parse_hex(pmu_span_of(cpuid), &midr) ? midr : 0;
}

static void read_following(struct decoder *decoder)
{
    struct pmu_decoding *decoding = decoder->spe->decoding;
    for (;;) {
        uint64_t skipped = 0, size = decoder->rest.size;
        bool is_read = pmu_spe_read(&decoder->rest, &decoder->following, &skipped);
        decoding->garbled_stretches += skipped > 0;
        decoding->garbled_bytes += skipped;
        decoder->following_size = is_read ? size - skipped - decoder->rest.size : 0;
        if (is_read || decoder->next_segment == decoder->stream->segments.count)
            return;
        decoder->rest = pmu_segment_bytes(&decoding->raw,
                                          &decoder->stream->segments.at[decoder->next_segment++]);
    }
}

// A record is garbled if its neighbours are in order of time and it does not lie between them.
// Believing it would move threads and mappings on for good.
static bool is_out_of_order(const struct decoder *decoder, uint64_t before)
{
    uint64_t own = decoder->record.parts[PMU_SPE_TIMESTAMP];
    uint64_t after = decoder->following.parts[PMU_SPE_TIMESTAMP];
    return decoder->following_size && own && after && before <= after &&
           (own < before || own > after);
}

static void read_next(struct decoder *decoder)
{
    struct pmu_decoding *decoding = decoder->spe->decoding;
    uint64_t before = decoder->record.parts[PMU_SPE_TIMESTAMP];
    for (uint64_t size; (size = decoder->following_size);) {
        decoder->record = decoder->following;
        read_following(decoder);
        if (!is_out_of_order(decoder, before))
            return;
        decoding->garbled_stretches++;
        decoding->garbled_bytes += size;
    }
    decoder->base.is_done = true;
}

// A record without a timestamp takes the time of the one before it.
static void set_time(struct decoder *decoder)
{
    if (!decoder->spe->is_timed)
        decoder->base.time = PMU_UNTIMED;
    else if (pmu_spe_has(&decoder->record, PMU_SPE_TIMESTAMP))
        decoder->base.time = pmu_clock_time(&decoder->spe->decoding->sideband.clock,
                                            decoder->record.parts[PMU_SPE_TIMESTAMP]);
}

static pmu_id locate(struct pmu_spaces *spaces, const struct pmu_task *task,
                     const struct pmu_spe_record *record, enum pmu_spe_part part)
{
    if (!pmu_spe_has(record, part))
        return 0;
    return pmu_spaces_locate(spaces, task, pmu_spe_mode(record, part),
                             pmu_spe_address(record, part), PMU_AT_INSTRUCTION);
}

// The outcome goes in the sample's flags, and in a branch stack of one entry.
static void add_branch(struct pmu_decoding *decoding, const struct pmu_task *task,
                       const struct pmu_spe_record *record, size_t row)
{
    struct pmu_batch *batch = &decoding->batch;
    bool is_taken = !(record->parts[PMU_SPE_EVENTS] & PMU_SPE_NOT_TAKEN);
    bool is_missed = record->parts[PMU_SPE_EVENTS] & PMU_SPE_MISPREDICTED;
    batch->flags[row] |= PMU_SAMPLE_BRANCH | (is_taken ? PMU_SAMPLE_TAKEN : 0U) |
                         (is_missed ? PMU_SAMPLE_MISPREDICTED : 0U);
    size_t entry = pmu_batch_add_branches(batch, 1);
    pmu_id target = locate(&decoding->sideband.spaces, task, record, PMU_SPE_TARGET);
    batch->branch_edge[entry] =
        pmu_intern_edge(&decoding->run->catalog, batch->location[row], target);
    batch->branch_flags[entry] = (is_missed ? PMU_BRANCH_MISPREDICTED : PMU_BRANCH_PREDICTED) |
                                 (is_taken ? 0 : PMU_BRANCH_NOT_TAKEN);
    if (record->parts[PMU_SPE_BRANCH] & BRANCH_IS_CONDITIONAL)
        batch->branch_flags[entry] |= (uint64_t)PERF_BR_COND << PMU_BRANCH_TYPE_SHIFT;
}

static void note_latency(struct spe *spe, uint64_t latency)
{
    if (latency > spe->greatest_latency) {
        spe->greatest_latency = latency;
        spe->greatest_count = 0;
    }
    spe->greatest_count += latency == spe->greatest_latency;
}

static void add_sample(struct decoder *decoder)
{
    struct spe *spe = decoder->spe;
    struct pmu_sideband *sideband = &spe->decoding->sideband;
    struct pmu_batch *batch = &spe->decoding->batch;
    const struct pmu_spe_record *record = &decoder->record;
    uint32_t tid = pmu_spe_has(record, PMU_SPE_CONTEXT) ? (uint32_t)record->parts[PMU_SPE_CONTEXT]
                                                        : PMU_ABSENT;
    const struct pmu_task *task = pmu_sideband_task(sideband, decoder->stream, tid, spe->is_timed);
    spe->decoding->has_unknown_threads |= task->tid == PMU_ABSENT;
    note_latency(spe, record->parts[PMU_SPE_TOTAL_LATENCY]);

    size_t row =
        pmu_add_decoded_row(batch, decoder->stream, spe->event, task->thread, decoder->base.time);
    batch->period[row] = spe->period;
    batch->flags[row] = pmu_spe_mode(record, PMU_SPE_INSTRUCTION) | PMU_SAMPLE_EXACT;
    batch->location[row] = locate(&sideband->spaces, task, record, PMU_SPE_INSTRUCTION);
    batch->data_address[row] = pmu_spe_address(record, PMU_SPE_DATA_ADDRESS);
    batch->physical_address[row] = pmu_spe_address(record, PMU_SPE_PHYSICAL_ADDRESS);
    batch->data_source[row] = pmu_spe_data_source(record, decoder->midr);
    batch->latency[row] = record->parts[PMU_SPE_TOTAL_LATENCY];
    batch->insn_latency[row] = (uint32_t)record->parts[PMU_SPE_ISSUE_LATENCY];
    if (spe->wanted & PMU_FIELD(DATA_LOCATION))
        batch->data_location[row] =
            pmu_spaces_locate_data(&sideband->spaces, task, batch->data_address[row]);
    if (spe->wanted & PMU_FIELD(TEXT)) {
        spe->text.count = 0;
        pmu_spe_describe(&spe->text, record);
        pmu_batch_add_bytes(batch, &batch->text, pmu_buffer_span(&spe->text));
    }
    if (pmu_spe_has(record, PMU_SPE_BRANCH))
        add_branch(spe->decoding, task, record, row);
}

static void advance(struct pmu_stream_decoder *base, uint64_t until)
{
    struct decoder *decoder = PMU_OWNER(base, struct decoder, base);
    for (int i = 0; i < RECORDS_A_TURN && !base->is_done && base->time <= until; i++) {
        add_sample(decoder);
        read_next(decoder);
        set_time(decoder);
    }
}

static uint64_t pmu_type_of(const struct pmu_sideband *sideband)
{
    return pmu_sideband_info(sideband,
                             sideband->info.count > FIRST_VERSION_WORDS ? INFO_PMU_TYPE : 0);
}

static uint64_t period_of(const struct pmu_sideband *sideband)
{
    struct pmu_attr attr = pmu_sideband_attr(sideband, pmu_type_of(sideband));
    return attr.period && !pmu_attr_has(&attr, PMU_ATTR_FREQUENCY) ? attr.period : 1;
}

static void warn(const struct spe *spe)
{
    struct pmu_decoding *decoding = spe->decoding;
    uint64_t collisions = decoding->sideband.collisions;
    if (collisions) {
        pmu_notes_add(&decoding->findings, "trace_collisions", collisions);
        pmu_notes_warn(&decoding->findings,
                       "Arm SPE skipped samples in %" PRIu64 " buffers because the one before was "
                       "still in flight, so totals are too low; record with a larger -c",
                       collisions);
    }
    // The counters have 12 or 16 bits, and a recording does not say which.
    if (spe->greatest_latency == 0xfff || spe->greatest_latency == 0xffff) {
        pmu_notes_add(&decoding->findings, "trace_latencies_saturated", spe->greatest_count);
        pmu_notes_warn(&decoding->findings,
                       "%" PRIu64 " of the Arm SPE latencies filled the counter at %" PRIu64
                       " cycles, so their sums and means are lower bounds",
                       spe->greatest_count, spe->greatest_latency);
    }
}

struct pmu_error *pmu_decode_spe(struct pmu_decoding *decoding)
{
    const struct pmu_sideband *sideband = &decoding->sideband;
    size_t count = decoding->raw.streams.count;
    struct spe spe = {decoding, .period = period_of(sideband),
                      .wanted = pmu_wants_decoded(decoding->sink->wants)};
    PMU_AUTO_FREE struct decoder *decoders = pmu_alloc(count, sizeof(*decoders));
    for (size_t i = 0; i < count; i++) {
        const struct pmu_trace_stream *stream = &decoding->raw.streams.at[i];
        decoders[i] = (struct decoder){.spe = &spe, stream, midr_of(sideband, stream->cpu)};
        read_following(&decoders[i]);
        read_next(&decoders[i]);
        spe.is_timed |= sideband->clock.is_known && !decoders[i].base.is_done &&
                        pmu_spe_has(&decoders[i].record, PMU_SPE_TIMESTAMP);
    }
    for (size_t i = 0; i < count; i++)
        set_time(&decoders[i]);
    pmu_decoding_hide_trace_event(decoding, pmu_type_of(sideband));
    spe.event =
        pmu_decoding_add_event(decoding, "spe", SPE_FIELDS | (spe.is_timed ? PMU_FIELD(TIME) : 0),
                               PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_TYPE_SAVE);
    pmu_batch_reset(&decoding->batch, PMU_DECODED_COLUMNS | SPE_FIELDS);
    struct pmu_error *error = pmu_decode_streams(decoding, decoders, sizeof(*decoders), advance);
    pmu_buffer_deinit(&spe.text);
    warn(&spe);
    return error;
}
