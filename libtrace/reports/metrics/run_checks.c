// Warns of runs that are not plain repeats: outliers, and drift that can pass for a change.
#include "libtrace/metrics/anomalies.h"
#include "libtrace/reports/metrics/report.h"

enum {
    MOST_NAMED = 3 // in one warning
};

// Of each kind of warning in a whole report, however many cells it has, if its noise is normal.
static const double false_alarm_risk = 0.002;
// What moves a value by a smaller share than these changes no conclusion. Outliers may move it
// further, because they widen its interval too.
static const double least_effect_of_drift = 0.02, least_effect_of_outliers = 0.04;

// The findings of one kind, which become one warning.
struct findings {
    struct pmu_buffer text;
    size_t count;
    PMU_SET(uint64_t) seen; // so that several metrics do not report one thing
};

struct checker {
    struct pmu_metric_report *report;
    double risk; // for each line
    struct findings outliers, drifts;
};

static void checker_deinit(struct checker *checker)
{
    pmu_buffer_deinit(&checker->outliers.text);
    pmu_set_deinit(&checker->outliers.seen);
    pmu_buffer_deinit(&checker->drifts.text);
    pmu_set_deinit(&checker->drifts.seen);
}

// Returns where to describe it, or NULL if it is known or is only counted.
static struct pmu_buffer *add_finding(struct findings *findings, uint64_t subject)
{
    if (pmu_set_intern(&findings->seen, &subject) < findings->count ||
        ++findings->count > MOST_NAMED)
        return NULL;
    pmu_put(&findings->text, findings->count > 1 ? "; " : "");
    return &findings->text;
}

static const char *text_of(struct findings *findings)
{
    if (findings->count > MOST_NAMED)
        pmu_putf(&findings->text, "; and %zu more", findings->count - MOST_NAMED);
    return pmu_buffer_text(&findings->text);
}

// NULL if the run has none.
static const char *tag_of_run(const struct pmu_readings *readings, uint32_t run, const char *key)
{
    const struct pmu_run_set *set = &readings->sets.at[readings->runs.at[run].set];
    return pmu_run_property(&set->members.at[0].group->tags, key);
}

// NULL unless it tells the run at `position` from all the others.
static const char *own_tag(const struct pmu_readings *readings, const pmu_u32_vec *runs,
                           size_t position, const char *key)
{
    const char *tag = tag_of_run(readings, runs->at[position], key);
    for (size_t i = 0; i < runs->count; i++)
        if (i != position && tag_of_run(readings, runs->at[i], key) == tag)
            return NULL;
    return tag;
}

// To be freed.
static char *name_of_run(const struct pmu_readings *readings, const pmu_u32_vec *runs,
                         size_t position)
{
    const char *file = own_tag(readings, runs, position, PMU_TAG_FILE);
    const char *number = own_tag(readings, runs, position, PMU_TAG_RUN);
    return file     ? pmu_format("file %s", file)
           : number ? pmu_format("run %s", number)
                    : pmu_format("repeat %zu", position + 1);
}

// ---- Outliers ----

// How far the values outside `usual` move the center, as a share of what it is without them.
static double effect_of_outliers(const struct pmu_value *value, struct pmu_bounds usual,
                                 enum pmu_center center)
{
    if (center == PMU_CENTER_MIN)
        return fabs(value->value / usual.lo - 1);
    double sum = 0, usual_sum = 0, usual_count = 0;
    pmu_each (one, &value->evidence->sorted) {
        bool is_usual = *one >= usual.lo && *one <= usual.hi;
        sum += *one;
        usual_sum += is_usual ? *one : 0;
        usual_count += is_usual;
    }
    return fabs(sum / (double)value->evidence->sorted.count / (usual_sum / usual_count) - 1);
}

static void add_outlier(struct checker *checker, const struct pmu_report_line *line,
                        uint32_t variant, size_t position)
{
    struct pmu_metric_report *report = checker->report;
    struct pmu_value *value = &report->values.at[line->values + variant];
    const pmu_u32_vec *runs = &pmu_readings_repeats(report->readings, line->row, variant)->runs;
    PMU_AUTO_FREE char *name = name_of_run(report->readings, runs, position);
    PMU_AUTO_FREE char *caveat =
        pmu_format("%s%s%s" PMU_IS_OUTLIER, value->caveat, *value->caveat ? "; " : "", name);
    value->caveat = pmu_strings_keep(&report->texts, pmu_span_of(caveat));

    struct pmu_buffer *text = add_finding(&checker->outliers, runs->at[position]);
    if (!text)
        return;
    pmu_put_report_subject(text, report, line, variant);
    pmu_putf(text, " is %.3g in %s, against a usual %.3g", value->evidence->of_run[position].value,
             name, value->evidence->sorted.at[value->evidence->sorted.count / 2]);
}

static void find_outliers(struct checker *checker, const struct pmu_report_line *line,
                          uint32_t variant)
{
    const struct pmu_metric_report *report = checker->report;
    const struct pmu_value *value = pmu_report_value(report, line, variant);
    // Where most runs have none of an event, those that have some are no outliers.
    if (value->evidence->sorted.count < 2 ||
        value->evidence->sorted.at[value->evidence->sorted.count / 2] == 0)
        return;
    // That of a Poisson count, which is skewed and so is given a wide berth.
    double sampling_noise =
        isnan(value->fewest_samples) ? 0 : 2 * sqrt(value->runs / fmax(value->fewest_samples, 1));
    struct pmu_bounds usual = pmu_bounds_of_usual_values(
        value->evidence->sorted, sampling_noise, checker->risk / (double)report->variant_count);
    if (!(effect_of_outliers(value, usual, report->options->center) > least_effect_of_outliers))
        return;
    size_t runs = pmu_readings_repeats(report->readings, line->row, variant)->runs.count;
    for (size_t i = 0; i < runs; i++)
        if (value->evidence->of_run[i].value < usual.lo ||
            value->evidence->of_run[i].value > usual.hi)
            add_outlier(checker, line, variant, i);
}

// ---- Drift ----

// Whether the numbers of a row's runs tell their order, and do not start again in each variant.
static bool are_numbered_throughout(const struct pmu_metric_report *report, uint32_t row)
{
    PMU_AUTO(pmu_map_deinit) struct pmu_map seen = {0};
    for (uint32_t variant = 0; variant < report->variant_count; variant++) {
        const struct pmu_repeats *repeats = pmu_readings_repeats(report->readings, row, variant);
        for (size_t i = 0; repeats && i < repeats->runs.count; i++) {
            const char *text = tag_of_run(report->readings, repeats->runs.at[i], PMU_TAG_RUN);
            uint32_t number = 0;
            if (!text || !pmu_parse_u32(pmu_span_of(text), &number) ||
                (*pmu_map_slot(&seen, number))++)
                return false;
        }
    }
    return true;
}

// When the runs of a variant took place.
struct period {
    double first, last, middle; // NaN if it has no runs to judge
};

// Adds the logarithms of a variant's runs to the trend.
static struct period add_to_trend(const struct pmu_metric_report *report,
                                  const struct pmu_report_line *line, uint32_t variant,
                                  bool are_numbered, struct pmu_trend *trend)
{
    const struct pmu_value *value = pmu_report_value(report, line, variant);
    struct period period = {NAN, NAN, NAN};
    if (value->evidence->sorted.count < 2 || value->evidence->sorted.at[0] <= 0)
        return period;
    const pmu_u32_vec *runs = &pmu_readings_repeats(report->readings, line->row, variant)->runs;
    PMU_AUTO_VEC(struct pmu_trend_point) points = {0};
    for (size_t i = 0; i < runs->count; i++) {
        uint32_t order = runs->at[i]; // as in the input
        if (are_numbered)
            pmu_parse_u32(pmu_span_of(tag_of_run(report->readings, order, PMU_TAG_RUN)), &order);
        if (isnan(value->evidence->of_run[i].value))
            continue;
        pmu_vec_push(&points,
                     (struct pmu_trend_point){order, log(value->evidence->of_run[i].value)});
        period.first = fmin(period.first, order);
        period.last = fmax(period.last, order);
    }
    period.middle = pmu_trend_add(trend, points.at, points.count).order;
    return period;
}

static void find_drift(struct checker *checker, const struct pmu_report_line *line)
{
    const struct pmu_metric_report *report = checker->report;
    bool are_numbered = are_numbered_throughout(report, line->row);
    struct pmu_trend trend = {0};
    struct period earliest = {NAN, NAN, NAN}, latest = earliest;
    for (uint32_t variant = 0; variant < report->variant_count; variant++) {
        struct period period = add_to_trend(report, line, variant, are_numbered, &trend);
        if (isnan(earliest.last) || period.last < earliest.last)
            earliest = period;
        if (isnan(latest.first) || period.first > latest.first)
            latest = period;
    }
    if (!(earliest.last < latest.first))
        return;
    double drift = pmu_trend_slope(&trend, checker->risk) * (latest.middle - earliest.middle);
    struct pmu_buffer *text =
        fabs(drift) > least_effect_of_drift ? add_finding(&checker->drifts, line->row) : NULL;
    if (!text)
        return;
    pmu_put(text, pmu_report_measure(report, line)->name);
    pmu_put(text, report->readings->rows.columns.count ? " of " : "");
    pmu_put_report_keys(text, report, line);
    if (expm1(drift) > 1) // so far out, the trend of a few runs gives no figure to trust
        pmu_put(text, " by over +100%");
    else
        pmu_putf(text, " by %+.1f%%", 100 * expm1(drift));
}

void pmu_report_check_runs(struct pmu_metric_report *report)
{
    size_t watched = 0;
    pmu_each (line, &report->lines)
        watched += pmu_report_measure(report, line)->is_watched;
    PMU_AUTO(checker_deinit) struct checker checker = {report, false_alarm_risk / (double)watched};
    enum pmu_center center = report->options->center;
    pmu_each (line, &report->lines) {
        if (!pmu_report_measure(report, line)->is_watched)
            continue;
        for (uint32_t i = 0; i < report->variant_count && center != PMU_CENTER_MEDIAN; i++)
            find_outliers(&checker, line, i);
        if (report->variant_count > 1)
            find_drift(&checker, line);
    }
    if (checker.outliers.count)
        pmu_notes_warn(&report->notes, "%s the %s, but not --center median: %s",
                       checker.outliers.count > 1 ? "outliers move" : "an outlier moves",
                       pmu_center_name(center), text_of(&checker.outliers));
    if (checker.drifts.count)
        pmu_notes_warn(&report->notes,
                       "the values drift with run order, and the variants were not interleaved "
                       "as pmu-rec --param does; from the first variant to the last, that alone "
                       "changes %s",
                       text_of(&checker.drifts));
}
