// Runs of random contents that use every dictionary, field and kind of data.
#pragma once

#include "libtrace/model/sink.h"

// Sends one run, in `pieces` rounds of up to `most_rows` rows of each kind. The same seed gives the
// same run.
PMU_MUST_CHECK struct pmu_error *send_random_run(uint64_t seed, size_t pieces, size_t most_rows,
                                                 struct pmu_sink *sink);
