// Reads a job's input so that nothing but its redacted form reaches the output.
#pragma once

#include "tools/common/job.h"

// Runs `write` with job->redaction set, and then says what was left out. An error that it returns
// may be written into the output.
PMU_MUST_CHECK struct pmu_error *
pmu_job_redact(struct pmu_job *job, struct pmu_error *(*write)(struct pmu_job *, void *settings),
               void *settings);

// pmu_job_read(), with redaction if the job has that. The job's notes, which a table or a profile
// repeats, then tell only of the redacted runs.
PMU_MUST_CHECK struct pmu_error *pmu_job_read_or_redact(struct pmu_job *job, struct pmu_sink *sink);
