// The filters, applied to the rows and event columns of a table.
#pragma once

#include "libtrace/stages/conditions.h"

// Copies what the conditions keep of `table` to the empty `kept`, and corrects the totals and the
// roster in its notes. A condition on a key that is no column goes by the run's tag; one on a
// built-in key that is no column is an error, since the rows cannot be told apart.
PMU_MUST_CHECK struct pmu_error *pmu_filter_table(struct pmu_conditions *conditions,
                                                  const struct pmu_run *run,
                                                  const struct pmu_table *table,
                                                  struct pmu_table *kept);
