// Compares the variants of each line with its baseline.
#include "libtrace/reports/metrics/report.h"

static struct pmu_bounds bounds_of_medians(const struct pmu_value *top,
                                           const struct pmu_value *bottom, double confidence)
{
    if (top->evidence->sorted.at[0] < 0 || bottom->evidence->sorted.at[0] < 0)
        return pmu_quotient_of_bounds(top->evidence->estimate, bottom->evidence->estimate);
    struct pmu_bounds bounds =
        pmu_bounds_of_scale(top->evidence->sorted, bottom->evidence->sorted, confidence);
    // The test takes both sets of runs to have one shape. If they do not, it can miss this ratio.
    double ratio = top->value / bottom->value;
    return isnan(bounds.lo) ? bounds
                            : (struct pmu_bounds){fmin(bounds.lo, ratio), fmax(bounds.hi, ratio)};
}

static struct pmu_bounds bounds_of_ratio(const struct pmu_metric_options *options,
                                         const struct pmu_value *top,
                                         const struct pmu_value *bottom)
{
    if (options->center == PMU_CENTER_MEDIAN && top->evidence->sorted.count &&
        bottom->evidence->sorted.count)
        return bounds_of_medians(top, bottom, options->confidence);
    return pmu_bounds_of_ratio(top->evidence->estimate, bottom->evidence->estimate,
                               options->confidence);
}

static void compare(const struct pmu_metric_options *options, struct pmu_value *value,
                    const struct pmu_value *baseline)
{
    const struct pmu_value *top = options->shows_speedup ? baseline : value;
    const struct pmu_value *bottom = options->shows_speedup ? value : baseline;
    value->change = bottom->value != 0 ? top->value / bottom->value : NAN;
    if (value == baseline)
        return;
    value->over_baseline = bounds_of_ratio(options, value, baseline);
    struct pmu_bounds shown =
        options->shows_speedup ? bounds_of_ratio(options, top, bottom) : value->over_baseline;
    if (!isnan(value->change) && isfinite(shown.lo) && isfinite(shown.hi))
        value->change_interval = shown;
}

void pmu_report_compare(struct pmu_metric_report *report)
{
    pmu_each (line, &report->lines) {
        struct pmu_value *values = &report->values.at[line->values];
        for (size_t variant = 0; variant < report->variant_count; variant++)
            compare(report->options, &values[variant], &values[report->baseline]);
    }
    pmu_notes_set(&report->notes, "baseline", "%s", report->options->baseline);
    if (report->options->shows_speedup)
        pmu_notes_set(&report->notes, "change", "the baseline over the variant");
}

bool pmu_change_is_beyond_noise(const struct pmu_value *value)
{
    return pmu_bounds_leave_out_one(value->over_baseline);
}

void pmu_put_change_label(struct pmu_buffer *out, const struct pmu_metric_report *report,
                          size_t variant)
{
    bool is_speedup = report->options->shows_speedup;
    pmu_put_report_variant(out, report, is_speedup ? report->baseline : variant);
    pmu_put(out, " / ");
    pmu_put_report_variant(out, report, is_speedup ? variant : report->baseline);
}
