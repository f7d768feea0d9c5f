// What pmu-lbr does once its command line is read.
#pragma once

#include "libtrace/reports/branches/report.h"
#include "tools/common/job.h"

// `settings` is a struct pmu_branch_request, whose view is NULL unless one was chosen.
struct pmu_error *pmu_lbr_run(struct pmu_job *job, void *settings);
