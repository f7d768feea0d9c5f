// Tries the hardware events on the recorder itself, before the command is spent on them.
#pragma once

#include "libtrace/capture/capture.h"

// Settles their fallbacks and refusals. A group that the kernel refuses, or accepts and never gives
// its counters, is split if it is weak, and is an error if not. Call it once, after the attrs are
// complete and before the first run.
PMU_MUST_CHECK struct pmu_error *pmu_try_events(struct pmu_capture *capture);
