// Which runs are repeats of one another, and so are averaged. Runs that differ in a tag are not,
// unless the tag only numbers or describes them, or the user pools them with -s.
#pragma once

#include "libtrace/aggregate/aggregate.h"

struct pmu_pooling {
    const char *by;                        // the key whose values are the variants, or NULL
    const struct pmu_list *keys, *repeats; // of --keys and --repeats
    bool are_keys_given;                   // by -s
    bool keeps_failed_runs;
    struct pmu_list columns; // the keys of users' tables, other than the parts of a run
};

// Notes which of `columns` number repeats.
// Without -s, adds a key for each tag in which the runs of a row differ. With it, leaves out the
// runs that not every variant of their row has. The aggregate must be finished, and its first key
// PMU_RUN_SET_KEY.
PMU_MUST_CHECK struct pmu_error *pmu_pool_runs(struct pmu_aggregate *aggregate,
                                               const struct pmu_pooling *pooling,
                                               struct pmu_notes *notes);
