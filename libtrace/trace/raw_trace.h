// Gathers the pieces of trace in a run's records, and joins them into the streams that the
// hardware wrote: one for each CPU, or for each thread.
#pragma once

#include "libtrace/kernel/perf_abi.h"
#include "libtrace/model/record.h"
#include "libtrace/trace/spill_buffer.h"

// Trace with nothing missing inside it. Data was lost between one segment and the next.
struct pmu_trace_segment {
    uint64_t start, size; // in the raw trace's `joined`
    uint64_t reference;   // the hardware's clock when perf took its last piece, or 0
};

struct pmu_trace_stream {
    uint32_t cpu, tid; // or PMU_ABSENT
    PMU_VEC(struct pmu_trace_piece) pieces;
    PMU_VEC(struct pmu_trace_segment) segments;
};

// Set `swapped` in a zeroed one.
struct pmu_raw_trace {
    bool swapped;
    PMU_VEC(struct pmu_trace_stream) streams;
    uint64_t gaps; // places where the recording lost trace

    struct pmu_map stream_of_index; // plus one
    size_t open_stream;             // plus one: whose last piece the next record may continue
    PMU_VEC(struct pmu_trace_truncation) truncations;
    struct pmu_spill_buffer arrived, joined;
};

void pmu_raw_trace_deinit(struct pmu_raw_trace *raw);

// Takes every record of the run, and keeps what it needs.
PMU_MUST_CHECK struct pmu_error *pmu_raw_trace_add(struct pmu_raw_trace *raw,
                                                   const struct pmu_record *record);

// Finds the segments, after the last record.
PMU_MUST_CHECK struct pmu_error *pmu_raw_trace_join(struct pmu_raw_trace *raw);

static inline struct pmu_span pmu_segment_bytes(const struct pmu_raw_trace *raw,
                                                const struct pmu_trace_segment *segment)
{
    return pmu_span(raw->joined.bytes.at + segment->start, (size_t)segment->size);
}
