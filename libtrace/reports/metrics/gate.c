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

static bool is_beyond(const struct pmu_gate *gate, double ratio, bool is_growth)
{
    return (is_growth ? ratio - 1 : 1 - ratio) * 100 - gate->percent > PMU_ROUNDING;
}

static void put_change(struct pmu_buffer *out, const struct pmu_metric_report *report,
                       const struct pmu_report_line *line, size_t variant)
{
    const struct pmu_value *value = pmu_report_value(report, line, variant);
    pmu_put_report_subject(out, report, line, variant);
    double baseline = pmu_report_value(report, line, report->baseline)->value;
    struct pmu_bounds bounds = value->over_baseline;
    if (baseline == 0)
        pmu_putf(out, " is %g, from 0", value->value);
    else
        pmu_putf(out, " changed by %+.1f%%", 100 * (value->value / baseline - 1));
    if (isfinite(bounds.lo) && isfinite(bounds.hi))
        pmu_putf(out, " (%+.1f%% to %+.1f%%)", 100 * (bounds.lo - 1), 100 * (bounds.hi - 1));
}

// A variant that crashes has regressed, however fast its other runs are. Against a baseline without
// a good run, nothing has passed.
static void trip_on_failures(const struct pmu_metric_report *report, struct pmu_strings *trips)
{
    pmu_each (repeats, &report->readings->repeats) {
        if (!repeats->failed_in ||
            (repeats->key.variant == report->baseline && repeats->runs.count))
            continue;
        PMU_AUTO_BUFFER text = {0};
        pmu_putf(&text, "%s of %s=", repeats->runs.count ? "some runs" : "every run",
                 pmu_report_by(report));
        pmu_put_report_variant(&text, report, repeats->key.variant);
        pmu_putf(&text, " failed%s", repeats->failed_in);
        pmu_strings_intern(trips, pmu_buffer_span(&text));
    }
}

// A variant that lacks a benchmark of the baseline may have crashed before it. A function, a kind
// of core or a slice of time may be missing for no fault.
static bool lacks_result(const struct pmu_metric_report *report, const struct pmu_report_line *line,
                         size_t variant)
{
    const struct pmu_value *value = pmu_report_value(report, line, variant);
    return isnan(value->value) && !isnan(pmu_report_value(report, line, report->baseline)->value) &&
           report->readings->has_only_tags && !report->shows_cores && isnan(value->fewest_samples);
}

struct verdicts {
    size_t judged, unjudged;
    size_t doubtful; // changes beyond the gate, with an interval that is not
    struct pmu_buffer first_doubt;
    struct pmu_strings trips;
};

static void verdicts_deinit(struct verdicts *verdicts)
{
    pmu_buffer_deinit(&verdicts->first_doubt);
    pmu_strings_deinit(&verdicts->trips);
}

static void judge(const struct pmu_metric_report *report, const struct pmu_report_line *line,
                  size_t variant, const struct pmu_gate *gate, struct verdicts *verdicts)
{
    const struct pmu_value *value = pmu_report_value(report, line, variant);
    const struct pmu_value *baseline = pmu_report_value(report, line, report->baseline);
    PMU_AUTO_BUFFER text = {0};
    if (isnan(value->value) || isnan(baseline->value)) {
        if (line->row == PMU_GEOMEAN_ROW || pmu_value_has_failed(value))
            return;
        if (lacks_result(report, line, variant)) {
            pmu_put_report_subject(&text, report, line, variant);
            pmu_put(&text, " is missing, though the baseline has it");
            pmu_strings_intern(&verdicts->trips, pmu_buffer_span(&text));
        } else {
            verdicts->unjudged += value->choice && isnan(value->fewest_samples);
        }
        return;
    }
    verdicts->judged++;
    // Against a baseline below zero, a change above 1 is a fall.
    bool is_growth = gate->is_above == (baseline->value >= 0);
    if (is_beyond(gate, assured_ratio(value, baseline, is_growth), is_growth)) {
        put_change(&text, report, line, variant);
        pmu_putf(&text, ", more than %g%% %s the baseline", gate->percent,
                 gate->is_above ? "above" : "below");
        pmu_strings_intern(&verdicts->trips, pmu_buffer_span(&text));
    } else if (is_beyond(gate, value->value / baseline->value, is_growth) &&
               !verdicts->doubtful++) {
        put_change(&verdicts->first_doubt, report, line, variant);
    }
}

// Whether the line is of one core type, and another has all types, in every variant. The lines of a
// row are together, and that one comes first.
static bool has_total(const struct pmu_metric_report *report, const struct pmu_report_line *line)
{
    for (const struct pmu_report_line *total = line;
         line->core && total > report->lines.at && total[-1].row == line->row;) {
        total--;
        bool is_whole = !total->core && total->measure == line->measure;
        for (size_t variant = 0; is_whole && variant < report->variant_count; variant++)
            is_whole = !isnan(pmu_report_value(report, total, variant)->value);
        if (is_whole)
            return true;
    }
    return false;
}

static struct pmu_error *nothing_to_judge(const struct pmu_metric_report *report,
                                          const struct pmu_gate *gate)
{
    PMU_AUTO_BUFFER keys = {0};
    pmu_each (column, &report->readings->rows.columns)
        pmu_putf(&keys, "%s'%s'", keys.count ? ", " : " with the same ", column->name);
    return pmu_fail("the gate on %s has nothing to judge: it needs a value in the baseline and in "
                    "another variant%s%s",
                    gate->name, pmu_buffer_text(&keys),
                    keys.count ? "; --repeats names the keys that do not matter" : "");
}

struct pmu_error *pmu_report_check_gate(struct pmu_metric_report *report,
                                        const struct pmu_gate *gate, struct pmu_strings *trips)
{
    size_t measure = 0;
    if (!pmu_report_find_measure(report, gate->name, &measure))
        return pmu_misuse("the gate's metric '%s' is not in the report; add it with -M",
                          gate->name);
    // Unless a measure has just that name, ipc stands for both ipc:u and ipc:k.
    bool is_exact = pmu_names_equal(report->measures.at[measure].name, gate->name);
    PMU_AUTO(verdicts_deinit) struct verdicts verdicts = {0};
    pmu_each (line, &report->lines) {
        bool is_gated = is_exact
                            ? line->measure == measure
                            : pmu_measure_answers_to(pmu_report_measure(report, line), gate->name);
        is_gated = is_gated && !has_total(report, line);
        for (size_t variant = 0; is_gated && variant < report->variant_count; variant++)
            if (variant != report->baseline)
                judge(report, line, variant, gate, &verdicts);
    }
    for (size_t id = 1; verdicts.judged && id < verdicts.trips.count; id++)
        pmu_strings_intern(trips, verdicts.trips.at[id]);
    trip_on_failures(report, trips);
    if (!verdicts.judged && !trips->count)
        return nothing_to_judge(report, gate);
    if (verdicts.unjudged)
        pmu_notes_warn(&report->notes, "the gate on %s passes over %zu missing value%s", gate->name,
                       verdicts.unjudged, verdicts.unjudged == 1 ? "" : "s");
    if (verdicts.doubtful && !trips->count)
        pmu_notes_warn(&report->notes,
                       "the gate passes %zu change%s only because the runs vary so much: %s",
                       verdicts.doubtful, verdicts.doubtful == 1 ? "" : "s",
                       pmu_buffer_text(&verdicts.first_doubt));
    return NULL;
}
