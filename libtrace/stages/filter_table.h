// The filters, applied to a table. It is filtered as an aggregate, but keeps its cells.
#pragma once

#include "libtrace/aggregate/filter.h"

// Fills the empty `kept`, and accounts for the rest in its notes. The table came in `run`.
PMU_MUST_CHECK struct pmu_error *pmu_filter_table(struct pmu_conditions *conditions,
                                                  const struct pmu_run *run,
                                                  const struct pmu_table *table,
                                                  struct pmu_table *kept);
