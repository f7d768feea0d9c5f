// pmu-agg --tui: the terminal's side of the browser.
#pragma once

#include "libtrace/reports/profile/profile.h"
#include "tools/common/job.h"

// Reads the input, and browses it on /dev/tty until the user leaves.
PMU_MUST_CHECK struct pmu_error *pmu_run_tui(struct pmu_job *job,
                                             struct pmu_profile_options *options);
