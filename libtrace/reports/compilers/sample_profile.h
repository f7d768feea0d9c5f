// LLVM's sample profile: counts by source line, in a tree of functions and the calls inlined into
// them. Its rules are llvm-profgen's, since those are what the compiler is tuned for.
#pragma once

#include "libtrace/reports/compilers/build.h"

// In the order in which they follow their parent.
enum pmu_sample_kind {
    PMU_SAMPLES_OF_FUNCTION,
    PMU_SAMPLES_OF_LINE,
    PMU_SAMPLES_OF_INLINED_CALL,
    PMU_SAMPLES_OF_CALLEE, // of the line before it
};

struct pmu_sample_row {
    enum pmu_sample_kind kind;
    uint32_t depth;                      // 0 for a function
    uint32_t line_offset, discriminator; // of a line or an inlined call, within its parent
    struct pmu_span name;                // empty for a line; it lasts as long as the profile
    uint64_t count;
    uint64_t entries; // of a function
};

// A zeroed one is empty.
struct pmu_sample_profile {
    PMU_VEC(struct pmu_sample_row) rows; // each followed by all that lies within it
    struct pmu_strings names;
};

// The build's profile must have PMU_DETAIL_RANGES and PMU_INLINE_CHAINS.
PMU_MUST_CHECK struct pmu_error *pmu_sample_profile_init(struct pmu_sample_profile *profile,
                                                         struct pmu_build *build,
                                                         struct pmu_notes *notes);
void pmu_sample_profile_deinit(struct pmu_sample_profile *profile);
