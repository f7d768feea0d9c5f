#include "formats/read/perf/recording.h"

#include <inttypes.h>

#include "formats/read/perf/features.h"
#include "formats/read/perf/simpleperf.h"
#include "libtrace/kernel/build_ids.h"
#include "libtrace/kernel/losses.h"

void pmu_perf_recording_init(struct pmu_perf_recording *recording, const struct pmu_import *import,
                             const struct pmu_kernel_decoder_options *options)
{
    *recording = (struct pmu_perf_recording){.import = import,
                                             .run = pmu_run_create(),
                                             .sink = pmu_simpleperf_names_create(import->sink),
                                             .events = {.swapped = options->is_swapped},
                                             .swapped = options->is_swapped};
    recording->decoder = pmu_kernel_decoder_create(recording->run, recording->sink, options);
    pmu_run_set_fact(recording->run, PMU_FACT_SOURCE, "%s", PMU_PERF_DATA_NAME);
    if (pmu_is_big_endian(recording->swapped))
        pmu_run_set_fact(recording->run, PMU_FACT_BYTE_ORDER, "big");
}

void pmu_perf_recording_deinit(struct pmu_perf_recording *recording)
{
    pmu_kernel_decoder_destroy(recording->decoder);
    pmu_sink_destroy(recording->sink);
    pmu_perf_events_deinit(&recording->events);
    pmu_perf_stat_deinit(&recording->stat);
    pmu_buffer_deinit(&recording->feature_names);
    pmu_run_destroy(recording->run);
}

struct pmu_error *pmu_perf_salvage(struct pmu_perf_recording *recording, struct pmu_error *error)
{
    if (!error)
        return NULL;
    // What follows from the first damage is no news.
    if (recording->is_damaged && error->kind == PMU_ERROR_DAMAGED) {
        pmu_error_destroy(error);
        return NULL;
    }
    PMU_TRY(pmu_import_salvage(recording->import, recording->run, error));
    recording->is_damaged = true;
    pmu_kernel_decoder_skip_damage(recording->decoder);
    return NULL;
}

// ---- Features ----

static void list_feature(struct pmu_perf_recording *recording, uint64_t feature)
{
    const char *name = pmu_perf_feature_name(feature);
    if (recording->feature_names.count)
        pmu_put_char(&recording->feature_names, ' ');
    if (name)
        pmu_put(&recording->feature_names, name);
    else
        pmu_put_decimal(&recording->feature_names, feature);
    recording->unknown_features += !name;
}

struct pmu_error *pmu_perf_learn_feature(struct pmu_perf_recording *recording, uint64_t feature,
                                         struct pmu_span bytes, uint64_t offset)
{
    struct pmu_perf_events *events = &recording->events;
    struct pmu_cursor body = pmu_cursor(bytes, recording->swapped);
    list_feature(recording, feature);
    pmu_perf_describe(recording->run, feature, bytes, recording->swapped);
    events->are_counted |= feature == PMU_FEATURE_STAT;
    recording->is_compressed |= feature == PMU_FEATURE_COMPRESSED;
    switch (bytes.size ? feature : 0) {
    case PMU_FEATURE_TRACING_DATA:
        pmu_perf_events_read_tracing_data(events, bytes);
        break;
    case PMU_FEATURE_BUILD_ID:
        pmu_read_build_id_table(pmu_kernel_decoder_modules(recording->decoder), &body);
        break;
    case PMU_FEATURE_EVENT_DESC:
        pmu_perf_events_read_names(events, &body);
        break;
    case PMU_FEATURE_PMU_MAPPINGS:
        pmu_perf_events_read_pmus(events, &body);
        break;
    case PMU_FEATURE_GROUP_DESC:
        pmu_perf_events_read_groups(events, &body);
        break;
    case PMU_FEATURE_DIRECTORY:
        recording->is_directory = pmu_read_u64(&body) != 0;
        break;
    case PMU_FEATURE_SIMPLEPERF_META:
        pmu_simpleperf_read_meta(recording->run, events, &body);
        break;
    case PMU_FEATURE_SIMPLEPERF_FILES:
    case PMU_FEATURE_SIMPLEPERF_FILES2:
        pmu_simpleperf_read_files(recording->sink, feature == PMU_FEATURE_SIMPLEPERF_FILES2, &body);
        break;
    default:
        break;
    }
    if (body.overrun)
        return pmu_damaged("offset %" PRIu64 ": the header's %s is malformed", offset,
                           pmu_perf_feature_name(feature));
    return NULL;
}

// ---- Records ----

static struct pmu_error *check_record(const struct pmu_perf_record *record,
                                      const struct pmu_cursor *body)
{
    if (body->overrun)
        return pmu_damaged("offset %" PRIu64 ": a record of type %" PRIu32 " is malformed",
                           record->offset, record->type);
    return NULL;
}

static struct pmu_error *read_attr(struct pmu_perf_recording *recording, struct pmu_cursor *body)
{
    struct pmu_cursor head = *body;
    pmu_read_u32(&head);
    uint32_t size = pmu_read_u32(&head);
    struct pmu_span attr = pmu_read_bytes(body, size ? size : PERF_ATTR_SIZE_VER0);
    if (attr.size < PERF_ATTR_SIZE_VER0)
        pmu_cursor_fail(body);
    if (body->overrun)
        return NULL;
    return pmu_perf_events_add(&recording->events, attr, pmu_read_bytes(body, body->left));
}

// Pairs of an event's index and an id that was opened after the header was written.
static void read_added_ids(struct pmu_perf_recording *recording, struct pmu_cursor *body)
{
    pmu_perf_repeat(body, pmu_read_u64(body))
    {
        uint64_t index = pmu_read_u64(body);
        uint64_t id = pmu_read_u64(body);
        if (index < recording->events.defined && !body->overrun)
            pmu_kernel_decoder_add_id(recording->decoder, recording->events.all.at[index].id, id);
    }
}

static void read_trace_kind(struct pmu_run *run, struct pmu_cursor *body)
{
    static const char *const kinds[] = {"unknown", "intel_pt",    "intel_bts", "cs_etm",
                                        "arm_spe", "s390_cpumsf", "hisi_ptt",  "vpa_dtl"};
    uint32_t kind = pmu_read_u32(body);
    pmu_run_set_fact(run, PMU_FACT_TRACE, "%s", kinds[kind < PMU_COUNT_OF(kinds) ? kind : 0]);
}

// Whole CPUs are measured through the one thread -1.
static void read_threads(struct pmu_run *run, struct pmu_cursor *body)
{
    if (pmu_read_u64(body))
        pmu_run_set_fact(run, PMU_FACT_SYSTEM_WIDE, "%d",
                         (uint32_t)pmu_read_u64(body) == PMU_ABSENT);
}

struct pmu_error *pmu_perf_learn_record(struct pmu_perf_recording *recording,
                                        const struct pmu_perf_record *record)
{
    struct pmu_perf_events *events = &recording->events;
    struct pmu_cursor body = pmu_cursor(record->body, recording->swapped);
    switch (record->type) {
    case PMU_PERF_ATTR:
        PMU_TRY(pmu_error_within(read_attr(recording, &body), "offset %" PRIu64, record->offset));
        break;
    case PMU_PERF_EVENT_TYPE:
        pmu_perf_events_read_type(events, record->body);
        break;
    case PMU_PERF_TRACING_DATA:
        pmu_perf_events_read_tracing_data(events, record->payload);
        break;
    case PMU_PERF_BUILD_ID:
        pmu_read_build_id_record(pmu_kernel_decoder_modules(recording->decoder), &body,
                                 record->misc);
        break;
    case PMU_PERF_AUXTRACE_INFO:
        read_trace_kind(recording->run, &body);
        break;
    case PMU_PERF_THREAD_MAP:
        read_threads(recording->run, &body);
        break;
    case PMU_PERF_STAT_CONFIG:
        events->are_counted = true;
        break;
    case PMU_PERF_EVENT_UPDATE:
        pmu_perf_events_read_update(events, &body);
        break;
    case PMU_PERF_FEATURE: {
        uint64_t feature = pmu_read_u64(&body);
        // perf closes the list with an empty feature, one past the last that it knows.
        if (body.left || feature == PMU_FEATURE_STAT || feature == PMU_FEATURE_BRANCH_STACK)
            return pmu_perf_learn_feature(recording, feature, pmu_span(body.at, body.left),
                                          record->offset);
        break;
    }
    default:
        break;
    }
    return check_record(record, &body);
}

struct pmu_error *pmu_perf_begin(struct pmu_perf_recording *recording)
{
    if (recording->feature_names.count)
        pmu_run_set_fact(recording->run, "features", "%s",
                         pmu_buffer_text(&recording->feature_names));
    pmu_perf_events_define(&recording->events, recording->decoder, recording->run);
    pmu_perf_events_derive_off_cpu(&recording->events, recording->decoder, recording->run,
                                   recording->import->options->names_off_cpu);
    return pmu_send_begin(recording->sink, recording->run);
}

struct pmu_error *pmu_perf_use_record(struct pmu_perf_recording *recording,
                                      const struct pmu_perf_record *record)
{
    struct pmu_cursor body = pmu_cursor(record->body, recording->swapped);
    switch (record->type) {
    case PMU_PERF_FINISHED_ROUND:
        return recording->is_directory ? NULL : pmu_kernel_decoder_end_round(recording->decoder);
    case PMU_PERF_STAT:
        pmu_perf_stat_add(&recording->stat, &recording->events, &body);
        break;
    case PMU_PERF_STAT_ROUND:
        PMU_TRY(pmu_perf_stat_end_round(&recording->stat, &recording->events, &body,
                                        recording->sink, recording->run));
        break;
    case PMU_PERF_ATTR:
        pmu_perf_events_define(&recording->events, recording->decoder, recording->run);
        break;
    case PMU_SIMPLEPERF_EVENT_ID:
        read_added_ids(recording, &body);
        break;
    default:
        recording->unknown_records +=
            record->type >= PMU_PERF_TYPE_LIMIT && !pmu_is_simpleperf_type(record->type);
    }
    PMU_TRY(check_record(record, &body));
    return pmu_kernel_decoder_keep(recording->decoder, record->type, record->misc, record->body);
}

static void put_word(struct pmu_buffer *to, uint64_t word, bool swapped)
{
    word = swapped ? __builtin_bswap64(word) : word;
    pmu_put_bytes(to, &word, sizeof(word));
}

struct pmu_error *pmu_perf_keep_events(struct pmu_perf_recording *recording)
{
    pmu_each (event, &recording->events.all) {
        PMU_AUTO_BUFFER body = {0};
        pmu_put_span(&body, event->bytes);
        pmu_each (id, &event->ids)
            put_word(&body, *id, recording->swapped);
        PMU_TRY(
            pmu_kernel_decoder_keep(recording->decoder, PMU_PERF_ATTR, 0, pmu_buffer_span(&body)));
    }
    return NULL;
}

struct pmu_error *pmu_perf_keep_feature(struct pmu_perf_recording *recording, uint64_t feature,
                                        struct pmu_span body)
{
    if (!pmu_wants_records(recording->sink->wants, recording->run))
        return NULL;
    PMU_AUTO_BUFFER record = {0};
    put_word(&record, feature, recording->swapped);
    pmu_put_span(&record, body);
    return pmu_kernel_decoder_keep(recording->decoder, PMU_PERF_FEATURE, 0,
                                   pmu_buffer_span(&record));
}

struct pmu_error *pmu_perf_end(struct pmu_perf_recording *recording)
{
    for (struct pmu_error *error; (error = pmu_kernel_decoder_finish(recording->decoder));) {
        if (recording->is_damaged)
            return error;
        PMU_TRY(pmu_perf_salvage(recording, error));
    }
    PMU_TRY(pmu_perf_stat_finish(&recording->stat, &recording->events, recording->sink,
                                 recording->run));
    pmu_run_add_loss(recording->run, PMU_LOSS_UNKNOWN_RECORDS, 0, recording->unknown_records);
    pmu_run_add_loss(recording->run, "unknown_features", 0, recording->unknown_features);
    return pmu_send_end(recording->sink, recording->run);
}
