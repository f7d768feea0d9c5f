// Reads the lines of a report, and puts them into words.
#include "libtrace/reports/metrics/report.h"

static const struct pmu_evidence no_evidence = {{NAN, NAN, NAN, {NAN, NAN}}};

const struct pmu_value pmu_no_value = {NAN,
                                       NAN,
                                       NAN,
                                       {NAN, NAN},
                                       {NAN, NAN},
                                       "",
                                       .fewest_samples = NAN,
                                       .evidence = &no_evidence,
                                       .over_baseline = {NAN, NAN}};

const char *pmu_report_by(const struct pmu_metric_report *report)
{
    const char *name = report->readings->variants.columns.at[0].name;
    return *name ? name : NULL;
}

struct pmu_report_block pmu_next_block(const struct pmu_metric_report *report,
                                       struct pmu_report_block last)
{
    const struct pmu_report_line *first = last.at + last.count, *end = first;
    while (end < report->lines.at + report->lines.count && end->row == first->row &&
           end->core == first->core)
        end++;
    return (struct pmu_report_block){first, (size_t)(end - first)};
}

struct pmu_cell pmu_report_key(const struct pmu_metric_report *report,
                               const struct pmu_report_line *line, size_t column)
{
    if (line->row != PMU_GEOMEAN_ROW)
        return pmu_table_row(&report->readings->rows, line->row)[column];
    return column ? (struct pmu_cell){0} : (struct pmu_cell){PMU_CELL_TEXT, .text = "geomean"};
}

void pmu_put_report_keys(struct pmu_buffer *out, const struct pmu_metric_report *report,
                         const struct pmu_report_line *line)
{
    const struct pmu_table *rows = &report->readings->rows;
    size_t keys = line->row == PMU_GEOMEAN_ROW ? 1 : rows->columns.count;
    for (size_t i = 0; i < keys; i++) {
        pmu_put(out, i ? ", " : "");
        pmu_put_cell(out, pmu_report_key(report, line, i));
    }
    if (report->shows_cores && line->core)
        pmu_putf(out, "%s%s", rows->columns.count ? ", " : "", line->core);
}

void pmu_put_report_variant(struct pmu_buffer *out, const struct pmu_metric_report *report,
                            size_t variant)
{
    pmu_put_cell(out, *pmu_table_row(&report->readings->variants, variant));
}

void pmu_put_report_subject(struct pmu_buffer *out, const struct pmu_metric_report *report,
                            const struct pmu_report_line *line, size_t variant)
{
    PMU_AUTO_BUFFER keys = {0};
    pmu_put_report_keys(&keys, report, line);
    pmu_putf(out, "%s%s%s", pmu_report_measure(report, line)->name, keys.count ? " of " : "",
             pmu_buffer_text(&keys));
    if (pmu_report_by(report)) {
        pmu_putf(out, " %s %s=", keys.count ? "in" : "of", pmu_report_by(report));
        pmu_put_report_variant(out, report, variant);
    }
}

bool pmu_measure_answers_to(const struct pmu_measure *measure, const char *name)
{
    struct pmu_span rest = pmu_span_of(measure->name);
    return pmu_names_equal(measure->name, name) || pmu_names_equal(measure->request.name, name) ||
           (pmu_span_take(&rest, name) && pmu_span_starts(rest, ":"));
}

bool pmu_report_find_measure(const struct pmu_metric_report *report, const char *name,
                             size_t *measure)
{
    for (*measure = 0; *measure < report->measures.count; ++*measure)
        if (pmu_names_equal(report->measures.at[*measure].name, name))
            return true;
    for (*measure = 0; *measure < report->measures.count; ++*measure)
        if (pmu_measure_answers_to(&report->measures.at[*measure], name))
            return true;
    return false;
}
