// Stores machine code and source text in a run's catalog, once all its samples have been seen.
#pragma once

#include "libtrace/model/batch.h"
#include "libtrace/symbols/namer.h"

enum {
    // A function is hot if it has at least one part in this many of some event's total.
    PMU_HOT_SHARE = 1000,
    PMU_MAX_STORED_FUNCTION = 4 * 1024 * 1024,
    PMU_MAX_STORED_SOURCE = 4 * 1024 * 1024,
};

// The periods of each event at each location. A zeroed one is empty.
struct pmu_heat {
    PMU_VEC(pmu_u64_vec) events;
};

void pmu_heat_deinit(struct pmu_heat *heat);
void pmu_heat_add(struct pmu_heat *heat, const struct pmu_batch *batch);

struct pmu_code_choice {
    bool only_hot;     // else every function that was sampled
    bool with_targets; // the symbols that it jumps to
    bool with_lines;
    bool with_all_parts; // see PMU_WANT_FUNCTION_PARTS
};

// Stores sampled functions, and those that hold an end of a branch.
void pmu_embed_code(struct pmu_namer *namer, const struct pmu_heat *heat,
                    struct pmu_code_choice choice);

// Stores the files that the lines of stored code name, and warns of any that may have changed.
void pmu_embed_sources(struct pmu_namer *namer);
