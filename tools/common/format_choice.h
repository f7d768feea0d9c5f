// Which format a job writes, and how it looks on a terminal.
#pragma once

#include "tools/common/job.h"

// Sets job->format from -f, else from the extension of -o, else from what the output is, and sets
// the width and colour for a terminal. job->format is set even on failure.
PMU_MUST_CHECK struct pmu_error *pmu_choose_format(struct pmu_job *job, bool is_report);
