// The stage that makes the event wall-clock. Events never mix otherwise, but a thread is either
// running or waiting, so the nanoseconds of a clock and those of off-cpu add up to its lifetime.
#pragma once

#include "libtrace/model/sink.h"

// The samples of both go on as samples of the new event. A run that lacks either is an error.
struct pmu_sink *pmu_wall_clock_create(struct pmu_sink *next);
