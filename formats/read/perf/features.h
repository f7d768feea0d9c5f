// The features that describe the machine and the recording, as facts and tags of the run.
#pragma once

#include "libtrace/model/run.h"

// perf's name for a feature, or NULL if we do not know it.
const char *pmu_perf_feature_name(uint64_t feature);

// Features must come in ascending order. One that is malformed gives a warning and no fact.
void pmu_perf_describe(struct pmu_run *run, uint64_t feature, struct pmu_span body, bool swapped);
