// A table with a row for each label that has a cost.
#pragma once

#include "libtrace/analysis/profile/totals.h"

// The costs and histograms are by label.
struct pmu_flat_view {
    const char *kind;
    const struct pmu_costs *own;
    const struct pmu_costs *children;  // or NULL
    struct pmu_histograms *histograms; // or NULL
    bool is_mergeable;
};

// Fills an empty table. Rows are in order of time, if that is a key, and then the costliest first.
// The column "source" comes last, if the text of any line is known.
PMU_MUST_CHECK struct pmu_error *pmu_flat_table(struct pmu_totals *totals,
                                                const struct pmu_flat_view *view,
                                                struct pmu_table *table);
