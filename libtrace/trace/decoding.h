// What the decoders of all kinds of trace share: one run's trace on its way to being samples.
#pragma once

#include "libtrace/model/notes.h"
#include "libtrace/symbols/find_module.h"
#include "libtrace/trace/sideband.h"

struct pmu_decoding {
    struct pmu_run *run;
    struct pmu_sink *sink;
    struct pmu_file_finder *finder; // if the trace needs code
    struct pmu_raw_trace raw;
    struct pmu_sideband sideband;

    struct pmu_batch batch;    // decoders add rows to it
    uint64_t samples;          // that have been sent
    struct pmu_notes findings; // see trace_findings.h
    uint64_t garbled_stretches, garbled_bytes;
    bool has_unknown_threads;
};

// What the decoders of all kinds of stream have, as their first member.
struct pmu_stream_decoder {
    uint64_t time; // of what it decodes next; 0 before its first timestamp, or PMU_UNTIMED
    bool is_done;
};

// Decodes a bounded amount of what is no later than `until`.
typedef void pmu_stream_advancer(struct pmu_stream_decoder *decoder, uint64_t until);

// Advances the decoders, which lie `stride` bytes apart, one for each stream, in order of time and
// in step with the sideband. Sends on all that they decode.
PMU_MUST_CHECK struct pmu_error *pmu_decode_streams(struct pmu_decoding *decoding, void *decoders,
                                                    size_t stride, pmu_stream_advancer *advance);

// Sends on the rows in `batch`, and empties it.
PMU_MUST_CHECK struct pmu_error *pmu_decoding_send(struct pmu_decoding *decoding);

// Whether the run has an event that perf did not record, which only a decoder can have added.
bool pmu_has_decoded_events(const struct pmu_catalog *catalog);

// Hides the event that only carried the trace, whose count would otherwise seem to be 0.
void pmu_decoding_hide_trace_event(struct pmu_decoding *decoding, uint64_t pmu_type);

// Adds an event whose samples have these fields, besides those that all decoded samples have.
pmu_id pmu_decoding_add_event(struct pmu_decoding *decoding, const char *name, pmu_fields fields,
                              uint64_t branch_filter);

// Adds a row to a batch that has the columns PMU_DECODED_COLUMNS.
size_t pmu_add_decoded_row(struct pmu_batch *batch, const struct pmu_trace_stream *stream,
                           pmu_id event, pmu_id thread, uint64_t time);

#define PMU_DECODED_COLUMNS (PMU_FIELD(TIME) | PMU_FIELD(CPU) | PMU_FIELD(FLAGS))

// Each decodes the whole trace.
typedef struct pmu_error *pmu_trace_decoder(struct pmu_decoding *decoding);
PMU_MUST_CHECK pmu_trace_decoder pmu_decode_spe, pmu_decode_pt;
