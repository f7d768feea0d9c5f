// Watches a filter's inputs as they come in. It notes what the destination will hold, and tells
// a live recording, which outlasts a signal, from an input that the signal may have cut.
#pragma once

#include "formats/read/importer.h"
#include "tools/common/destination.h"

// `pipe_count` is how many of the inputs are pipes. `destination` is NULL for a report.
void pmu_input_watch_init(size_t pipe_count, struct pmu_destination *destination);

// Like pmu_import(). Pipes must be read one at a time.
PMU_MUST_CHECK struct pmu_error *pmu_import_watched(const struct pmu_import *import,
                                                    const char *kind);

// Whether what has this mode is a pipe, a FIFO or a socket.
bool pmu_is_pipe(mode_t mode);
