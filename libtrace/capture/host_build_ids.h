// The build ids that the kernel's records do not carry, from the files of this host.
#pragma once

#include "libtrace/kernel/decoder.h"

struct pmu_held_files;

struct pmu_host_files {
    struct pmu_run *run;
    const struct pmu_held_files *held; // or NULL
};

// A decoder's find_build_id, whose context is the above. A file without a build id gives its hash,
// and one that may have changed since it was mapped gives neither.
void pmu_find_host_build_id(void *context, struct pmu_module *module,
                            const struct pmu_module *earlier);
