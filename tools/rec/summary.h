// A stage that sees all that is recorded, and at the finish warns of what could mislead.
#pragma once

#include "tools/rec/settings.h"

struct pmu_rec_summary {
    struct pmu_sink sink;
    struct pmu_job *job;
    const struct pmu_rec_settings *settings;
    uint64_t runs, failed_runs, samples, lost, throttled;
    uint64_t period; // the sum over all samples
    // The event that had a counter for the least part of its time, and that part in percent.
    char *least_covered;
    double least_coverage;
};

// The caller frees `least_covered`.
struct pmu_rec_summary pmu_rec_summary(struct pmu_job *job, const struct pmu_rec_settings *settings,
                                       struct pmu_sink *next);
