// The geometric mean of a report's rows. Its interval is the noise of their runs: the rows are the
// whole suite, and not a sample of programs.
#include "libtrace/reports/metrics/bound_formulas.h"

enum {
    MOST_NAMED_ROWS = 10
};

typedef PMU_VEC(const struct pmu_report_line *) line_vec;

static void put_rows(struct pmu_buffer *out, const struct pmu_metric_report *report,
                     const line_vec *lines)
{
    for (size_t i = 0; i < lines->count && i < MOST_NAMED_ROWS; i++) {
        pmu_put(out, i ? ", " : "");
        bool has_commas = report->readings->rows.columns.count + report->shows_cores > 1;
        pmu_put(out, has_commas ? "(" : "");
        pmu_put_report_keys(out, report, lines->at[i]);
        pmu_put(out, has_commas ? ")" : "");
    }
    if (lines->count > MOST_NAMED_ROWS)
        pmu_putf(out, " and %zu more", lines->count - MOST_NAMED_ROWS);
}

// By variant: whether some row of the slot has a value above 0. To be freed.
static bool *find_variants_with_values(const struct pmu_metric_report *report,
                                       const struct pmu_report_line *first_line)
{
    bool *has_values = pmu_alloc(report->variant_count, sizeof(*has_values));
    for (size_t row = 0; row < report->readings->rows.row_count; row++) {
        const struct pmu_report_line *line = first_line + row * report->formulas->slots.count;
        for (size_t variant = 0; variant < report->variant_count; variant++)
            has_values[variant] |= pmu_report_value(report, line, variant)->value > 0;
    }
    return has_values;
}

// A variant with no values at all, such as one that always fails, takes no row from the others.
static bool is_positive_in_every_variant(const struct pmu_metric_report *report,
                                         const struct pmu_report_line *line, const bool *has_values)
{
    size_t positive = 0, wanted = 0;
    for (size_t variant = 0; variant < report->variant_count; variant++) {
        positive += pmu_report_value(report, line, variant)->value > 0;
        wanted += has_values[variant];
    }
    return positive && positive == wanted;
}

// The relative variance of the product of the lines' values. Rows from the same runs, as functions
// are, rise and fall together, so their pulls are added up run by run.
static struct pmu_variance_sum variance_of_product(const struct pmu_metric_report *report,
                                                   const line_vec *lines, uint32_t variant)
{
    const struct pmu_readings *readings = report->readings;
    struct pmu_variance_sum sum = {0};
    PMU_AUTO_FREE double *pulls = pmu_alloc(readings->runs.count, sizeof(*pulls));
    PMU_AUTO_FREE double *freedoms = pmu_alloc(readings->repeats.count, sizeof(*freedoms));
    pmu_each (line, lines) {
        const struct pmu_value *value = pmu_report_value(report, *line, variant);
        if (!value->evidence->has_pulls) {
            pmu_variance_add(&sum, pmu_relative_variance(value->evidence->estimate),
                             value->evidence->estimate.freedom);
            continue;
        }
        const struct pmu_repeats *repeats = pmu_readings_repeats(readings, (*line)->row, variant);
        for (size_t i = 0; i < repeats->runs.count; i++)
            pulls[repeats->runs.at[i]] += value->evidence->of_run[i].pull / value->value;
        double *freedom = &freedoms[repeats - readings->repeats.at];
        *freedom = fmax(*freedom, value->evidence->estimate.freedom);
    }
    for (size_t i = 0; i < readings->repeats.count; i++) {
        double variance = 0;
        pmu_each (run, &readings->repeats.at[i].runs)
            variance += pulls[*run] * pulls[*run];
        pmu_variance_add(&sum, variance, freedoms[i]);
    }
    return sum;
}

static struct pmu_value geomean_of(struct pmu_metric_report *report, const line_vec *lines,
                                   uint32_t variant)
{
    struct pmu_value mean = pmu_no_value;
    double logarithms = 0, count = (double)lines->count;
    pmu_each (line, lines) {
        const struct pmu_value *value = pmu_report_value(report, *line, variant);
        logarithms += log(value->value);
        mean.runs = fmin(mean.runs, value->runs);
        mean.choice = value->choice;
    }
    struct pmu_variance_sum sum = variance_of_product(report, lines, variant);
    mean.value = exp(logarithms / count);
    struct pmu_estimate estimate = {mean.value, sum.variance * pow(mean.value / count, 2),
                                    pmu_freedom_of_sum(sum), .is_positive = true};
    mean.interval = estimate.interval = pmu_interval_of(estimate, report->options->confidence);
    struct pmu_evidence *evidence = pmu_arena_alloc(&report->arena, sizeof(*evidence));
    *evidence = (struct pmu_evidence){estimate};
    mean.evidence = evidence;
    return mean;
}

// Where no row is left, the values are missing, but stay in the table to say why.
static struct pmu_value no_geomean(const struct pmu_metric_report *report, const line_vec *lines,
                                   uint32_t variant)
{
    struct pmu_value mean = pmu_no_value;
    pmu_each (line, lines)
        if (!mean.choice)
            mean.choice = pmu_report_value(report, *line, variant)->choice;
    return mean;
}

// Adds the values of one slot's line. `first_line` is that of the slot in the first row.
static void add_values(struct pmu_metric_report *report, const struct pmu_report_line *first_line)
{
    PMU_AUTO(pmu_free_at) line_vec used = {0};
    PMU_AUTO(pmu_free_at) line_vec left_out = {0};
    PMU_AUTO_FREE bool *has_values = find_variants_with_values(report, first_line);
    for (size_t row = 0; row < report->readings->rows.row_count; row++) {
        const struct pmu_report_line *line = first_line + row * report->formulas->slots.count;
        line_vec *lines =
            is_positive_in_every_variant(report, line, has_values) ? &used : &left_out;
        pmu_vec_push(lines, line);
    }
    PMU_AUTO_BUFFER caveat = {0};
    if (left_out.count) {
        pmu_put(&caveat, "the geometric mean leaves out the rows that lack a value above 0 in "
                         "some variant: ");
        put_rows(&caveat, report, &left_out);
        const struct pmu_measure *measure = pmu_report_measure(report, first_line);
        if (measure->is_watched)
            pmu_notes_warn(&report->notes, "%s: %s", measure->name, pmu_buffer_text(&caveat));
    }
    for (uint32_t variant = 0; variant < report->variant_count; variant++) {
        struct pmu_value mean = used.count && has_values[variant]
                                    ? geomean_of(report, &used, variant)
                                    : no_geomean(report, used.count ? &used : &left_out, variant);
        mean.caveat = pmu_strings_keep(&report->texts, pmu_buffer_span(&caveat));
        pmu_vec_push(&report->values, mean);
    }
}

void pmu_report_add_geomean(struct pmu_metric_report *report)
{
    if (!report->readings->rows.columns.count) {
        pmu_notes_warn(&report->notes,
                       "there are no rows to take a geometric mean of; name their keys with -s");
        return;
    }
    for (size_t slot = 0; slot < report->formulas->slots.count; slot++) {
        struct pmu_report_line line = report->lines.at[slot];
        line.row = PMU_GEOMEAN_ROW;
        line.values = report->values.count;
        add_values(report, &report->lines.at[slot]);
        pmu_vec_push(&report->lines, line);
    }
}
