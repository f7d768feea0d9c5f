// Regression gates.
#include "libtrace/reports/metrics/report.h"

// The ratio to the baseline that the evidence is sure of, in the gate's direction.
static double assured_ratio(const struct pmu_value *value, const struct pmu_value *baseline,
                            bool is_growth)
{
    if (isnan(value->over_baseline.lo))
        return value->value / baseline->value;
    return is_growth ? value->over_baseline.lo : value->over_baseline.hi;
}

static void add_trip(const struct pmu_metric_report *report, const struct pmu_report_line *line,
                     size_t variant, const struct pmu_gate *gate, struct pmu_strings *trips)
{
    const struct pmu_value *value = pmu_report_value(report, line, variant);
    PMU_AUTO_BUFFER text = {0};
    pmu_put_report_subject(&text, report, line, variant);
    double baseline = pmu_report_value(report, line, report->baseline)->value;
    struct pmu_bounds bounds = value->over_baseline;
    if (baseline == 0)
        pmu_putf(&text, " is %g, from 0", value->value);
    else
        pmu_putf(&text, " changed by %+.1f%%", 100 * (value->value / baseline - 1));
    if (isfinite(bounds.lo) && isfinite(bounds.hi))
        pmu_putf(&text, " (%+.1f%% to %+.1f%%)", 100 * (bounds.lo - 1), 100 * (bounds.hi - 1));
    pmu_putf(&text, ", more than %g%% %s the baseline", gate->percent,
             gate->is_above ? "above" : "below");
    pmu_strings_intern(trips, pmu_buffer_span(&text));
}

// A variant that crashes has regressed, however fast its other runs are. Against a baseline without
// a good run, nothing has passed.
static void trip_on_failures(const struct pmu_metric_report *report, struct pmu_strings *trips)
{
    const struct pmu_tuples *tuples = &report->readings->aggregate.tuples;
    pmu_each (repeats, &report->readings->repeats) {
        if (!repeats->has_failed_runs ||
            (repeats->key.variant == report->baseline && repeats->runs.count))
            continue;
        PMU_AUTO_BUFFER text = {0};
        pmu_putf(&text, "%s of %s=", repeats->runs.count ? "some runs" : "every run",
                 pmu_report_by(report));
        pmu_put_report_variant(&text, report, repeats->key.variant);
        pmu_put(&text, " failed");
        for (size_t key = 0, end = text.count; key < tuples->keys.count; key++) {
            const char *tag = pmu_tuple_text(tuples, repeats->key.tags, key);
            if (*tag)
                pmu_putf(&text, "%s%s", text.count == end ? " in " : ", ", tag);
        }
        pmu_strings_intern(trips, pmu_buffer_span(&text));
    }
}

struct pmu_error *pmu_report_check_gate(struct pmu_metric_report *report,
                                        const struct pmu_gate *gate, struct pmu_strings *trips)
{
    size_t measure = 0, judged = 0, unjudged = 0;
    if (!pmu_report_find_measure(report, gate->name, &measure))
        return pmu_misuse("the gate's metric '%s' is not in the report; add it with -M",
                          gate->name);
    // Unless a measure has just that name, ipc stands for both ipc:u and ipc:k.
    bool is_exact = pmu_names_equal(report->measures.at[measure].name, gate->name);
    pmu_each (line, &report->lines) {
        const struct pmu_value *baseline = pmu_report_value(report, line, report->baseline);
        bool is_gated = is_exact
                            ? line->measure == measure
                            : pmu_measure_answers_to(pmu_report_measure(report, line), gate->name);
        for (size_t variant = 0; is_gated && variant < report->variant_count; variant++) {
            const struct pmu_value *value = pmu_report_value(report, line, variant);
            if (variant == report->baseline || !value->choice)
                continue;
            if (isnan(value->value) || isnan(baseline->value)) {
                unjudged += isnan(value->fewest_samples) && line->row != PMU_GEOMEAN_ROW;
                continue;
            }
            judged++;
            // Against a baseline below zero, a change above 1 is a fall.
            bool is_growth = gate->is_above == (baseline->value >= 0);
            double change = assured_ratio(value, baseline, is_growth);
            double excess = (is_growth ? change - 1 : 1 - change) * 100 - gate->percent;
            if (excess > PMU_ROUNDING)
                add_trip(report, line, variant, gate, trips);
        }
    }
    trip_on_failures(report, trips);
    if (!judged && !trips->count)
        return pmu_fail("the gate on %s has nothing to judge: it needs a value in the baseline and "
                        "in another variant",
                        gate->name);
    if (unjudged)
        pmu_notes_warn(&report->notes, "the gate on %s passes over %zu missing value%s", gate->name,
                       unjudged, unjudged == 1 ? "" : "s");
    return NULL;
}
