// Takes what only a living process can give, as soon as the kernel reports its mappings: its files,
// its vDSO, and the way to its JIT's map or dump.
#pragma once

#include "libtrace/capture/capture.h"
#include "libtrace/symbols/held_files.h"
#include "libtrace/symbols/jit_watch.h"

// A zeroed one may be deinitialized. It serves all the runs of a recording.
struct pmu_live_code {
    struct pmu_held_files files;
    struct pmu_jit_watch *jits;
};

// Also gives the capture the held files.
void pmu_live_code_init(struct pmu_live_code *code, struct pmu_capture *capture);
void pmu_live_code_deinit(struct pmu_live_code *code);

// For a capture's preview.
void pmu_live_code_preview(struct pmu_live_code *code, struct pmu_span records);
