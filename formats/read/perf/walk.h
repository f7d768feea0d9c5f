// Cuts a stream of records apart, unpacks those that are compressed, and hands each to the decoder
// or the recording.
#pragma once

#include <zstd.h>

#include "formats/read/perf/recording.h"

enum {
    PMU_PERF_MAX_PAYLOAD = 1024 * 1024 * 1024
};

// One file's stream. Set `recording`, and `spool` to -1, in a zeroed one.
struct pmu_perf_walk {
    struct pmu_perf_recording *recording;
    uint64_t learnt_until;  // the records before this offset have been learnt
    size_t wanted;          // how many bytes the next step needs
    uint64_t flushed_until; // the offset at which samples were last sent on early
    bool is_at_next_recording;
    // The compressed records are pieces of one zstd stream, and records straddle the pieces.
    ZSTD_DStream *stream;
    struct pmu_buffer unpacked;
    int spool; // if it is a file, what is unpacked is written there and not walked
};

void pmu_perf_walk_deinit(struct pmu_perf_walk *walk);

// Learns the records that describe the recording, from `learnt_until` on, without consuming them.
// `head` starts at `offset`. Afterwards `wanted` is 0 if the first data has been reached.
PMU_MUST_CHECK struct pmu_error *pmu_perf_walk_prelude(struct pmu_perf_walk *walk,
                                                       struct pmu_span head, uint64_t offset);

// Consumes the whole records at the start of `records`.
PMU_MUST_CHECK struct pmu_error *pmu_perf_walk(struct pmu_perf_walk *walk,
                                               struct pmu_record_bytes *records);

// Checks that nothing is left over where the stream ends.
PMU_MUST_CHECK struct pmu_error *pmu_perf_walk_end(const struct pmu_perf_walk *walk,
                                                   const struct pmu_record_bytes *rest);
