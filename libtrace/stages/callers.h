// The stage that readies call chains for a report on callers. It checks them (chain_check.h),
// applies the filters on them (chain_filter.h), and accounts for both.
#pragma once

#include "libtrace/aggregate/conditions.h"
#include "libtrace/model/sink.h"

// `options` and `notes` must outlive the stage. It fails for a pattern that is malformed.
PMU_MUST_CHECK struct pmu_error *pmu_callers_stage_create(const struct pmu_filter *options,
                                                          struct pmu_notes *notes,
                                                          struct pmu_sink *next,
                                                          struct pmu_sink **created);
