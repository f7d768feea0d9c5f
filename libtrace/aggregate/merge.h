// Adds one aggregate to another. That is also how an aggregate is grouped by fewer keys, and how a
// part of it is taken: by merging it into an empty one.
#pragma once

#include "libtrace/aggregate/aggregate.h"

// Which parts of an aggregate are meant.
struct pmu_subset {
    bool *rows;   // by tuple
    bool *groups; // of runs; all of a run set, if any of its rows is meant
    bool *events;
    bool divides_code;      // rows are left out by a key that describes code
    const char *absent_tag; // runs are left out for lack of this tag, which none of them has
};

#define PMU_AUTO_SUBSET PMU_AUTO(pmu_subset_deinit) struct pmu_subset

// All of it.
struct pmu_subset pmu_subset_of(const struct pmu_aggregate *aggregate);
void pmu_subset_deinit(struct pmu_subset *subset);

// Each key of `into` must be a key of `from`, or a tag in which the runs of each run set agree.
// `subset` may be NULL for all. The totals of events are added whole, as shares are of those.
// `from` gives up its amounts. Call trees are not merged.
// Branch tallies must be on the edges of a carrier, and stay on those
// unless `into` has a merged catalog.
PMU_MUST_CHECK struct pmu_error *pmu_aggregate_merge(struct pmu_aggregate *into,
                                                     struct pmu_aggregate *from,
                                                     const struct pmu_subset *subset);
