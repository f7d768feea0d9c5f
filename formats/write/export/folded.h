// Folded stacks, as flame graph tools read them: "app;main;multiply 1250000".
#pragma once

#include "libtrace/base/output.h"
#include "libtrace/reports/profile/call_stacks.h"

// A line for each distinct stack, weighted by period. The format has no escapes, so a semicolon in
// a name becomes a colon, and a control character a blank.
PMU_MUST_CHECK struct pmu_error *pmu_write_folded(const struct pmu_stacks *stacks,
                                                  struct pmu_output *output);
