// The results of Google Benchmark. Its CSV is brought into the shape of its JSON.
#pragma once

#include "formats/read/benchmark/results.h"

// `rows` is the list "benchmarks". Besides what Google Benchmark writes, a row may have the object
// "tags". `context` may be NULL.
PMU_MUST_CHECK struct pmu_error *pmu_send_gbench_rows(json_t *rows, json_t *context,
                                                      const char *source, struct pmu_sink *sink);
