// Holds back a run's samples and sends their totals in their place, if the next sink takes totals.
// Each location is then audited and made into a tuple once, not once for each sample.
#pragma once

#include "libtrace/model/sink.h"

struct pmu_sink *pmu_summer_create(struct pmu_sink *next);
