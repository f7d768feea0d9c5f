// A report as a table with a row for each value.
#include "libtrace/aggregate/cells.h"
#include "libtrace/aggregate/cost_columns.h"
#include "libtrace/reports/metrics/report.h"

// Fewer samples than this are worth a mention beside the interval.
static const double few_samples = 100;

void pmu_report_add_key_columns(const struct pmu_metric_report *report, struct pmu_table *table)
{
    pmu_each (column, &report->readings->rows.columns)
        pmu_table_add_column(table, *column);
    if (report->shows_cores)
        pmu_table_add_column(table, (struct pmu_column){"pmu", .role = PMU_COLUMN_KEY});
}

struct pmu_cell *pmu_report_put_keys(const struct pmu_metric_report *report,
                                     const struct pmu_report_line *line, struct pmu_table *table,
                                     struct pmu_cell *cells)
{
    const struct pmu_table *rows = &report->readings->rows;
    for (size_t i = 0; i < rows->columns.count; i++)
        *cells++ = pmu_copy_cell(table, pmu_report_key(report, line, i));
    if (report->shows_cores)
        *cells++ = pmu_table_text(table, line->core);
    return cells;
}

struct pmu_cell pmu_report_variant_cell(const struct pmu_metric_report *report, size_t variant,
                                        struct pmu_table *table)
{
    return pmu_copy_cell(table, *pmu_table_row(&report->readings->variants, variant));
}

// A whole number is written as one.
static struct pmu_cell number_cell(double number)
{
    bool is_count = number >= 0 && number < 0x1p63 && number == floor(number);
    return is_count ? pmu_cell_count((uint64_t)number) : pmu_cell_real(number);
}

static struct pmu_cell note_cell(const struct pmu_metric_report *report, struct pmu_table *table,
                                 const struct pmu_value *value)
{
    PMU_AUTO_BUFFER text = {0};
    pmu_put(&text, value->caveat);
    if (value->fewest_samples < few_samples && !isnan(value->value))
        pmu_putf(&text, "%sfrom %.0f sample%s", text.count ? "; " : "", value->fewest_samples,
                 value->fewest_samples == 1 ? "" : "s");
    if (!isnan(value->over_baseline.lo))
        pmu_putf(&text, "%s%s noise", text.count ? "; " : "",
                 pmu_change_is_beyond_noise(value) ? "beyond" : "within");
    if (pmu_change_is_unbounded(value))
        pmu_putf(&text, "; the %s may be 0, so the change is unbounded",
                 report->options->shows_speedup ? "value" : "baseline");
    return text.count ? pmu_table_span(table, pmu_buffer_span(&text)) : (struct pmu_cell){0};
}

static void add_row(const struct pmu_metric_report *report, const struct pmu_report_line *line,
                    size_t variant, struct pmu_table *table)
{
    const struct pmu_measure *measure = pmu_report_measure(report, line);
    const struct pmu_value *value = pmu_report_value(report, line, variant);
    struct pmu_cell *cells = pmu_report_put_keys(report, line, table, pmu_table_add_row(table));
    if (pmu_report_by(report))
        *cells++ = pmu_report_variant_cell(report, variant, table);
    *cells++ = pmu_table_text(table, measure->name);
    *cells++ = number_cell(value->value);
    *cells++ = pmu_table_text(table, measure->unit);
    const double numbers[] = {value->runs,   value->interval.lo,        value->interval.hi,
                              value->change, value->change_interval.lo, value->change_interval.hi};
    for (size_t i = 0; i < PMU_COUNT_OF(numbers); i++)
        *cells++ = number_cell(numbers[i]);
    *cells = note_cell(report, table, value);
    table->summary_rows += line->row == PMU_GEOMEAN_ROW;
}

struct pmu_error *pmu_report_long_table(const struct pmu_metric_report *report,
                                        struct pmu_table *table)
{
    static const char *const derived[] = {"value",  "unit",      "n",         "lo",  "hi",
                                          "change", "change_lo", "change_hi", "note"};
    table->kind = PMU_RATIO_TABLE;
    pmu_report_add_key_columns(report, table);
    if (pmu_report_by(report))
        pmu_table_add_column(table, report->readings->variants.columns.at[0]);
    size_t keys =
        pmu_table_add_column(table, (struct pmu_column){"metric", .role = PMU_COLUMN_KEY});
    for (size_t i = 0; i < PMU_COUNT_OF(derived); i++)
        pmu_table_add_column(table, (struct pmu_column){derived[i], .role = PMU_COLUMN_DERIVED});
    PMU_TRY(pmu_dedupe_column_names(table, 0, keys));

    pmu_each_block (block, report) {
        for (size_t variant = 0; variant < report->variant_count; variant++)
            pmu_each (line, &block)
                if (pmu_value_has_runs(pmu_report_value(report, line, variant)))
                    add_row(report, line, variant, table);
    }
    pmu_notes_merge(&table->notes, &report->notes);
    return NULL;
}
