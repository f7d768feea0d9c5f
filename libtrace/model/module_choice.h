// The modules that an output is about, where that is not all of them.
#pragma once

#include "libtrace/model/run.h"

// A zeroed one has all modules.
struct pmu_module_choice {
    bool (*has)(void *context, const struct pmu_run *run, pmu_id module);
    void *context;
};

static inline bool pmu_module_is_chosen(struct pmu_module_choice choice, const struct pmu_run *run,
                                        pmu_id module)
{
    return !choice.has || choice.has(choice.context, run, module);
}
