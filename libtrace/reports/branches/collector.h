// The last sink of pmu-lbr: gathers branch stacks and partial results into a profile.
#pragma once

#include "libtrace/reports/branches/profile.h"

// The totals of partial results are added to `notes`. Both arguments must outlive the sink.
// `picks_samples` tells that a filter on samples is in force, which partial results cannot obey.
struct pmu_sink *pmu_branch_collector_create(struct pmu_branch_profile *profile,
                                             struct pmu_notes *notes, bool picks_samples);
