// pmu-ratio's own options.
#pragma once

#include "formats/write/layout/metric_views.h"
#include "libtrace/reports/metrics/collect.h"
#include "tools/common/job.h"

struct pmu_ratio_settings {
    struct pmu_collect_options collect;
    struct pmu_metric_options report;
    struct pmu_view_options view;
    struct pmu_list formulas, metric_files;
    PMU_VEC(struct pmu_gate) gates; // which own their names
    double peak;                    // GFLOPS, or NaN
    bool lists_metrics, lists_models, prints_events;
};

// The target of each is the settings.
pmu_setter pmu_ratio_set_keys, pmu_ratio_set_center, pmu_ratio_set_confidence, pmu_ratio_set_digits,
    pmu_ratio_set_constant, pmu_ratio_set_fail_above, pmu_ratio_set_fail_below;

void pmu_ratio_settings_deinit(struct pmu_ratio_settings *settings);

// Checks that the options go together, loads the definitions that they name, and adds to the
// metrics those that options imply.
PMU_MUST_CHECK struct pmu_error *pmu_ratio_finish_settings(struct pmu_ratio_settings *settings,
                                                           struct pmu_definitions *definitions);
