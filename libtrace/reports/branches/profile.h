// An aggregate of branch stacks, with the catalog that its edges are in. Its keys are tags and keys
// of context, such as comm. Nothing in it has been checked against the code: flow.h does that.
#pragma once

#include "libtrace/aggregate/context_tuples.h"
#include "libtrace/aggregate/merged_catalog.h"
#include "libtrace/reports/branches/stacks.h"

// It must not be moved.
struct pmu_branch_profile {
    struct pmu_aggregate aggregate;
    struct pmu_merged_catalog merged;
    enum pmu_branch_detail detail;
    bool drops_timing;       // the output has no cycles, so they need not be kept
    bool keeps_events_apart; // in the report
    bool has_pt;             // some run holds an Intel PT trace
    bool is_filtered;        // some samples were left out

    // Of the run at hand.
    struct pmu_context_tuples contexts;
    pmu_u32_vec context_of_row, steps; // of the batch at hand
    uint64_t samples;
    size_t edges_with_source;       // how many of the first edges have one
    PMU_SET(uint64_t) reducer_keys; // pairs of an event and fold, and a context
    PMU_VEC(struct pmu_stack_reducer *) reducers;
};

// The aggregate starts without keys.
void pmu_branch_profile_init(struct pmu_branch_profile *profile, enum pmu_branch_detail detail,
                             enum pmu_source_detail lines);
void pmu_branch_profile_deinit(struct pmu_branch_profile *profile);

#define PMU_BRANCH_PROFILE_WANTS \
    (PMU_BRANCH_FIELDS | PMU_FIELD(TIME) | PMU_WANT_NAMES | PMU_WANT_CODE)

// Returns the number of samples whose event records no stacks.
size_t pmu_branch_profile_add(struct pmu_branch_profile *profile, const struct pmu_run *run,
                              const struct pmu_batch *batch);

// Moves the run's tallies to the aggregate, where `tags` is its run set, and its code to the merged
// catalog.
PMU_MUST_CHECK struct pmu_error *pmu_branch_profile_end_run(struct pmu_branch_profile *profile,
                                                            const struct pmu_run *run,
                                                            pmu_tuple tags);

// Whether an event samples all taken branches alike, judging by its name.
bool pmu_event_samples_executions(const char *event);
