// What pmu-lbr does once its command line is read.
#pragma once

#include "libtrace/reports/branches/report.h"
#include "tools/common/job.h"

struct pmu_lbr_settings {
    struct pmu_branch_request request; // its view is NULL until one is chosen
    struct pmu_list rollup_keys;
    const char *by;
};

struct pmu_error *pmu_lbr_run(struct pmu_job *job, void *settings);
