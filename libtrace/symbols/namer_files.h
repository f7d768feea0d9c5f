// The part of the namer that finds each module's file or JIT map, and keeps it up to date. This
// header has what only namer.c needs of it, and namer.h has the rest.
#pragma once

#include "libtrace/symbols/namer.h"

static inline const struct pmu_symbolizer_options *pmu_namer_options(const struct pmu_namer *namer)
{
    return namer->finder->cache.options;
}

// What is known of a module so far. It lasts as long as the namer.
struct pmu_named_module *pmu_namer_module(struct pmu_namer *namer, pmu_id module);

// The same, once its file has been looked for.
struct pmu_named_module *pmu_namer_seek(struct pmu_namer *namer, pmu_id module, bool needs_names);

// Zeroed if the module was never mapped.
struct pmu_mapping pmu_namer_first_mapping(struct pmu_namer *namer, pmu_id module);

// The JIT map that may name the code of a file that is not ELF, or NULL.
struct pmu_jit_map *pmu_namer_map_of_file(struct pmu_namer *namer, pmu_id module);
