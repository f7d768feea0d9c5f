// Matches functions across builds, where one build gives a function a qualifier and another, which
// has no namesake for it, does not.
#pragma once

#include "libtrace/analysis/metrics/readings.h"

// A function that is the only one of its name with a qualifier loses that, and joins the function
// without one, unless some run has both. Warns of functions that may be one and stay apart.
// To be called before the readings are settled.
void pmu_match_functions(struct pmu_readings *readings, struct pmu_notes *notes);
