// Numbers and names of a report, as people read them.
#pragma once

#include "formats/write/table/numbers.h"
#include "libtrace/reports/metrics/report.h"

#define PMU_NOISE_MARK "~"
#define PMU_NOISE_LEGEND PMU_NOISE_MARK " within noise"

enum {
    PMU_FITTING_DIGITS = -1
};

// How many decimals to show: `digits`, unless that is PMU_FITTING_DIGITS. Then they are as many as
// give the interval two significant digits, or without an interval, as suit the metric.
// A negative number rounds to tens, hundreds and so on.
int pmu_decimals_of_value(const struct pmu_measure *measure, const struct pmu_value *value,
                          int digits);

// Whether "±" is fair to an interval. True if there is none.
bool pmu_is_about_symmetric(double value, struct pmu_bounds interval);

// " ± 0.04" if `is_symmetric`, or else " [0.9, 1.6]"; nothing if there is no interval.
void pmu_put_interval(struct pmu_buffer *out, double value, struct pmu_bounds interval,
                      int decimals, bool is_symmetric);

// Its label and unit, as "Elapsed time (s)".
void pmu_put_measure_label(struct pmu_buffer *out, const struct pmu_measure *measure,
                           bool has_unit);

// Appends the runs behind each value, as "10" or "8 to 10". False, with nothing put, for one run.
bool pmu_put_runs(struct pmu_buffer *out, const struct pmu_metric_report *report);

// Adds the number of runs, and each caveat with the metrics that it is about. Where the reader
// sees the warnings too, a caveat that one of them repeats is left out.
void pmu_note_caveats(const struct pmu_metric_report *report, bool shows_warnings,
                      struct pmu_notes *notes);

// What makes the figures of one report alike.
struct pmu_figure_style {
    const struct pmu_metric_report *report;
    int digits;
    PMU_VEC(struct pmu_measure_style {
        struct pmu_scale scale;
        int decimals; // that suit most of its intervals
    })
    measures;
    int change_decimals;
    bool has_intervals, is_symmetric; // of values; those of changes are never "±"
};

struct pmu_figure_style pmu_figure_style_of(const struct pmu_metric_report *report, int digits);
void pmu_figure_style_deinit(struct pmu_figure_style *style);

// "253 ± 58", in the unit of the measure's scale.
void pmu_put_metric_value(struct pmu_buffer *out, const struct pmu_figure_style *style,
                          size_t measure, const struct pmu_value *value);

// "1.01 [0.73, 1.48] ~"
void pmu_put_change(struct pmu_buffer *out, const struct pmu_figure_style *style,
                    const struct pmu_value *value);

// What the figures are, for the end of a title: ", mean of 10 runs ± 95% interval".
void pmu_put_method(struct pmu_buffer *out, const struct pmu_figure_style *style, bool of_changes);

// Whether that, or the heading of a change, says what the note does.
bool pmu_is_note_of_method(const struct pmu_note *note);
