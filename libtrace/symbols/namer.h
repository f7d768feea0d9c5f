// Names the locations of one run as they appear in its catalog. What the catalog already says
// stands; only what it lacks is looked up.
#pragma once

#include "libtrace/model/names.h"
#include "libtrace/symbols/find_module.h"
#include "libtrace/symbols/jit_watch.h"

// A comma list of the modules that ran in a container, or may have and ended too soon to tell. The
// paths of their sources are not known to be this host's.
#define PMU_FACT_FOREIGN_MODULES "foreign_modules"

struct pmu_named_module {
    enum {
        PMU_NOT_SOUGHT,
        PMU_SOUGHT_FOR_CODE,
        PMU_SOUGHT_FOR_NAMES
    } sought;
    struct pmu_found found;
    pmu_id mapping;               // the first
    size_t pass;                  // the last in which it was checked for staleness
    struct pmu_jit_source source; // what the watch has given of a JIT
    bool has_changed;             // its file, while it was in use
    bool is_own;                  // it is none of PMU_FACT_FOREIGN_MODULES
    bool has_sought_jit;          // of a file that may be no ELF file
    pmu_id jit;                   // the module of that JIT, which may name its code
    pmu_id *function_of_entry;    // the symbols of the main table that are in the catalog
};

// Set the first seven, and zero the rest.
struct pmu_namer {
    struct pmu_file_finder *finder;
    struct pmu_run *run;
    bool wants_lines;
    bool is_host_only; // leaves out the files that can be read later
    enum pmu_inline_naming inline_naming;
    bool needs_proof; // uses only files that are verified, and no JIT's map
    bool renews; // looks again at what an archive has without linkage names, as format 1.0 does

    PMU_VEC(struct pmu_named_module *) modules;
    pmu_id *recent; // by a hash of a block of code: a function that was found in it
    size_t locations_seen, mappings_seen;
    size_t passes;         // count it up for each batch; a JIT's map is read at most once in a pass
    bool awaits_jit_names; // some JIT code has no name yet, and may get one by the end
    uint64_t last_check;   // for changed files
    bool has_jit_maps;
    bool lacked_file;                   // some module's was sought in vain
    struct pmu_map named_jit_locations; // by this namer, not by the input
};

void pmu_namer_deinit(struct pmu_namer *namer);

// A file may be written over in place while it is in use. This lets go of any that has changed, so
// that its module is sought anew. It looks at most every few milliseconds.
void pmu_namer_drop_changed_files(struct pmu_namer *namer);

// In pmu-rec, brings PMU_FACT_FOREIGN_MODULES up to date with what has been seen by now.
void pmu_namer_note_foreign_modules(struct pmu_namer *namer);

// Names the locations that were added since the last call.
void pmu_namer_catch_up(struct pmu_namer *namer);

// Tries again what is still unnamed in JITs, which may list their code only after running it.
void pmu_namer_revisit_jits(struct pmu_namer *namer);

// At the end of the run: warns of debug information that was there and could not be read.
void pmu_namer_warn_of_troubles(struct pmu_namer *namer);

// Tries one location now.
void pmu_namer_name(struct pmu_namer *namer, pmu_id location);

// The module of which a JIT's is a copy; any other is itself.
pmu_id pmu_jit_original(struct pmu_catalog *catalog, pmu_id module);

// The map of a JIT's module as it stands in this pass, or NULL.
struct pmu_jit_map *pmu_namer_jit_map(struct pmu_namer *namer, pmu_id module);

// False for a location of a JIT that the input named, perhaps by times that are not known here.
bool pmu_namer_may_rename(struct pmu_namer *namer, pmu_id location);

// The scope of an offset in a function of a dump, or none. *end gets the offset of the next.
pmu_id pmu_add_jit_scope(struct pmu_catalog *catalog, const struct pmu_jit_map *map,
                         const struct pmu_jit_function *function, uint64_t offset, uint64_t *end);
pmu_id pmu_add_jit_symbol(struct pmu_catalog *catalog, pmu_id module, const struct pmu_jit_map *map,
                          const struct pmu_jit_function *function);

// A module's file, which is looked for the first time. It lasts as long as the namer.
const struct pmu_found *pmu_namer_file(struct pmu_namer *namer, pmu_id module);

// Sets a module's file without a search, and takes over `found`.
void pmu_namer_bind(struct pmu_namer *namer, pmu_id module, struct pmu_found found);

// The function at an offset, which is added to the catalog if need be; or none.
pmu_id pmu_namer_function(struct pmu_namer *namer, pmu_id module, uint64_t offset);
