// Finds counts that others include, as that of a cgroup includes those of the cgroups in it.
#pragma once

#include "libtrace/aggregate/from_counts.h"

// Whether a count that goes into the same row includes that of a site. `row_of_site` is equal and
// not 0 for the sites of one row.
bool pmu_is_counted_elsewhere(struct pmu_count_sums *sums, const struct pmu_run *run,
                              const uint32_t *row_of_site, size_t site);
