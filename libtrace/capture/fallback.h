// What can be given up when the kernel refuses an event.
#pragma once

#include "libtrace/capture/capture.h"
#include "libtrace/capture/refusal.h"

// Weakens the selector in one way that may help against this errno, and tells the user if it
// matters. False if nothing is left to give up.
bool pmu_fall_back(struct pmu_capture *capture, const struct pmu_attempt *attempt,
                   struct pmu_selector *selector, int code);

// Whether a forbidden event names no privilege levels, and would be allowed in user space.
bool pmu_lacks_only_the_kernel(const struct pmu_attempt *attempt,
                               const struct pmu_selector *selector);
