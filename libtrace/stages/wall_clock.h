// The stage that makes the event wall-clock. Events never mix otherwise, but a thread is either
// running or waiting, so the nanoseconds of a clock and those of off-cpu add up to its lifetime.
#pragma once

#include "libtrace/base/list.h"
#include "libtrace/model/sink.h"

// The samples of both go on as samples of the new event. A run that lacks either is an error.
// So is either among the events that -e `asked` for, since it would seem to have no samples.
struct pmu_sink *pmu_wall_clock_create(const struct pmu_list *asked, struct pmu_sink *next);
