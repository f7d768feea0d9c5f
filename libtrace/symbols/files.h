// Reading the files that a recording or an option names. An error gives only the cause.
#pragma once

#include <time.h>

#include "libtrace/base/buffer.h"

// A recording may name a device or a FIFO, which must not even be opened.
PMU_MUST_CHECK struct pmu_error *pmu_check_regular_file(const char *path);

// Appends all that a path yields, be it a pipe or a file in /proc that claims to be empty.
PMU_MUST_CHECK struct pmu_error *pmu_read_whole(const char *path, struct pmu_buffer *bytes);
// The same, if it is a regular file.
PMU_MUST_CHECK struct pmu_error *pmu_read_file(const char *path, struct pmu_buffer *bytes);

static inline bool pmu_is_later(struct timespec a, struct timespec b)
{
    return a.tv_sec != b.tv_sec ? a.tv_sec > b.tv_sec : a.tv_nsec > b.tv_nsec;
}
