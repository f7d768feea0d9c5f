// What stands between an event's slashes: a PMU's formats and aliases, and perf's own terms.
#pragma once

#include "libtrace/capture/selectors.h"

// Applies a comma list of terms. Without a device, the selector takes only perf's own terms.
PMU_MUST_CHECK struct pmu_error *pmu_apply_terms(struct pmu_selector *selector,
                                                 struct pmu_span terms,
                                                 const struct pmu_machine *machine,
                                                 struct pmu_arena *arena);

// Ties a generic or raw event to a core PMU.
void pmu_bind_to_core(struct pmu_selector *selector, const struct pmu_machine *machine,
                      const struct pmu_device *core);

// Encodes a name from our tables of vendors' events for the selector's core PMU.
bool pmu_find_vendor_event(struct pmu_selector *selector, const struct pmu_machine *machine,
                           const char *name);
