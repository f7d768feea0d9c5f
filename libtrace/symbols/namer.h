// Names the locations of one run as they appear in its catalog. What the catalog already says
// stands; only what it lacks is looked up.
#pragma once

#include "libtrace/model/names.h"
#include "libtrace/symbols/finder.h"

struct pmu_named_module {
    enum {
        PMU_NOT_SOUGHT,
        PMU_SOUGHT_FOR_CODE,
        PMU_SOUGHT_FOR_NAMES
    } sought;
    struct pmu_found found;
    pmu_id mapping;                // the first
    size_t pass;                   // the last in which it was checked for staleness
    bool has_read_jit_map;         // though `found` may have dropped it since, as stale
    pmu_u32_vec function_of_entry; // the symbols of the main table that are in the catalog
};

// Set the first five, and zero the rest.
struct pmu_namer {
    struct pmu_finder *finder;
    struct pmu_run *run;
    bool wants_lines;
    bool is_host_only; // leaves out the modules that are files
    enum pmu_inline_naming inline_naming;

    PMU_VEC(struct pmu_named_module *) modules;
    pmu_id *recent; // by a hash of a block of code: the function that was last found in it
    size_t locations_seen, mappings_seen, passes;
    bool awaits_jit_names; // some JIT code has no name yet, and may get one by the end
};

void pmu_namer_deinit(struct pmu_namer *namer);

// Names the locations that were added since the last call.
void pmu_namer_catch_up(struct pmu_namer *namer);

// Tries again what is still unnamed in JITs, which may list their code only after running it.
void pmu_namer_revisit_jits(struct pmu_namer *namer);

// Warns if a JIT's map, as it is by now, gives several names to a location that it has named.
void pmu_namer_check_jits(struct pmu_namer *namer);

// A module's file, which is looked for the first time. It lasts as long as the namer.
const struct pmu_found *pmu_namer_file(struct pmu_namer *namer, pmu_id module);

// Settles a module's file without a search, and takes over `found`.
void pmu_namer_bind(struct pmu_namer *namer, pmu_id module, struct pmu_found found);

// The function at an offset, which is added to the catalog if need be; or none.
pmu_id pmu_namer_function(struct pmu_namer *namer, pmu_id module, uint64_t offset);
