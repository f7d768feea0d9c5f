// Regression gates.
#include "libtrace/reports/metrics/report.h"

static void put_subject(struct pmu_buffer *out, const struct pmu_metric_report *report,
                        const struct pmu_report_line *line, size_t variant)
{
    pmu_putf(out, "%s of ", pmu_report_measure(report, line)->name);
    size_t start = out->count;
    pmu_put_report_keys(out, report, line);
    pmu_putf(out, "%s%s=", out->count > start ? " in " : "", pmu_report_by(report));
    pmu_put_report_variant(out, report, variant);
}

// The change that the evidence is sure of, in the gate's direction, or NaN if it is sure of none.
static double assured_change(const struct pmu_value *value, const struct pmu_value *baseline,
                             bool is_above)
{
    if (isnan(value->interval.lo) || isnan(baseline->interval.lo))
        return baseline->value == 0 && value->value != 0 ? value->value * INFINITY : value->change;
    if (!isnan(value->change_interval.lo))
        return is_above ? value->change_interval.lo : value->change_interval.hi;
    // The baseline may be 0, so the change has no upper end, but it has a lower one.
    bool has_bound = is_above && value->interval.lo > 0 && baseline->interval.hi >= 0;
    return has_bound ? value->interval.lo / baseline->interval.hi : NAN;
}

static void add_trip(const struct pmu_metric_report *report, const struct pmu_report_line *line,
                     size_t variant, const struct pmu_gate *gate, struct pmu_strings *trips)
{
    const struct pmu_value *value = pmu_report_value(report, line, variant);
    PMU_AUTO_BUFFER text = {0};
    put_subject(&text, report, line, variant);
    if (isnan(value->change))
        pmu_putf(&text, " is %g, from 0", value->value);
    else
        pmu_putf(&text, " changed by %+.1f%%", 100 * (value->change - 1));
    if (!isnan(value->change_interval.lo))
        pmu_putf(&text, " (%+.1f%% to %+.1f%%)", 100 * (value->change_interval.lo - 1),
                 100 * (value->change_interval.hi - 1));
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
                unjudged += isnan(value->fewest_samples) ? 1 : 0;
                continue;
            }
            judged++;
            // Against a baseline below zero, a change above 1 is a fall.
            bool is_growth = gate->is_above == (baseline->value >= 0);
            double change = assured_change(value, baseline, is_growth);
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
