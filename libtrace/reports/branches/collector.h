// The last sink of pmu-lbr: gathers branch stacks and partial results into a profile.
#pragma once

#include "libtrace/reports/branches/profile.h"

// The profile must have its keys. The notes of partial results are added to `notes`. Both must
// outlive the sink. `picks_events` tells that -e is in force.
struct pmu_sink *pmu_branch_collector_create(struct pmu_branch_profile *profile,
                                             struct pmu_notes *notes, bool picks_events);

// Sends a partial result: one whole run, with the merged catalog, the aggregate, and `table` for
// the tools that read tables. The profile must have all its detail.
PMU_MUST_CHECK struct pmu_error *pmu_send_partial(struct pmu_branch_profile *profile,
                                                  const struct pmu_table *table,
                                                  struct pmu_sink *sink);
