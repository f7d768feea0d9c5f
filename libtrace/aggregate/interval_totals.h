// What the shares of a profile are of: with `time` among several keys, each interval's own total.
#pragma once

#include "libtrace/aggregate/aggregate.h"
#include "libtrace/model/table.h"

struct pmu_interval_totals {
    const struct pmu_aggregate *aggregate;
    size_t time_key;
    struct pmu_costs costs; // by the key's value; empty if shares are of the whole
};

#define PMU_AUTO_INTERVAL_TOTALS PMU_AUTO(pmu_interval_totals_deinit) struct pmu_interval_totals

// Shares are of the whole otherwise, and where rows were cut from a partial result, whose
// intervals then have no known totals. The table's title tells which it is.
struct pmu_interval_totals pmu_interval_totals_of(const struct pmu_aggregate *aggregate,
                                                  struct pmu_table *table);
void pmu_interval_totals_deinit(struct pmu_interval_totals *totals);

// The sum of an event's periods that the row's shares are of.
uint64_t pmu_whole_of_row(const struct pmu_interval_totals *totals, size_t event, pmu_tuple row);
