// From the name of one event to its selectors: one for each PMU or tracepoint that the name means.
#pragma once

#include "libtrace/capture/selectors.h"

// `name` has no modifiers. `terms` is what stood between slashes after it, or a NULL span.
PMU_MUST_CHECK struct pmu_error *pmu_look_up_event(struct pmu_selectors *selection,
                                                   const struct pmu_machine *machine,
                                                   const char *name, struct pmu_span terms);
