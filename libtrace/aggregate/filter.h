// The filters, applied to an aggregate.
#pragma once

#include "libtrace/aggregate/conditions.h"
#include "libtrace/aggregate/merge.h"

// Narrows `subset` to the rows, runs and events that the conditions keep. It is an error to filter
// by a built-in key that the aggregate lacks, or by a tag that differs among the runs of a row.
PMU_MUST_CHECK struct pmu_error *pmu_aggregate_select(struct pmu_aggregate *aggregate,
                                                      struct pmu_conditions *conditions,
                                                      struct pmu_subset *subset);

// Drops the rows of a profile that were there only for the events that the subset leaves out.
void pmu_subset_drop_empty_rows(struct pmu_subset *subset, const struct pmu_aggregate *aggregate);

// Makes the empty `kept` that part of the aggregate. Its totals are those of the part, and its
// notes account for the rest.
PMU_MUST_CHECK struct pmu_error *pmu_aggregate_extract(struct pmu_aggregate *aggregate,
                                                       const struct pmu_subset *subset,
                                                       struct pmu_aggregate *kept);
