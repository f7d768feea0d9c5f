// From the readings of open counters to the counts of a run.
#pragma once

#include "libtrace/capture/counters.h"

// The counts of a run, on their way to the sink.
struct pmu_count_batch {
    const struct pmu_selectors *selection;
    struct pmu_run *run;
    pmu_u32_vec events; // by selector; each is added to the catalog when it is first needed
    PMU_VEC(struct pmu_count) counts; // not yet sent
};

void pmu_count_batch_deinit(struct pmu_count_batch *batch);

#define PMU_AUTO_COUNT_BATCH PMU_AUTO(pmu_count_batch_deinit) struct pmu_count_batch

// Adds a count to those that are to be sent.
void pmu_count_batch_add(struct pmu_count_batch *batch, const struct pmu_selector *selector,
                         struct pmu_count count);

// Adds what the selector's counters have counted since they were last read, as one count or as
// one for each CPU. Unless they `were_enabled`, it is "not counted".
void pmu_count_batch_read(struct pmu_count_batch *batch, struct pmu_counters *counters,
                          const struct pmu_selector *selector, bool is_per_cpu, bool were_enabled);

PMU_MUST_CHECK struct pmu_error *pmu_count_batch_send(struct pmu_count_batch *batch,
                                                      struct pmu_sink *sink);
