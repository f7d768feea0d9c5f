// Finds counts that are added up although one includes the other, as those of nested cgroups do.
#pragma once

#include "libtrace/aggregate/from_counts.h"

// `row_of_site` is equal and not 0 for the sites that go into one row.
void pmu_warn_of_overlaps(struct pmu_count_sums *sums, const struct pmu_run *run,
                          const uint32_t *row_of_site, struct pmu_notes *notes);
