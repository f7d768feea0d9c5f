// The words by which counts are told from other text. Nothing here decides what an event means.
#pragma once

#include "libtrace/base/span.h"

// One of perf's generic events, or a name spelled as only events are: "r01c2", "cpu/.../",
// "uops_issued.any". Modifiers make no difference.
bool pmu_is_known_event(struct pmu_span name);

// The same for the heading of a user's column, whatever its case and separators: "CPUCycles".
bool pmu_names_event(struct pmu_span heading);

#define PMU_MEANS "mean avg average"

// Whether a word of the name is that of a total or a statistic, as in "Std. dev. (s)".
bool pmu_names_statistic(struct pmu_span name);

// Whether perf could have printed `name` as an event.
bool pmu_could_be_event(struct pmu_span name);

bool pmu_is_known_unit(struct pmu_span word);
