// From the readings of open counters to the counts of a run.
#pragma once

#include "libtrace/capture/counters.h"

// The counts of a run, on their way to the sink.
struct pmu_counted {
    const struct pmu_selectors *selection;
    struct pmu_run *run;
    pmu_u32_vec events; // by selector; each is added to the catalog when it is first needed
    PMU_VEC(struct pmu_count) counts; // not yet sent
};

void pmu_counted_deinit(struct pmu_counted *counted);

#define PMU_AUTO_COUNTED PMU_AUTO(pmu_counted_deinit) struct pmu_counted

// Adds a count to those that are to be sent.
void pmu_counted_add(struct pmu_counted *counted, const struct pmu_selector *selector,
                     struct pmu_count count);

// Adds what the selector's counters have counted since they were last read, as one count or as
// one for each CPU. Unless they `were_enabled`, it is "not counted".
void pmu_counted_read(struct pmu_counted *counted, struct pmu_counters *counters,
                      const struct pmu_selector *selector, bool is_per_cpu, bool were_enabled);

PMU_MUST_CHECK struct pmu_error *pmu_counted_send(struct pmu_counted *counted,
                                                  struct pmu_sink *sink);
