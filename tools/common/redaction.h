// Reads a job's input so that nothing but its redacted form reaches the output.
#pragma once

#include "tools/common/job.h"

// A zeroed one is ready.
struct pmu_redaction {
    struct pmu_notes input_notes; // of the input as it was: for standard error alone
    struct pmu_notes dropped;
};

void pmu_redaction_deinit(struct pmu_redaction *redaction);

// pmu_job_read(), with redaction unless that is NULL. The job's notes, which a table or a profile
// repeats, then tell only of the redacted runs.
PMU_MUST_CHECK struct pmu_error *
pmu_job_read_with(struct pmu_job *job, struct pmu_redaction *redaction, struct pmu_sink *sink);

// Call it once the output is complete, or has failed with `error`. It says what was left out, hands
// the input's warnings to the job, and returns an error that may be written into the output.
PMU_MUST_CHECK struct pmu_error *pmu_redaction_conclude(struct pmu_redaction *redaction,
                                                        struct pmu_job *job,
                                                        struct pmu_error *error);
