// Says why a report lacks what was asked for.
#pragma once

#include "libtrace/reports/metrics/bound_formulas.h"

// Appends why a choice has no formula.
void pmu_put_choice_obstacle(struct pmu_buffer *out, const struct pmu_choice *choice);

// The choice with which a request comes nearest to a formula. `nearest` gets its slot, if not NULL.
const struct pmu_choice *pmu_find_nearest(const struct pmu_bound_formulas *formulas,
                                          const struct pmu_request *request,
                                          struct pmu_slot *nearest);

// Warns of each request that is not met, or fails if none is.
PMU_MUST_CHECK struct pmu_error *pmu_report_missing_events(struct pmu_metric_report *report);

// Whether a request that has no formula gets neither a line nor a warning.
bool pmu_is_passed_over(const struct pmu_request *request, const struct pmu_choice *choice);
