// The stage that turns a run's hardware trace into samples of new events. It goes before the
// symbolizer. The samples follow the run's own, since only at its end is the whole trace there.
#pragma once

#include "libtrace/model/notes.h"
#include "libtrace/symbols/symbolizer.h"

// Set once a run holds the samples of its trace.
#define PMU_FACT_TRACE_DECODED "trace_decoded"

enum pmu_trace_use {
    PMU_TRACE_KEPT, // only say so if it could never be decoded
    PMU_TRACE_DECODED,
    // Decoded for a filter, so not to be tried again later, when nothing would filter it.
    PMU_TRACE_FILTERED,
};

// `symbols` says where code is found. It and `notes` must outlive the stage.
struct pmu_sink *pmu_trace_stage_create(enum pmu_trace_use use,
                                        const struct pmu_symbolizer_options *symbols,
                                        struct pmu_notes *notes, struct pmu_sink *next);
