// The file that is recorded into. It is FILE.part until the recording is complete, and unlike
// other tools' drafts, that stays after a failure: a recording cannot be made again.
#pragma once

#include "tools/common/job.h"

// Where the last recording from a terminal is kept.
#define PMU_REC_OLD_PATH PMU_USUAL_RECORDING ".old"

struct pmu_rec_file {
    struct pmu_output output;
    char *path, *part_path; // NULL for a device or pipe, which is written in place
    const char *old_path;   // where a file that is replaced goes, or NULL
};

PMU_MUST_CHECK struct pmu_error *pmu_rec_file_open(struct pmu_rec_file *file, const char *path,
                                                   const char *old_path);

// Puts the file in its place, unless there is an `error`, which is then returned. After an error,
// the .part file is kept and named in it if it `has_data`, and is otherwise removed.
PMU_MUST_CHECK struct pmu_error *pmu_rec_file_close(struct pmu_rec_file *file,
                                                    struct pmu_error *error, bool has_data);
