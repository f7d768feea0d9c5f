// Where a tool's output goes: standard output, or a file that appears whole or not at all.
#pragma once

#include "libtrace/base/output.h"

struct pmu_destination {
    struct pmu_output output;
    char *path, *draft_path; // of a file that is written under another name and then renamed
    bool owns_fd;
};

// Standard output, until it is opened.
void pmu_destination_init(struct pmu_destination *destination);

// A device or a pipe is written in place.
PMU_MUST_CHECK struct pmu_error *pmu_destination_open(struct pmu_destination *destination,
                                                      const char *path);

// Flushes the output and puts a file in its place.
PMU_MUST_CHECK struct pmu_error *pmu_destination_commit(struct pmu_destination *destination);

// Removes the draft of a file that was not committed. Safe in a signal handler.
void pmu_destination_abandon(const struct pmu_destination *destination);

// Abandons it too.
void pmu_destination_deinit(struct pmu_destination *destination);
