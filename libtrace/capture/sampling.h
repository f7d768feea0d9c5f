// A run that takes samples. See pmu_capture_run().
#pragma once

#include "libtrace/capture/capture.h"

PMU_MUST_CHECK struct pmu_error *pmu_sample_events(struct pmu_capture *capture, struct pmu_run *run,
                                                   struct pmu_sink *sink,
                                                   struct pmu_outcome *outcome);
