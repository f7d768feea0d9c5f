// Reads definitions of metrics, events and CPUs. Later ones override earlier ones.
#pragma once

#include "libtrace/metrics/definitions.h"

enum {
    PMU_MAX_METRIC_FILE_SIZE = 64 * 1024 * 1024
};

// Those that are compiled in.
PMU_MUST_CHECK struct pmu_error *pmu_load_builtin_metrics(struct pmu_definitions *definitions);

// A file in the syntax of pmu-metrics(5), a vendor's JSON, or a folder of those JSON files.
PMU_MUST_CHECK struct pmu_error *pmu_load_metric_file(struct pmu_definitions *definitions,
                                                      const char *path);

// One NAME=EXPR, as for -m. `metric` is the one that it defines.
PMU_MUST_CHECK struct pmu_error *pmu_load_formula(struct pmu_definitions *definitions,
                                                  const char *text,
                                                  const struct pmu_metric **metric);

// The two kinds of file. `origin` lasts as long as the definitions, or is NULL for built-in text.
PMU_MUST_CHECK struct pmu_error *pmu_load_metric_text(struct pmu_definitions *definitions,
                                                      const char *origin, struct pmu_span text);
// Adds to `loaded` how many of its entries were understood.
PMU_MUST_CHECK struct pmu_error *pmu_load_vendor_json(struct pmu_definitions *definitions,
                                                      const char *origin, struct pmu_span text,
                                                      size_t *loaded);
