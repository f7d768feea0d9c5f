// The events that a machine has names for.
#pragma once

#include "libtrace/capture/machine.h"

struct pmu_listed_event {
    char *name;       // as -e takes it
    const char *kind; // "hardware", "cache", "software", "timer", "pmu", "vendor" or "tracepoint"
    uint64_t id;      // of a tracepoint
};

struct pmu_event_list {
    struct pmu_listed_event *at;
    size_t count, capacity;
};

void pmu_event_list_deinit(struct pmu_event_list *list);

// Puts the format of the tracepoint SYSTEM:EVENT in the empty `to`, if it can be read.
void pmu_put_host_format(struct pmu_buffer *to, const struct pmu_machine *machine,
                         const char *name);

// The generic names are all there, whether or not the machine can count them. Tracepoints are many,
// and slow to list.
void pmu_list_events(const struct pmu_machine *machine, bool with_tracepoints,
                     struct pmu_event_list *list);

// Adds the tracepoints that match two shell patterns. Fails only if tracefs cannot be read.
PMU_MUST_CHECK struct pmu_error *pmu_find_tracepoints(const struct pmu_machine *machine,
                                                      const char *systems, const char *events,
                                                      struct pmu_event_list *found);
