// The last sink of pmu-ratio: it turns counts, samples and tables into readings.
#pragma once

#include "libtrace/analysis/metrics/definitions.h"
#include "libtrace/analysis/metrics/readings.h"
#include "libtrace/model/sink.h"

struct pmu_collect_options {
    const struct pmu_definitions *definitions; // tell which tags and keys serve as constants
    struct pmu_list keys;
    bool has_keys;     // if not, they are those of the first input, if that is a table
    const char *by;    // the tag or key whose values are the variants, or NULL
    uint64_t interval; // nanoseconds; unless it is 0, `time` is a key even if it is not listed
    bool keeps_failed_runs;
};

// All three arguments must outlive the sink. `readings` is settled at the finish.
PMU_MUST_CHECK struct pmu_error *pmu_collector_create(const struct pmu_collect_options *options,
                                                      struct pmu_readings *readings,
                                                      struct pmu_notes *notes,
                                                      struct pmu_sink **sink);
