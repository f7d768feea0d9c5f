// Which instructions can cause an event.
#pragma once

#include "libtrace/model/run.h"

enum pmu_cause {
    PMU_CAUSE_ANY,
    PMU_CAUSE_LOAD,
    PMU_CAUSE_STORE,
    PMU_CAUSE_ACCESS, // a load or a store
    PMU_CAUSE_BRANCH,
};

// By the event's name, or by its code if it is a raw event of an Intel core.
enum pmu_cause pmu_cause_of(const struct pmu_run *run, pmu_id id);
