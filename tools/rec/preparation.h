// What comes before each execution of the command, unmeasured: --prepare, and then --stdout.
#pragma once

#include "tools/rec/settings.h"

struct pmu_preparation {
    struct pmu_job *job;
    struct pmu_rec_settings *settings;
    // What children get in place of ours, or -1.
    int stdout_fd, stderr_fd;
    int file_fd; // of --stdout, or -1
};

// What a child would write into the recording goes to standard error, or failing that nowhere.
PMU_MUST_CHECK struct pmu_error *pmu_preparation_start(struct pmu_preparation *preparation);

// `outcome` is that of --prepare, and is left alone without one.
PMU_MUST_CHECK struct pmu_error *pmu_prepare(struct pmu_preparation *preparation,
                                             size_t combination, struct pmu_outcome *outcome);
