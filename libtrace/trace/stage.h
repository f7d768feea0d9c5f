// The stage that turns a run's hardware trace into samples of new events. The samples follow the
// run's own, since only at its end is the whole trace there.
#pragma once

#include "libtrace/model/notes.h"
#include "libtrace/symbols/symbolizer.h"

enum pmu_trace_use {
    PMU_TRACE_KEPT, // only say so if it could never be decoded
    PMU_TRACE_DECODED,
    // Decoded for a filter, so not to be tried again later, when nothing would filter it.
    PMU_TRACE_FILTERED,
};

// It goes before the symbolizer. `symbols` says where code is found. It and `notes` must outlive
// the stage.
struct pmu_sink *pmu_trace_stage_create(enum pmu_trace_use use,
                                        const struct pmu_symbolizer_options *symbols,
                                        struct pmu_notes *notes, struct pmu_sink *next);
