// A profile as a run of the record format, from which any view can be made and which merges
// exactly with others. The run's catalog is the atlas, and its records hold the findings.
// pmu-lbr(1) gives their layout.
#pragma once

#include "libtrace/reports/branches/profile.h"

enum {
    PMU_RECORD_BRANCH_TALLIES = 0x4c425201
};

// Sends one whole run, with `table` in it for the tools that read tables, and the finish.
// The profile must have been made with all its detail.
PMU_MUST_CHECK struct pmu_error *pmu_send_partial(struct pmu_branch_profile *profile,
                                                  const struct pmu_table *table,
                                                  struct pmu_sink *sink);

// Adds the body of a record of tallies to the profile.
PMU_MUST_CHECK struct pmu_error *pmu_read_partial(struct pmu_branch_profile *profile,
                                                  const struct pmu_run *run, struct pmu_span body);
