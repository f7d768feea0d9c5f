// Where a tool's output goes: standard output, or a file that appears whole or not at all.
// A file is written under another name, its draft, and then renamed.
#pragma once

#include <stdatomic.h>
#include <sys/types.h>

#include "libtrace/base/output.h"
#include "libtrace/model/run.h"

enum pmu_file_role {
    PMU_FILE_DERIVED, // it can be made again from its input
    PMU_FILE_REWRITE, // it replaces its own input, which is kept as FILE.old
    // It cannot be made again. Its draft is FILE.part, which outlasts a failure, and the file that
    // it replaces is kept as FILE.old.
    PMU_FILE_RECORDING,
};

struct pmu_destination {
    struct pmu_output output;
    enum pmu_file_role role; // to be set before it is opened
    char *path, *draft_path; // NULL for what is written in place
    char *old_path;          // where the replaced file went, if the user should be told
    mode_t shared_mode;      // what the file gets unless it is private
    bool owns_fd;
    atomic_bool is_private, has_data, has_failed_run;
};

// Standard output, until it is opened.
void pmu_destination_init(struct pmu_destination *destination);

// A device or a pipe is written in place.
PMU_MUST_CHECK struct pmu_error *pmu_destination_open(struct pmu_destination *destination,
                                                      const char *path);

// Tells of a run before each part of it is written. A sampled run makes the file private, also one
// that the shell opened. `has_data` is whether the part is samples or counts. Any thread may call.
void pmu_destination_expect(struct pmu_destination *destination, const struct pmu_run *run,
                            bool has_data);

// Flushes the output and puts a file in its place.
PMU_MUST_CHECK struct pmu_error *pmu_destination_commit(struct pmu_destination *destination);

// Removes the draft of a file that was not committed, unless it holds a part of a recording.
// Returns whether it stays. Safe in a signal handler.
bool pmu_destination_abandon(const struct pmu_destination *destination);

// Abandons it too.
void pmu_destination_deinit(struct pmu_destination *destination);
