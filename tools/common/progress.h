// A stage that shows a line of progress on standard error once reading has taken a second, and
// wipes it in the end.
#pragma once

#include "libtrace/model/sink.h"

struct pmu_sink *pmu_progress_create(const char *tool, struct pmu_sink *next);
