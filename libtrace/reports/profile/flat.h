// Tables with a row for each tuple that has a cost.
#pragma once

#include "libtrace/aggregate/aggregate.h"
#include "libtrace/aggregate/cost_columns.h"

// The costs and histograms are by tuple.
struct pmu_flat_view {
    const char *kind;
    const struct pmu_costs *own;
    const struct pmu_costs *children;  // or NULL
    struct pmu_histograms *histograms; // or NULL
    const pmu_u32_vec *rows;           // NULL for all, in the order of pmu_sort_rows()
};

// Fills an empty table, whose row ids are the tuples. The columns are the keys, those of columns.h
// and memory_columns.h, and "source" if the text of any line is known. An event's cell is missing
// where no run of the row sampled that event.
PMU_MUST_CHECK struct pmu_error *pmu_flat_table(struct pmu_aggregate *aggregate,
                                                const struct pmu_flat_view *view,
                                                struct pmu_table *table);

// The view of the aggregate's own rows: a flat profile.
struct pmu_flat_view pmu_profile_view(struct pmu_aggregate *aggregate);

// Adds what every view of an aggregate notes: its events, its own notes and its interval.
void pmu_note_aggregate(const struct pmu_aggregate *aggregate, struct pmu_notes *notes);

// Adds the notes that let a flat profile be read back whole: the qualifiers of its rows, and its
// runs.
void pmu_note_for_merging(const struct pmu_aggregate *aggregate, struct pmu_table *table);

// Fills an empty table with a stored partial result, as it was when it was made.
PMU_MUST_CHECK struct pmu_error *pmu_table_of_partial(struct pmu_aggregate *aggregate,
                                                      struct pmu_table *table);
