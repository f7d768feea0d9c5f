// Arranges events in groups that the kernel will accept.
#pragma once

#include "libtrace/capture/selectors.h"

// Both take the selectors from `first` on, which have just been added.

// They stood in braces.
PMU_MUST_CHECK struct pmu_error *pmu_arrange_group(struct pmu_selectors *selection,
                                                   const struct pmu_machine *machine, size_t first);

// They did not, and join a group only if they cannot be measured without its leader.
PMU_MUST_CHECK struct pmu_error *pmu_arrange_lone(struct pmu_selectors *selection,
                                                  const struct pmu_machine *machine, size_t first);
