// The build ids that the kernel's records do not carry, from the files of this host.
#pragma once

#include "libtrace/kernel/decoder.h"

// A decoder's find_build_id. `catalog` is that of its run. A file without a build id gives its
// hash, and one that may have changed since it was mapped gives neither.
void pmu_find_host_build_id(void *catalog, struct pmu_module *module,
                            const struct pmu_module *earlier);
