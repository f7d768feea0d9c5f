// Vendors' event names through libpfm4. In a build without it, no name is known.
#pragma once

#include "libtrace/base/list.h"

struct perf_event_attr;

// `name` is EVENT, EVENT.UMASK or in libpfm4's own syntax. `model` is a CPU's usual name, or NULL
// for this machine's CPU. `device` is the name of the core PMU that is to count the event, or
// NULL for a name of the form PMU::EVENT. It fills in the attr as far as config1, with the
// exclusions that the name's own modifiers ask for.
bool pmu_pfm_find(const char *model, const char *device, const char *name,
                  struct perf_event_attr *encoding);

// Adds the names of the core PMU's events.
void pmu_pfm_add_names(const char *model, const char *device, struct pmu_list *names);
