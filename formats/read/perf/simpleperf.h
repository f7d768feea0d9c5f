// What Android's simpleperf adds to perf.data: facts, event names, and the symbols that samples
// hit.
#pragma once

#include "formats/read/perf/events.h"

// A stage that names each location from the symbol tables that it has been given, if any.
struct pmu_sink *pmu_simpleperf_names_create(struct pmu_sink *next);

// These read a feature, and overrun the cursor if it is malformed. The later kind of the list of
// files is made of protocol buffers, and `sink` is that stage.
void pmu_simpleperf_read_files(struct pmu_sink *sink, bool is_protobuf, struct pmu_cursor *body);
void pmu_simpleperf_read_meta(struct pmu_run *run, struct pmu_perf_events *events,
                              struct pmu_cursor *body);
