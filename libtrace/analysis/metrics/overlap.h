// Finds counts that are added up although one includes the other, as those of nested cgroups do.
#pragma once

#include "libtrace/analysis/metrics/intake.h"

// `sum_of_site` is equal and not 0 for the sites that go into one row and variant.
void pmu_warn_of_overlaps(struct pmu_intake *intake, const struct pmu_count_sums *sums,
                          const uint64_t *sum_of_site);
