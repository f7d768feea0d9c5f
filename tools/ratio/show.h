// Writes a report in the job's format.
#pragma once

#include "libtrace/reports/metrics/report.h"
#include "tools/ratio/settings.h"

// Orders and cuts the report as the job asks.
void pmu_ratio_rank_rows(struct pmu_job *job, struct pmu_metric_report *report);

PMU_MUST_CHECK struct pmu_error *
pmu_ratio_show(struct pmu_job *job, struct pmu_metric_report *report, struct pmu_view_options view);

// Whether the job draws the changes of several benchmarks, which end in their geometric mean.
bool pmu_ratio_draws_suite(const struct pmu_job *job, const struct pmu_metric_options *options,
                           const struct pmu_readings *readings);
