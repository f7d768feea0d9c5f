// The chart of each kind of report. Each function fills an empty chart.
#pragma once

#include "formats/write/chart/chart.h"
#include "libtrace/reports/metrics/report.h"

// A plot for each metric: lines over time or a numeric key, or else bars, which are stacked for the
// roots of the top-down tree. `digits` are the decimals of figures, or negative to choose.
PMU_MUST_CHECK struct pmu_error *
pmu_chart_metrics(struct pmu_chart *chart, const struct pmu_metric_report *report, int digits);

// A histogram for each range of a table of --hist, in its order, with a series for each variant.
PMU_MUST_CHECK struct pmu_error *pmu_chart_latencies(struct pmu_chart *chart,
                                                     const struct pmu_table *histograms);

// A timeline for each event of a profile that has the key `time`. The `top` costliest values of the
// other keys have a series each, and the rest share one; 0 asks for the usual number.
PMU_MUST_CHECK struct pmu_error *pmu_chart_timeline(struct pmu_chart *chart,
                                                    struct pmu_aggregate *profile, uint64_t top,
                                                    struct pmu_notes *notes);
