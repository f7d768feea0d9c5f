// Reads runs in the record format that pmu-format(5) specifies.
#pragma once

#include "libtrace/base/input.h"
#include "libtrace/model/sink.h"

// Sends every run to the sink, but not the finish. With `salvage`, a damaged run ends where the
// damage is, marked, and reading goes on with the next run.
PMU_MUST_CHECK struct pmu_error *pmu_read_records(struct pmu_input *input, bool salvage,
                                                  struct pmu_sink *sink);

// The same, but in a file another thread decodes each chunk of samples while the sink takes the one
// before it.
PMU_MUST_CHECK struct pmu_error *pmu_read_records_ahead(struct pmu_input *input, bool salvage,
                                                        struct pmu_sink *sink);

// Looks ahead in a file, which cannot be read afterwards.
bool pmu_first_run_has_samples(struct pmu_input *input);
