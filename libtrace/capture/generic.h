// The event names that need no description from the machine: hardware, cache, software and raw.
#pragma once

#include "libtrace/capture/selectors.h"

enum {
    PMU_COUNT_SW_CGROUP_SWITCHES = 11 // not in older headers
};

// Sets the type and config of the selector's attr, or its timer. False for any other name.
bool pmu_find_generic_event(const char *name, struct pmu_selector *selector);

// Reads rUUEE.
bool pmu_parse_raw_event(const char *name, uint64_t *config);

// Adds the usual spelling of each.
void pmu_add_generic_names(struct pmu_list *names);
