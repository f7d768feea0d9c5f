// The filters, applied to results that were made earlier. It is an error to filter by a built-in
// key that a result lacks, or by a tag that differs among the runs of a row.
#pragma once

#include "libtrace/aggregate/conditions.h"
#include "libtrace/aggregate/merge.h"

// Narrows `subset`, which starts as all of the aggregate, to what the conditions keep, and makes
// the empty `kept` that part. Its totals are its own, and its notes account for the rest. Unless
// the aggregate `is_profile`, its rows and events do not depend on each other.
PMU_MUST_CHECK struct pmu_error *pmu_filter_aggregate(struct pmu_conditions *conditions,
                                                      struct pmu_aggregate *aggregate,
                                                      bool is_profile, struct pmu_subset *subset,
                                                      struct pmu_aggregate *kept);

// Notes how many rows went, and warns if that was for lack of a tag.
void pmu_note_dropped_rows(struct pmu_notes *notes, const struct pmu_subset *subset, size_t rows);
