// A partial result of pmu-lbr is a run with an aggregate of branch tallies, and a table for the
// other tools. This stage follows the reader and passes that aggregate on only to a sink that wants
// PMU_WANT_TALLIES or a copy. It is also the one place that reads such a result of format 1.0.
#pragma once

#include "libtrace/model/sink.h"

struct pmu_sink *pmu_tallies_stage_create(struct pmu_sink *next);
