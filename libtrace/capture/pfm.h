// Vendors' event names through libpfm4. In a build without it, no name is known.
#pragma once

#include <stdint.h>

#include "libtrace/base/list.h"

struct pmu_pfm_encoding {
    uint32_t type;
    uint64_t config, config1;
    bool exclude_user, exclude_kernel, exclude_host, exclude_guest; // from its own modifiers
};

// `name` is EVENT, EVENT.UMASK or in libpfm4's own syntax. `model` is a CPU's usual name, or NULL
// for this machine's CPU. `device` is the name of the core PMU that is to count the event, or
// NULL for a name of the form PMU::EVENT.
bool pmu_pfm_find(const char *model, const char *device, const char *name,
                  struct pmu_pfm_encoding *encoding);

// Adds the names of the core PMU's events.
void pmu_pfm_add_names(const char *model, const char *device, struct pmu_list *names);
