// Adds profiles that were made earlier to the totals.
#pragma once

#include "libtrace/analysis/profile/totals.h"

#define PMU_INTERVAL_NOTE "interval"

// Appends the names of a profile's key columns.
void pmu_list_table_keys(const struct pmu_table *table, struct pmu_list *keys);

// The length of a table's slices of time in nanoseconds, or 0 if it does not say. Fails if that is
// not `expected`, unless that is 0.
PMU_MUST_CHECK struct pmu_error *pmu_table_interval(const struct pmu_table *table,
                                                    uint64_t expected, uint64_t *interval);

// A key that the table has no column for is taken from the run's tags.
PMU_MUST_CHECK struct pmu_error *pmu_totals_merge(struct pmu_totals *totals,
                                                  const struct pmu_run *run,
                                                  const struct pmu_table *table);

// Moves the merged notes to the notes, in an order that is not that of the tables.
void pmu_totals_settle_notes(struct pmu_totals *totals);
