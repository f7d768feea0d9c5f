// What only the recording host can tell of the code that runs.
#pragma once

#include "libtrace/symbols/held_files.h"
#include "libtrace/symbols/jit_watch.h"

// It serves all the runs of a recording.
struct pmu_live_code {
    struct pmu_held_files files;
    struct pmu_jit_watch *jits;
    struct pmu_run *run; // at hand
};

// Takes what only a living process can give, as soon as the kernel's records report its mappings:
// its files, its vDSO, and the way to its JIT's map or dump.
void pmu_live_code_preview(struct pmu_live_code *code, struct pmu_span records);

// In host_build_ids.c. A decoder's find_build_id, whose context is the above. A file without a
// build id gives its hash, and one that may have changed since it was mapped gives neither.
void pmu_find_host_build_id(void *context, struct pmu_module *module,
                            const struct pmu_module *earlier);
