// Finds counts that others include, as that of a cgroup includes those of the cgroups in it.
#pragma once

#include "libtrace/aggregate/from_counts.h"

// Whether a count that goes into the same row includes that of a site. The sums have their rows.
bool pmu_is_counted_elsewhere(struct pmu_count_sums *sums, const struct pmu_run *run, size_t site);
