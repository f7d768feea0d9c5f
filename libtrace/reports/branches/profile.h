// All that the input's branch stacks say, as tallies over the edges of one atlas. Nothing has been
// judged yet: flow.h does that, once, when all the code is known.
#pragma once

#include "libtrace/aggregate/merged_catalog.h"
#include "libtrace/model/sink.h"
#include "libtrace/reports/branches/stacks.h"

// In place of a tag, this makes a variant of each event.
#define PMU_EVENT_KEY "event"

// Where tallies came from. The ids are strings of the atlas.
struct pmu_stack_source {
    uint64_t filter; // perf's branch_sample_type
    pmu_id event;
    pmu_id variant; // the value of the tag that splits the profile, if one does
};

struct pmu_finding {
    uint32_t source;
    uint32_t kind; // enum pmu_tally_kind
    struct pmu_fact fact;
};

struct pmu_finding_span {
    size_t first, end;
};

struct pmu_branch_options {
    enum pmu_branch_detail detail;
    const char *by; // a tag, or NULL
    enum pmu_source_detail lines;
};

struct pmu_branch_profile {
    struct pmu_branch_options options;
    struct pmu_merged_catalog atlas;
    PMU_SET(struct pmu_stack_source) sources;
    // Side by side. A finding may be there more than once.
    PMU_SET(struct pmu_finding) findings;
    pmu_u64_vec counts;
    uint64_t total; // of the counts
    pmu_stay_set stays;
    // By variant: a stretch of the findings that holds all of its own.
    PMU_VEC(struct pmu_finding_span) spans;

    struct pmu_map tags; // from key to value, or to PMU_NOT_FOUND where runs differ
    size_t runs;
    PMU_VEC(struct pmu_stack_reducer *) reducers; // by event, in the run at hand
};

void pmu_branch_profile_init(struct pmu_branch_profile *profile, struct pmu_branch_options options);
void pmu_branch_profile_deinit(struct pmu_branch_profile *profile);

#define PMU_BRANCH_PROFILE_WANTS \
    (PMU_BRANCH_FIELDS | PMU_FIELD(TIME) | PMU_WANT_NAMES | PMU_WANT_CODE)

// Returns the number of samples whose event records no stacks.
size_t pmu_branch_profile_add(struct pmu_branch_profile *profile, const struct pmu_run *run,
                              const struct pmu_batch *batch);

// The number of a source, which is added if it is new. `variant` may be NULL.
uint32_t pmu_branch_profile_source(struct pmu_branch_profile *profile, const char *event,
                                   uint64_t filter, const char *variant);

// Adds to a finding whose edges are those of `run`, which has ended.
void pmu_branch_profile_count(struct pmu_branch_profile *profile, const struct pmu_run *run,
                              struct pmu_finding finding, uint64_t count);

// A run that lacks the tag of `by` joins a variant with an empty name.
void pmu_branch_profile_end_run(struct pmu_branch_profile *profile, const struct pmu_run *run);

// Sets on the atlas's run the tags that all runs have alike.
void pmu_branch_profile_keep_tags(struct pmu_branch_profile *profile);
