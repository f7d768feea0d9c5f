// Runs a source on a second thread, while the caller's thread drives the sink.
//
// The threads share no catalog. What the source adds to its own travels with the next batch, and is
// taken into a copy of the run as if it had been read from a file.
#pragma once

#include "libtrace/model/sink.h"

// It may send samples, counts and records, and has no code or source text in its catalog.
typedef struct pmu_error *pmu_relayed_source(const void *context, struct pmu_sink *sink);

// The sink gets what source(context, sink) would send it, and the same error is returned.
PMU_MUST_CHECK struct pmu_error *pmu_relay(pmu_relayed_source *source, const void *context,
                                           struct pmu_sink *sink);
