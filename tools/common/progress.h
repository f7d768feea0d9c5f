// A stage that shows a line of progress on standard error once reading has taken a second, and
// wipes it in the end.
#pragma once

#include "libtrace/model/sink.h"

#define PMU_WIPE_LINE "\r\033[K"

// If a pipe is read, the line is left to a pmu-rec that is making its rounds at the other end.
struct pmu_sink *pmu_progress_create(const char *tool, bool reads_pipe, struct pmu_sink *next);
