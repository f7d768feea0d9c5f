// A stage that holds each run back, in a temporary file, until it has ended. Only then is the tag
// `exit` known, and the stages after this one find it set when the run begins.
#pragma once

#include "libtrace/model/sink.h"

struct pmu_sink *pmu_hold_create(struct pmu_sink *next);
