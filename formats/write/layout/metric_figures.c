#include "formats/write/layout/metric_figures.h"

#include "formats/write/table/grid.h"

enum {
    USUAL_DIGITS = 4,       // significant ones
    INTERVAL_DIGITS = 2,    // significant ones
    MOST_FITTING_DIGITS = 6 // significant ones of a value, however narrow its interval
};

// Negative to round to tens and beyond.
static int place_of_digit(double number, int significant_digits)
{
    if (number == 0 || !isfinite(number))
        return 0;
    return PMU_MIN(significant_digits - 1 - (int)floor(log10(fabs(number))), PMU_MAX_DIGITS);
}

static int decimals_for(double number, int significant_digits)
{
    return PMU_MAX(place_of_digit(number, significant_digits), 0);
}

static bool has_width(struct pmu_bounds interval)
{
    return interval.hi > interval.lo;
}

// A value keeps a digit or two, however wide its interval.
static int decimals_for_interval(double value, struct pmu_bounds interval)
{
    double below = value - interval.lo, above = interval.hi - value;
    int decimals = place_of_digit(fmin(below, above) > 0 ? fmin(below, above) : fmax(below, above),
                                  INTERVAL_DIGITS);
    if (value == 0)
        return decimals;
    decimals = PMU_MAX(decimals, PMU_MIN(place_of_digit(value, INTERVAL_DIGITS), 0));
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
        return number == floor(number) ? 0 : decimals_for(number, USUAL_DIGITS);
    return PMU_MAX(usual, decimals_for(number, INTERVAL_DIGITS));
}

int pmu_decimals_of_change(const struct pmu_value *value, int digits)
{
    if (digits != PMU_FITTING_DIGITS)
        return digits;
    if (has_width(value->change_interval))
        return decimals_for_interval(value->change, value->change_interval);
    return PMU_MAX(2, decimals_for(value->change, INTERVAL_DIGITS));
}

void pmu_put_figure(struct pmu_buffer *out, double number, int decimals)
{
    if (!isfinite(number)) {
        pmu_put(out, "n/a");
        return;
    }
    if (fabs(number) >= 1e18) {
        pmu_putf(out, "%.*e", USUAL_DIGITS - 1, number);
        return;
    }
    if (decimals < 0) {
        number = round(number / pow(10, -decimals)) * pow(10, -decimals);
        decimals = 0;
    }
    PMU_AUTO_FREE char *text = pmu_format("%.*f", decimals, fabs(number));
    bool reads_zero = strspn(text, "0.") == strlen(text);
    if (reads_zero && number > 0) {
        pmu_putf(out, "<%.*f", decimals, pow(10, -decimals));
        return;
    }
    struct pmu_span whole, fraction;
    uint64_t units = 0;
    pmu_span_cut(pmu_span_of(text), '.', &whole, &fraction);
    pmu_parse_u64(whole, &units);
    pmu_put(out, number < 0 && !reads_zero ? "-" : "");
    pmu_put_grouped(out, units);
    pmu_putf(out, "%s%.*s", fraction.size ? "." : "", PMU_SPAN_ARGS(fraction));
}

void pmu_put_interval(struct pmu_buffer *out, double value, struct pmu_bounds interval,
                      int decimals)
{
    if (isnan(interval.lo))
        return;
    double below = value - interval.lo, above = interval.hi - value;
    if (fabs(above - below) <= 0.1 * above) {
        pmu_put(out, "± ");
        pmu_put_figure(out, fmax(above, below), decimals);
        return;
    }
    pmu_put(out, "[");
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

static void note_runs(const struct pmu_metric_report *report, struct pmu_notes *notes)
{
    double fewest = INFINITY, most = 0;
    pmu_each (value, &report->values) {
        fewest = fmin(fewest, value->runs);
        most = fmax(most, value->runs);
    }
    if (fewest < most)
        pmu_notes_set(notes, "n", "%.0f to %.0f", fewest, most);
    else if (most > 1)
        pmu_notes_set(notes, "n", "%.0f", most);
}

static void note_caveat(const struct pmu_metric_report *report, const char *caveat,
                        const bool *is_about, struct pmu_notes *notes)
{
    PMU_AUTO_BUFFER key = {0};
    bool is_about_all = true;
    for (size_t i = 0; i < report->measures.count; i++) {
        if (is_about[i])
            pmu_putf(&key, "%s%s", key.count ? ", " : "note(", report->measures.at[i].name);
        is_about_all &= is_about[i] || !report->measures.at[i].has_value;
    }
    pmu_put(&key, ")");
    const char *subjects = pmu_buffer_text(&key);
    pmu_notes_merge_text(notes, is_about_all && strchr(subjects, ',') ? "note" : subjects, caveat);
}

void pmu_note_caveats(const struct pmu_metric_report *report, struct pmu_notes *notes)
{
    note_runs(report, notes);
    PMU_AUTO(pmu_strings_deinit) struct pmu_strings caveats = {0};
    PMU_AUTO_VEC(bool) is_about = {0}; // by caveat and measure
    size_t width = report->measures.count;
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
                size_t id = pmu_strings_intern(&caveats, caveat);
                pmu_vec_extend_to(&is_about, (id + 1) * width);
                is_about.at[id * width + line->measure] = true;
            }
        }
    }
    for (uint32_t id = 1; id < caveats.count; id++)
        note_caveat(report, caveats.at[id].at, is_about.at + id * width, notes);
}
