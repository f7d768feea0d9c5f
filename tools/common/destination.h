// Where a tool's output goes: standard output, or a file that appears whole or not at all.
// A file is written under a temporary name, and then renamed.
#pragma once

#include <sys/types.h>

#include "libtrace/base/output.h"
#include "tools/common/contents.h"

enum pmu_file_role {
    PMU_FILE_DERIVED, // it can be made again; a recording that it replaces is kept as FILE.old
    PMU_FILE_REWRITE, // it replaces its own input, which is kept as FILE.old
    // It cannot be made again. It starts as FILE.part, which outlasts a failure, and the file that
    // it replaces is kept as FILE.old.
    PMU_FILE_RECORDING,
};

struct pmu_destination {
    struct pmu_output output;
    enum pmu_file_role role; // to be set before it is opened
    char *path, *temp_path;  // NULL for what is written in place
    char *old_path;          // where the replaced file went, if the user should be told
    mode_t shared_mode;      // what the file gets unless it holds samples
    bool owns_fd;
    struct pmu_contents contents; // to be noted by a watch
};

// Standard output, until it is opened.
void pmu_destination_init(struct pmu_destination *destination);

// A device or a pipe is written in place.
PMU_MUST_CHECK struct pmu_error *pmu_destination_open(struct pmu_destination *destination,
                                                      const char *path);

// Flushes the output and puts a file in its place.
PMU_MUST_CHECK struct pmu_error *pmu_destination_commit(struct pmu_destination *destination);

// Removes a temporary file that was not committed, unless it holds a part of a recording.
// Returns whether it stays. Safe in a signal handler.
bool pmu_destination_abandon(const struct pmu_destination *destination);
