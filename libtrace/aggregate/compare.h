// Lines up the rows of an aggregate across the values of one key: its variants.
#pragma once

#include "libtrace/aggregate/aggregate.h"

#define PMU_NO_BASELINE SIZE_MAX

struct pmu_comparison {
    struct pmu_aggregate *aggregate;
    size_t by, run_set;             // keys; the number of keys for one that the aggregate lacks
    PMU_SET(pmu_tuple) rows;        // without those two keys, in order of arrival
    PMU_SET(pmu_value_id) variants; // likewise; without a key to compare by, one missing value
};

// `by` is NULL or a key of the aggregate, which must outlive the comparison.
struct pmu_comparison pmu_comparison_of(struct pmu_aggregate *aggregate, const char *by);
void pmu_comparison_deinit(struct pmu_comparison *comparison);

// The position of the row or the variant that a tuple of the aggregate belongs to. It is added if
// it is new.
uint32_t pmu_comparison_row(struct pmu_comparison *comparison, pmu_tuple tuple);
uint32_t pmu_comparison_variant(struct pmu_comparison *comparison, pmu_tuple tuple);

// The tags of a tuple's row. Runs that agree in these and in their variant are repeats.
pmu_tuple pmu_comparison_tags(struct pmu_comparison *comparison, pmu_tuple tuple);

// Fills empty tables: one with the keys of each row, and one with a single column of the variants,
// which has no name if there is no key to compare by. Functions show their qualifiers.
void pmu_comparison_tables(const struct pmu_comparison *comparison, struct pmu_table *rows,
                           struct pmu_table *variants);

// The position of the variant that is shown as `name`, or PMU_NO_BASELINE if that is NULL. It is a
// usage error if there is none.
PMU_MUST_CHECK struct pmu_error *pmu_find_baseline(const struct pmu_table *variants,
                                                   const char *name, size_t *baseline);
