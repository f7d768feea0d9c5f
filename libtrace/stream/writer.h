// Writes runs in the record format that pmu-format(5) specifies.
#pragma once

#include "libtrace/base/output.h"
#include "libtrace/model/sink.h"

enum {
    PMU_DEFAULT_LEVEL = 1,
    PMU_MAX_LEVEL = 22
};

struct pmu_writer_options {
    int level;         // zstd's; 0 leaves columns uncompressed
    unsigned threads;  // that may compress; 0 is 1
    bool recompress;   // encode again even batches that come with their stored form
    bool is_immediate; // write out whatever is sent at once, so that little is lost to a SIGKILL
    // Added to the history of each run, if `tool` is set.
    const char *tool, *arguments;
};

// A last sink. `output` must outlive it.
struct pmu_sink *pmu_writer_create(const struct pmu_writer_options *options,
                                   struct pmu_output *output);

// Puts a chunk that makes any reader fail with `message`. It may follow any whole chunk, or none.
void pmu_put_error_chunk(struct pmu_buffer *bytes, const char *message);
