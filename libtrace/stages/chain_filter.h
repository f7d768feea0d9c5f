// --focus, --ignore and --hide: regular expressions that pick samples by their call chains, and
// take frames out of them.
#pragma once

#include <regex.h>

#include "libtrace/aggregate/conditions.h"
#include "libtrace/model/batch.h"
#include "libtrace/model/run.h"

struct pmu_chain_pattern {
    enum pmu_chain_option option;
    const char *text;
    regex_t *regex;
    bool has_matched;
};

// What the patterns make of a location, or of a frame with its callers.
struct pmu_chain_match {
    bool is_known;
    uint8_t options; // a bit for each one that matched
    pmu_id shown;    // the location or frame that is left of it, if any
};

// A zeroed one has no patterns.
struct pmu_chain_filter {
    PMU_VEC(struct pmu_chain_pattern) patterns;
    unsigned options; // a bit for each one that is given
    bool sees_inlined;

    // Of the run at hand.
    PMU_VEC(struct pmu_chain_match) locations, frames;
    uint64_t shortened; // samples that were kept, and lost a frame
    pmu_u32_vec pending, scopes;
};

// `options` must outlive the filter.
PMU_MUST_CHECK struct pmu_error *pmu_chain_filter_init(struct pmu_chain_filter *filter,
                                                       const struct pmu_filter *options);
void pmu_chain_filter_deinit(struct pmu_chain_filter *filter);

void pmu_chain_filter_forget_run(struct pmu_chain_filter *filter);

// Sets `keep` for each row, and changes its location, chain and flags where frames are hidden.
void pmu_filter_chains(struct pmu_chain_filter *filter, struct pmu_run *run,
                       struct pmu_batch *batch, bool *keep);

// Such as "--focus".
const char *pmu_chain_option_name(enum pmu_chain_option option);

// Warns of each pattern that matched nothing.
void pmu_chain_filter_review(const struct pmu_chain_filter *filter, struct pmu_notes *notes);
