// A run that counts. See pmu_capture_run().
#pragma once

#include "libtrace/capture/capture.h"

PMU_MUST_CHECK struct pmu_error *pmu_count_events(struct pmu_capture *capture, struct pmu_run *run,
                                                  struct pmu_sink *sink,
                                                  struct pmu_outcome *outcome);
