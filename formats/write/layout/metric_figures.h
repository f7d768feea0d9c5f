// Numbers and names of a report, as people read them.
#pragma once

#include "libtrace/reports/metrics/report.h"

enum {
    PMU_FITTING_DIGITS = -1,
    PMU_MAX_DIGITS = 15,
};

// How many decimals to show: `digits`, unless that is PMU_FITTING_DIGITS. Then they are as many as
// give the interval two significant digits, or without an interval, as suit the metric.
// A negative number rounds to tens, hundreds and so on.
int pmu_decimals_of_value(const struct pmu_measure *measure, const struct pmu_value *value,
                          int digits);
int pmu_decimals_of_change(const struct pmu_value *value, int digits);

// With its thousands grouped. "n/a" for NaN, and "<0.01" for what would wrongly read 0.00.
void pmu_put_figure(struct pmu_buffer *out, double number, int decimals);

// "± 0.04", or "[0.9, 1.6]" if it is lopsided; nothing if there is no interval.
void pmu_put_interval(struct pmu_buffer *out, double value, struct pmu_bounds interval,
                      int decimals);

// Its label and unit, as "Elapsed time (s)".
void pmu_put_measure_label(struct pmu_buffer *out, const struct pmu_measure *measure,
                           bool has_unit);

// Adds the number of runs, and each caveat with the metrics that it is about.
void pmu_note_caveats(const struct pmu_metric_report *report, struct pmu_notes *notes);
