// pmu-agg's command line, and the views that it picks from.
#pragma once

#include "libtrace/reports/profile/profile.h"
#include "tools/common/job.h"

struct pmu_agg_settings {
    struct pmu_profile_options profile;
    bool is_tree, is_annotated, is_skid, is_browser;
    const char *callers_of, *callees_of; // or NULL
    const char *baseline;                // a value of the tag profile.by, or NULL
    uint64_t functions;                  // how many to annotate; 0 for the default
};

// Reads the input and writes the view that the format and the settings in `context` ask for.
PMU_MUST_CHECK struct pmu_error *pmu_agg_run(struct pmu_job *job, void *context);
