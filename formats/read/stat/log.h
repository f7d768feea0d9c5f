// Finds perf stat's output among the other lines of a log. One log may hold all three dialects.
#pragma once

#include "formats/read/importer.h"

PMU_MUST_CHECK struct pmu_error *pmu_stat_import(const struct pmu_import *import);
