// Which events the options ask for.
#pragma once

#include "tools/rec/metric_tables.h"

// Fills the capture's selection, and completes its attrs.
PMU_MUST_CHECK struct pmu_error *pmu_rec_choose_events(struct pmu_rec_settings *settings,
                                                       struct pmu_rec_metric_tables *tables);
