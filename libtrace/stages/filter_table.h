// The filters, applied to results that were made earlier.
#pragma once

#include "libtrace/aggregate/filter.h"

// Fills the empty `kept` with what the conditions keep, and accounts for the rest in its notes.
PMU_MUST_CHECK struct pmu_error *pmu_filter_aggregate(struct pmu_conditions *conditions,
                                                      struct pmu_aggregate *aggregate,
                                                      struct pmu_aggregate *kept);

// The same for a table that came in `run`. It is filtered as an aggregate, but keeps its cells.
PMU_MUST_CHECK struct pmu_error *pmu_filter_table(struct pmu_conditions *conditions,
                                                  const struct pmu_run *run,
                                                  const struct pmu_table *table,
                                                  struct pmu_table *kept);
