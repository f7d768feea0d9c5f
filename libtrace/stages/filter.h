// The stage that keeps only the runs, samples, counts and table rows that the filters name.
#pragma once

#include "libtrace/aggregate/conditions.h"
#include "libtrace/model/sink.h"

// What is dropped is added to the run's losses. At the finish, an event or tag that no input had
// is a usage error, and any other item that matched nothing is a warning.
// `notes` must outlive the stage.
PMU_MUST_CHECK struct pmu_error *pmu_filter_create(const struct pmu_filter *options,
                                                   struct pmu_notes *notes, struct pmu_sink *next,
                                                   struct pmu_sink **stage);
