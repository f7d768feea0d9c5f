// Gives a hybrid CPU's counts a total: beside cpu_core/cycles/ and cpu_atom/cycles/, the run gets
// the event cycles with the counts of both. How the work falls on the types is up to the scheduler,
// so only the total tells whether a program has regressed.
#pragma once

#include "libtrace/stages/core_types.h"

// An event gets a total if it passes the test, and was counted once on each type of the run.
struct pmu_sink *pmu_count_totals_create(pmu_event_test *suits_formulas, struct pmu_sink *next);
