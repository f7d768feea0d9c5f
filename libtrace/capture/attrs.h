// Completes the attrs of the selected events from the options.
#pragma once

#include "libtrace/capture/capture.h"
#include "libtrace/kernel/abi.h"
#include "libtrace/kernel/decoder.h"

// Every event's records end with these fields, so that any of them can stand for the tracker.
#define PMU_TRAILER_FIELDS \
    (PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)

// Call it once, after all the events have been selected.
PMU_MUST_CHECK struct pmu_error *pmu_complete_attrs(struct pmu_capture *capture);

// Sets what depends on whether the event leads its group.
void pmu_schedule_attr(const struct pmu_target *target, struct pmu_selector *selector, bool leads);

// The event that counts nothing, but reports mappings, names, forks and exits.
struct pmu_selector pmu_tracker(const struct pmu_capture *capture);

// What the decoder must know to read the samples of one of the selection's events.
struct pmu_event_description pmu_describe_sampled(const struct pmu_selectors *selection,
                                                  const struct pmu_selector *selector);
