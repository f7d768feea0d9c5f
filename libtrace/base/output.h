// Buffered output to a file descriptor. Writers put bytes in `pending`, and call
// pmu_output_drain() after each row or so. The first failure is repeated by every later call.
#pragma once

#include "libtrace/base/buffer.h"

struct pmu_output {
    struct pmu_buffer pending;
    int fd;                   // -1 keeps everything in `pending`
    const char *name;         // for errors
    int failure;              // the errno of the write that failed
    bool withholds_last_byte; // it stays pending, so that what is written never looks complete
    // Sees the first bytes while they are pending, and may change `fd`; or NULL.
    void (*before_first_write)(struct pmu_output *output, void *context);
    void *context;
};

// Leaves the descriptor open.
void pmu_output_deinit(struct pmu_output *output);

// Writes all that is pending.
PMU_MUST_CHECK struct pmu_error *pmu_output_flush(struct pmu_output *output);

// Writes all that is pending, if that is enough to be worth a system call.
PMU_MUST_CHECK static inline struct pmu_error *pmu_output_drain(struct pmu_output *output)
{
    return output->pending.count >= (size_t)64 * 1024 ? pmu_output_flush(output) : NULL;
}

// Writes all of `bytes`, or returns false with errno set.
bool pmu_write_fully(int fd, struct pmu_span bytes);
