// The events that a machine has names for.
#pragma once

#include "libtrace/capture/machine.h"

struct pmu_listed_event {
    char *name;       // as -e takes it
    const char *kind; // "hardware", "cache", "software", "timer", "pmu", "vendor" or "tracepoint"
};

struct pmu_event_listing {
    struct pmu_listed_event *at;
    size_t count, capacity;
};

void pmu_event_listing_deinit(struct pmu_event_listing *listing);

// The generic names are all there, whether or not the machine can count them. Tracepoints are many,
// and slow to list.
void pmu_list_events(const struct pmu_machine *machine, bool with_tracepoints,
                     struct pmu_event_listing *listing);
