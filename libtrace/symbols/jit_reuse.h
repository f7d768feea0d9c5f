// A location has one name, but a JIT may put one function after another at an address. So each
// later function gets the address in another copy of the JIT's module, and samples are moved to
// the copy that is right for their time. One copy has no names, for times that cannot be told.
// Code too is stored by address, so each function of a dump has a copy to itself.
#pragma once

#include "libtrace/model/batch.h"
#include "libtrace/symbols/namer.h"

// For one run. Set `namer`, and zero the rest.
struct pmu_jit_reuse {
    struct pmu_namer *namer;

    PMU_VEC(struct pmu_jit_location) states; // by location
    PMU_VEC(struct pmu_jit_chain) frames;
    pmu_u32_vec path; // scratch
    uint64_t samples, unsure_samples;
    bool is_unsure; // of the location that was last moved
    char *doubt;    // the start of the warning about unsure samples
};

void pmu_jit_reuse_deinit(struct pmu_jit_reuse *reuse);

// The location that stands for this one at a time.
pmu_id pmu_jit_resolve_location(struct pmu_jit_reuse *reuse, pmu_id location, uint64_t time);

// The same for the batch's locations, callers and branches, each at the time of its sample.
void pmu_jit_resolve_batch(struct pmu_jit_reuse *reuse, struct pmu_batch *batch);

// The function of a dump that a module is the copy for, or NULL. Sets *map to that dump.
const struct pmu_jit_function *pmu_dumped_function(struct pmu_namer *namer, pmu_id module,
                                                   const struct pmu_jit_map **map);

// At the end of the run: warns if many samples were left without a name.
void pmu_jit_warn_of_unsure(const struct pmu_jit_reuse *reuse);
// Likewise, if a line came too late for samples that had been given another name.
void pmu_jit_warn_of_late_lines(struct pmu_jit_reuse *reuse);
