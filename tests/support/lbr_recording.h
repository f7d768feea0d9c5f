// Writes simulated branch stacks as perf.data, as the text of perf script, or both.
#pragma once

#include <stdio.h>

#include "tests/support/perf_writer.h"

struct lbr_recording {
    // Set these, then begin.
    const char *data_path, *text_path; // either may be NULL
    bool is_bare;    // the text has only the entries, with no mappings and no sample addresses
    uint64_t filter; // perf's branch_sample_type
    uint64_t period;
    bool is_by_cycles; // which only names the event

    struct perf_writer writer;
    FILE *text;
    struct pmu_buffer line;
    uint64_t samples;
};

void lbr_recording_begin(struct lbr_recording *recording, const char *program);
// `build_id` may be NULL.
void lbr_recording_map(struct lbr_recording *recording, uint64_t start, uint64_t size,
                       uint64_t offset, const char *path, const char *build_id);
// Newest first.
void lbr_recording_add(struct lbr_recording *recording, const struct perf_branch *stack,
                       size_t depth);
void lbr_recording_end(struct lbr_recording *recording);
