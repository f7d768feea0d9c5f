// The formats of pmu-lbr that are for a compiler, a linker or a model of the pipeline.
#pragma once

#include "libtrace/reports/branches/report.h"
#include "tools/common/job.h"

#define PMU_COMPILER_FORMATS "llvm", "bolt", "symbol-order", "call-graph-order", "mca"

struct pmu_compiler_format {
    const char *name;
    enum pmu_branch_detail detail;
    enum pmu_source_detail lines;
    struct pmu_error *(*write)(struct pmu_job *job, struct pmu_branch_profile *profile,
                               struct pmu_selection *selection);
};

// The job's format if it is one of these, else NULL.
const struct pmu_compiler_format *pmu_compiler_format_of(const struct pmu_job *job);

// Refuses the options that would have no effect on it, and tells the job what need not be named.
PMU_MUST_CHECK struct pmu_error *pmu_prepare_for_compiler(struct pmu_job *job,
                                                          struct pmu_branch_request *request);
