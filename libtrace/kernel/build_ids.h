// The build ids that perf lists by path. They hold for the modules that are first used from then
// on. Both functions leave the cursor overrun if what they read is cut short.
#pragma once

#include "libtrace/base/cursor.h"
#include "libtrace/kernel/modules.h"

// The body of a PMU_PERF_BUILD_ID record.
void pmu_read_build_id_record(struct pmu_modules *modules, struct pmu_cursor *body, uint32_t misc);

// PMU_FEATURE_BUILD_ID, which is a series of such records.
void pmu_read_build_id_table(struct pmu_modules *modules, struct pmu_cursor *table);
