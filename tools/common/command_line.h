// The options that the tools share, with --help and --version.
#pragma once

#include "tools/common/job.h"

// Fills in the job and the tool's settings. If the command line asks for help or the version, that
// is put in the job's output and `is_answered` is set. `history` gets the history's arguments.
PMU_MUST_CHECK struct pmu_error *pmu_read_command_line(struct pmu_job *job, int argc, char **argv,
                                                       struct pmu_buffer *history,
                                                       bool *is_answered);
