// The build ids that the kernel's records do not carry, from the files of this host.
#pragma once

#include "libtrace/kernel/decoder.h"

// A decoder's find_build_id. `catalog` is that of its run. A file that is no longer the one that
// was mapped gives none.
struct pmu_build_id pmu_find_host_build_id(void *catalog, const struct pmu_module *module);
