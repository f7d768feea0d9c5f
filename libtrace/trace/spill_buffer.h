// Bytes that are written once and then read in place. They move to a temporary file when there
// are many, so that a trace of any size needs little memory.
#pragma once

#include "libtrace/base/buffer.h"
#include "libtrace/base/input.h"

// A zeroed one is empty.
struct pmu_spill_buffer {
    uint64_t size;
    struct pmu_buffer pending;
    bool has_file;
    int fd;
    struct pmu_input *input; // that maps the file
    struct pmu_span bytes;   // once it is sealed
};

void pmu_spill_buffer_deinit(struct pmu_spill_buffer *buffer);
PMU_MUST_CHECK struct pmu_error *pmu_spill_buffer_put(struct pmu_spill_buffer *buffer,
                                                      struct pmu_span bytes);

// Ends the writing, and sets `bytes`.
PMU_MUST_CHECK struct pmu_error *pmu_spill_buffer_seal(struct pmu_spill_buffer *buffer);

// Gives back the memory of what has been read. It can still be read again.
void pmu_spill_buffer_release(struct pmu_spill_buffer *buffer);
