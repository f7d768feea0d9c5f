// The kernel's tracepoints, as tracefs lists them.
#pragma once

#include "libtrace/capture/machine.h"

struct pmu_tracepoint {
    char *name; // SYSTEM:EVENT
    uint64_t id;
};

struct pmu_tracepoints {
    struct pmu_tracepoint *at;
    size_t count, capacity;
};

void pmu_tracepoints_deinit(struct pmu_tracepoints *tracepoints);

// Adds those that match two shell patterns. Fails only if tracefs cannot be read.
PMU_MUST_CHECK struct pmu_error *pmu_find_tracepoints(const struct pmu_machine *machine,
                                                      const char *systems, const char *events,
                                                      struct pmu_tracepoints *found);
