// Compares the samples of each event with its counted total, where a run has both. A profile says
// nothing of the part that was not sampled, such as the time in the kernel under cpu-clock:u.
#pragma once

#include "libtrace/model/sink.h"

// A stage that warns where the two differ by more than chance explains. With `notes_shares`, it
// also notes "sampled_pct_of_count(EVENT)". `notes` must outlive it.
struct pmu_sink *pmu_coverage_audit_create(struct pmu_notes *notes, bool notes_shares,
                                           struct pmu_sink *next);
