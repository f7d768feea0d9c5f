// What pmu-cat and pmu-sym both do in the end: write their input out again.
#pragma once

#include "tools/common/redaction.h"

// The `formats` of a tool that converts.
extern const char *const pmu_export_formats[];

// Reads the input and writes it in the job's format: as records, as an export, or as a table with
// a row for each sample or count.
PMU_MUST_CHECK struct pmu_error *pmu_job_convert(struct pmu_job *job);

// The table alone. With `prefers_counts`, it lists the counts of runs that also have samples.
PMU_MUST_CHECK struct pmu_error *pmu_job_list(struct pmu_job *job, bool prefers_counts);
