// Gathers the pieces of trace in a run's records, and joins them into the streams that the
// hardware wrote: one for each CPU, or for each thread.
#pragma once

#include "libtrace/kernel/perf_abi.h"
#include "libtrace/model/record.h"
#include "libtrace/trace/scratch.h"

// Trace with nothing missing inside it. Data was lost between one stretch and the next.
struct pmu_trace_stretch {
    uint64_t start, size; // in the spool's `joined`
    uint64_t reference;   // the hardware's clock when perf took its last piece, or 0
};

struct pmu_trace_stream {
    uint32_t cpu, tid; // or PMU_ABSENT
    PMU_VEC(struct pmu_trace_piece) pieces;
    PMU_VEC(struct pmu_trace_stretch) stretches;
};

// Set `swapped` in a zeroed one.
struct pmu_spool {
    bool swapped;
    PMU_VEC(struct pmu_trace_stream) streams;
    uint64_t gaps; // places where the recording lost trace

    struct pmu_map stream_of_index; // plus one
    size_t open_stream;             // plus one: whose last piece the next record may continue
    PMU_VEC(struct pmu_trace_cut) cuts;
    struct pmu_scratch arrived, joined;
};

void pmu_spool_deinit(struct pmu_spool *spool);

// Takes every record of the run, and keeps what it needs.
PMU_MUST_CHECK struct pmu_error *pmu_spool_add(struct pmu_spool *spool,
                                               const struct pmu_record *record);

// Finds the stretches, after the last record.
PMU_MUST_CHECK struct pmu_error *pmu_spool_join(struct pmu_spool *spool);

static inline struct pmu_span pmu_stretch_bytes(const struct pmu_spool *spool,
                                                const struct pmu_trace_stretch *stretch)
{
    return pmu_span(spool->joined.bytes.at + stretch->start, (size_t)stretch->size);
}
