#include "formats/write/layout/metric_figures.h"

enum {
    FEWEST_CHANGE_DECIMALS = 2,
    MOST_CHANGE_DECIMALS = 3, // unless one needs more
    INTERVAL_DIGITS = 2,      // significant ones
    MOST_FITTING_DIGITS = 6,  // significant ones of a value, however narrow its interval
    MOST_NAMED_OUTLIERS = 3,
};

// "±" takes the longer side of an interval, which is fair if the other lacks only this much of it.
static const double most_lopsided = 0.25;
// The figures that a time may have in the unit of another.
static const double least_time = 0.01, most_time = 1e5;

static int decimals_for(double number, int significant_digits)
{
    return PMU_MAX(pmu_place_of_digit(number, significant_digits), 0);
}

static bool has_width(struct pmu_bounds interval)
{
    return interval.hi > interval.lo;
}

// A value keeps a digit or two, however wide its interval.
static int decimals_for_interval(double value, struct pmu_bounds interval)
{
    double below = value - interval.lo, above = interval.hi - value;
    int decimals = pmu_place_of_digit(
        fmin(below, above) > 0 ? fmin(below, above) : fmax(below, above), INTERVAL_DIGITS);
    if (value == 0)
        return decimals;
    decimals = PMU_MAX(decimals, PMU_MIN(pmu_place_of_digit(value, INTERVAL_DIGITS), 0));
    return PMU_MIN(decimals, decimals_for(value, MOST_FITTING_DIGITS));
}

int pmu_decimals_of_value(const struct pmu_measure *measure, const struct pmu_value *value,
                          int digits)
{
    const struct pmu_metric *metric = measure->request.metric;
    double number = value->value;
    bool is_count = number == floor(number) && (!metric || fabs(number) >= 1000);
    if (digits != PMU_FITTING_DIGITS)
        return is_count ? 0 : digits;
    if (has_width(value->interval))
        return decimals_for_interval(number, value->interval);
    int usual = metric ? metric->decimals : -1;
    if (usual < 0 && measure->unit && strcmp(measure->unit, "%") == 0)
        return 1;
    if (usual < 0)
        return pmu_usual_decimals(number);
    return PMU_MAX(usual, decimals_for(number, INTERVAL_DIGITS));
}

static int decimals_of_change(const struct pmu_value *value, int digits)
{
    if (digits != PMU_FITTING_DIGITS)
        return digits;
    if (has_width(value->change_interval))
        return decimals_for_interval(value->change, value->change_interval);
    return PMU_MAX(FEWEST_CHANGE_DECIMALS, decimals_for(value->change, INTERVAL_DIGITS));
}

bool pmu_is_about_symmetric(double value, struct pmu_bounds interval)
{
    double below = value - interval.lo, above = interval.hi - value;
    return !(fabs(above - below) > most_lopsided * fmax(above, below));
}

void pmu_put_interval(struct pmu_buffer *out, double value, struct pmu_bounds interval,
                      int decimals, bool is_symmetric)
{
    if (isnan(interval.lo))
        return;
    if (is_symmetric) {
        pmu_put(out, " ± ");
        pmu_put_figure(out, fmax(interval.hi - value, value - interval.lo), decimals);
        return;
    }
    pmu_put(out, " [");
    pmu_put_figure(out, interval.lo, decimals);
    pmu_put(out, ", ");
    pmu_put_figure(out, interval.hi, decimals);
    pmu_put(out, "]");
}

void pmu_put_measure_label(struct pmu_buffer *out, const struct pmu_measure *measure, bool has_unit)
{
    const struct pmu_metric *metric = measure->request.metric;
    // The name may end in modes that the label lacks.
    if (metric && metric->label)
        pmu_putf(out, "%s%s", metric->label, measure->name + strlen(measure->request.shown));
    else
        pmu_put(out, measure->name);
    if (has_unit && measure->unit)
        pmu_putf(out, " (%s)", measure->unit);
}

bool pmu_put_runs(struct pmu_buffer *out, const struct pmu_metric_report *report)
{
    double fewest = INFINITY, most = 0;
    pmu_each (line, &report->lines) {
        for (size_t i = 0; line->row != PMU_GEOMEAN_ROW && i < report->variant_count; i++) {
            double runs = pmu_report_value(report, line, i)->runs;
            fewest = runs > 0 ? fmin(fewest, runs) : fewest;
            most = fmax(most, runs);
        }
    }
    if (most > 1 && fewest < most)
        pmu_putf(out, "%.0f to ", fewest);
    if (most > 1)
        pmu_putf(out, "%.0f", most);
    return most > 1;
}

static void note_caveat(const struct pmu_metric_report *report, const char *caveat,
                        const bool *is_about, struct pmu_notes *notes)
{
    PMU_AUTO_BUFFER key = {0};
    bool is_about_all = true;
    for (size_t i = 0; i < report->measures.count; i++) {
        const struct pmu_measure *measure = &report->measures.at[i];
        if (is_about[i]) {
            pmu_put(&key, key.count ? ", " : "note(");
            pmu_put_measure_label(&key, measure, false);
        }
        is_about_all &= is_about[i] || !measure->has_value || measure->is_left_out;
    }
    pmu_put(&key, ")");
    const char *subjects = pmu_buffer_text(&key);
    pmu_notes_merge_text(notes, is_about_all && strchr(subjects, ',') ? "note" : subjects, caveat);
}

// The warning about multiplexing does not say which metrics it concerns.
static bool is_warned_of(const struct pmu_metric_report *report, const char *caveat)
{
    pmu_each (note, &report->notes)
        if (note->kind == PMU_NOTE_WARNING && strstr(note->text, caveat))
            return strcmp(caveat, PMU_MULTIPLEXED) != 0;
    return false;
}

void pmu_note_caveats(const struct pmu_metric_report *report, bool shows_warnings,
                      struct pmu_notes *notes)
{
    PMU_AUTO_BUFFER runs = {0};
    if (pmu_put_runs(&runs, report))
        pmu_notes_set(notes, "n", "%s", pmu_buffer_text(&runs));
    PMU_AUTO(pmu_strings_deinit) struct pmu_strings caveats = {0};
    PMU_AUTO_VEC(bool) is_about = {0}; // by caveat and measure
    size_t width = report->measures.count, outliers = 0;
    pmu_vec_reserve(&is_about, width);
    pmu_each (line, &report->lines) {
        for (size_t i = 0; i < report->variant_count; i++) {
            if (!pmu_measure_is_shown(pmu_report_measure(report, line)))
                continue;
            pmu_each_part (caveat, pmu_span_of(pmu_report_value(report, line, i)->caveat), ';') {
                caveat = pmu_span_trim(caveat);
                // The shares differ from value to value, and a warning gives the least.
                if (pmu_span_starts(caveat, PMU_MULTIPLEXED))
                    caveat = pmu_span_of(PMU_MULTIPLEXED);
                if (pmu_span_ends(caveat, PMU_IS_OUTLIER) &&
                    pmu_strings_find(&caveats, caveat) == PMU_NOT_FOUND &&
                    ++outliers > MOST_NAMED_OUTLIERS)
                    caveat = pmu_span_of("further runs are outliers");
                size_t id = pmu_strings_intern(&caveats, caveat);
                pmu_vec_extend_to(&is_about, (id + 1) * width);
                is_about.at[id * width + line->measure] = true;
            }
        }
    }
    for (uint32_t id = 1; id < caveats.count; id++)
        if (!shows_warnings || !is_warned_of(report, caveats.at[id].at))
            note_caveat(report, caveats.at[id].at, is_about.at + id * width, notes);
}

// ---- The figures of a whole report ----

static struct pmu_value scaled(const struct pmu_value *value, struct pmu_scale scale)
{
    struct pmu_value result = *value;
    result.value *= scale.factor;
    result.interval.lo *= scale.factor;
    result.interval.hi *= scale.factor;
    return result;
}

// What is known of a measure's values while its style is worked out.
struct extent {
    double least, greatest; // magnitudes
    double decimals, interval_count;
};

// Times are read against each other, so they take the unit of the first where it suits them too.
static void share_unit_of_time(struct pmu_figure_style *style, const struct extent *extents)
{
    struct pmu_scale of_seconds = {0};
    for (size_t i = 0; i < style->measures.count; i++) {
        double seconds = pmu_seconds_in(style->report->measures.at[i].unit);
        struct pmu_scale *scale = &style->measures.at[i].scale;
        if (!(seconds > 0))
            continue;
        if (!of_seconds.unit && extents[i].greatest > 0)
            of_seconds = (struct pmu_scale){scale->factor / seconds, scale->unit};
        double greatest = extents[i].greatest * seconds * of_seconds.factor;
        if (of_seconds.unit && (greatest == 0 || (greatest >= least_time && greatest < most_time)))
            *scale = (struct pmu_scale){seconds * of_seconds.factor, of_seconds.unit};
    }
}

static void choose_scales(struct pmu_figure_style *style, struct extent *extents)
{
    const struct pmu_metric_report *report = style->report;
    pmu_each (line, &report->lines) {
        struct extent *extent = &extents[line->measure];
        for (size_t i = 0; i < report->variant_count; i++) {
            double magnitude = fabs(pmu_report_value(report, line, i)->value);
            if (magnitude > 0 && (extent->least == 0 || magnitude < extent->least))
                extent->least = magnitude;
            extent->greatest = fmax(extent->greatest, magnitude);
        }
    }
    for (size_t i = 0; i < report->measures.count; i++)
        pmu_vec_push(&style->measures,
                     (struct pmu_measure_style){pmu_scale_for(
                         report->measures.at[i].unit, extents[i].least, extents[i].greatest)});
    share_unit_of_time(style, extents);
}

struct pmu_figure_style pmu_figure_style_of(const struct pmu_metric_report *report, int digits)
{
    struct pmu_figure_style style = {report, digits, .change_decimals = FEWEST_CHANGE_DECIMALS,
                                     .is_symmetric = true};
    PMU_AUTO_FREE struct extent *extents = pmu_alloc(report->measures.count, sizeof(*extents));
    choose_scales(&style, extents);
    pmu_each (line, &report->lines) {
        struct pmu_measure_style *own = &style.measures.at[line->measure];
        struct extent *extent = &extents[line->measure];
        for (size_t i = 0; i < report->variant_count; i++) {
            struct pmu_value value = scaled(pmu_report_value(report, line, i), own->scale);
            style.has_intervals |= !isnan(value.interval.lo);
            style.is_symmetric &= pmu_is_about_symmetric(value.value, value.interval);
            if (has_width(value.interval)) {
                extent->decimals += decimals_for_interval(value.value, value.interval);
                own->decimals = (int)fmax(0, round(extent->decimals / ++extent->interval_count));
            }
            if (has_width(value.change_interval))
                style.change_decimals =
                    PMU_MAX(style.change_decimals, decimals_of_change(&value, digits) - 1);
        }
    }
    style.change_decimals = PMU_MIN(style.change_decimals, MOST_CHANGE_DECIMALS);
    return style;
}

void pmu_figure_style_deinit(struct pmu_figure_style *style)
{
    pmu_vec_deinit(&style->measures);
}

// A figure takes the decimals of its neighbours if its interval then has one to three digits, and
// it keeps two itself.
static int shared_decimals(const struct pmu_figure_style *style, double value,
                           struct pmu_bounds interval, int own, int usual)
{
    if (style->digits != PMU_FITTING_DIGITS || !has_width(interval))
        return own;
    int fewest = PMU_MAX(own - 1, PMU_MIN(own, pmu_place_of_digit(value, INTERVAL_DIGITS)));
    return PMU_MAX(fewest, PMU_MIN(usual, own + 1));
}

void pmu_put_metric_value(struct pmu_buffer *out, const struct pmu_figure_style *style,
                          size_t measure, const struct pmu_value *value)
{
    const struct pmu_measure_style *own = &style->measures.at[measure];
    struct pmu_value shown = scaled(value, own->scale);
    int decimals = shared_decimals(
        style, shown.value, shown.interval,
        pmu_decimals_of_value(&style->report->measures.at[measure], &shown, style->digits),
        own->decimals);
    pmu_put_figure(out, shown.value, decimals);
    pmu_put_interval(out, shown.value, shown.interval, decimals, style->is_symmetric);
}

void pmu_put_change(struct pmu_buffer *out, const struct pmu_figure_style *style,
                    const struct pmu_value *value)
{
    int decimals =
        shared_decimals(style, value->change, value->change_interval,
                        decimals_of_change(value, style->digits), style->change_decimals);
    pmu_put_figure(out, value->change, decimals);
    pmu_put_interval(out, value->change, value->change_interval, decimals, false);
    if (pmu_change_is_unbounded(value))
        pmu_put(out, " [unbounded]");
    if (!isnan(value->change) && !isnan(value->over_baseline.lo) &&
        !pmu_change_is_beyond_noise(value))
        pmu_put(out, " " PMU_NOISE_MARK);
}

void pmu_put_method(struct pmu_buffer *out, const struct pmu_figure_style *style, bool of_changes)
{
    const struct pmu_metric_options *options = style->report->options;
    PMU_AUTO_BUFFER runs = {0};
    if (pmu_put_runs(&runs, style->report))
        pmu_putf(out, ", %s of %s runs", pmu_center_name(options->center), pmu_buffer_text(&runs));
    if (style->has_intervals)
        pmu_putf(out, style->is_symmetric && !of_changes ? " ± %g%% interval" : " [%g%% interval]",
                 100 * options->confidence);
}

bool pmu_is_note_of_method(const struct pmu_note *note)
{
    return pmu_span_is_one_of(pmu_span_of(note->key), "n confidence center baseline change");
}
