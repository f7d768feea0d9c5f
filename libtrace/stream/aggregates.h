// The stored form of an aggregate: arrays of plain rows, which the writer and the reader carry as
// chunks. pmu-format(5) specifies them.
#pragma once

#include "libtrace/aggregate/aggregate.h"
#include "libtrace/stream/layouts.h"

// In the order in which they are written. The last ends the aggregate.
enum pmu_aggregate_part {
    PMU_STORED_KEYS,
    PMU_STORED_VALUES,
    PMU_STORED_ROWS,
    PMU_STORED_EVENTS,
    PMU_STORED_SUMS,
    PMU_STORED_BINS,
    PMU_STORED_LINES,
    PMU_STORED_SOURCES,
    PMU_STORED_SEQUENCES,
    PMU_STORED_TALLIES,
    PMU_STORED_GROUPS,
    PMU_STORED_TRAITS,
    PMU_STORED_NOTES,
    PMU_STORED_END,
    PMU_STORED_PARTS,
};

extern const struct pmu_layout pmu_aggregate_layouts[PMU_STORED_PARTS];

// A zeroed one is empty.
struct pmu_stored_aggregate {
    struct pmu_buffer parts[PMU_STORED_PARTS];
    struct pmu_arena texts;
};

#define PMU_AUTO_STORED PMU_AUTO(pmu_stored_aggregate_deinit) struct pmu_stored_aggregate

// Leaves it empty.
void pmu_stored_aggregate_deinit(struct pmu_stored_aggregate *stored);

bool pmu_stored_aggregate_is_empty(const struct pmu_stored_aggregate *stored);

// Takes the aggregate's `rows`, in their order. The result may point into the aggregate.
void pmu_store_aggregate(struct pmu_aggregate *aggregate, struct pmu_stored_aggregate *stored);

// Appends decoded rows to a part, with copies of their texts.
void pmu_stored_aggregate_add(struct pmu_stored_aggregate *stored, enum pmu_aggregate_part part,
                              struct pmu_span rows);

// Initializes `aggregate`, also if the rows are damaged.
PMU_MUST_CHECK struct pmu_error *pmu_load_aggregate(const struct pmu_stored_aggregate *stored,
                                                    struct pmu_aggregate *aggregate);
