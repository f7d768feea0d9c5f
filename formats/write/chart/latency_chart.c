#include <inttypes.h>

#include "formats/write/chart/charts.h"
#include "formats/write/table/numbers.h"
#include "libtrace/aggregate/cells.h"
#include "libtrace/reports/branches/report.h"

struct columns {
    size_t cycles, count, pct, peak, srcline, module, place, rank;
    bool has_variant; // in the first column
};

static struct columns find_columns(const struct pmu_table *table)
{
    return (struct columns){
        .cycles = pmu_column_named(table, "cycles"),
        .count = pmu_column_named(table, "count"),
        .pct = pmu_column_named(table, "pct"),
        .peak = pmu_column_named(table, "peak_pct"),
        .srcline = pmu_column_named(table, "srcline"),
        .module = pmu_column_named(table, "dso"),
        .place = pmu_column_named(table, PMU_COLUMN_SYMOFF),
        .rank = pmu_column_named(table, PMU_COLUMN_RANK),
        .has_variant = pmu_column_named(table, "start") > 0,
    };
}

// A range without a name has its module at both ends, as in "app:0x10..app:0x2c". Once is enough.
static const char *title_of(struct pmu_chart *chart, const struct pmu_cell *cells,
                            struct columns at)
{
    PMU_AUTO_BUFFER text = {0};
    struct pmu_span start, end;
    pmu_put_cell(&text, cells[at.module]);
    PMU_AUTO_FREE char *again = pmu_format("..%s:", pmu_buffer_text(&text));
    if (!pmu_span_cut_text(pmu_span_of(cells[at.place].text), again, &start, &end))
        return cells[at.place].text;
    text.count = 0;
    pmu_putf(&text, "%.*s..%.*s", PMU_SPAN_ARGS(start), PMU_SPAN_ARGS(end));
    return pmu_chart_take_text(chart, &text);
}

// Adds the rows of one range and variant, from `row` on. Returns how many executions they hold.
static uint64_t add_points(struct pmu_chart *chart, struct pmu_plot *plot,
                           const struct pmu_table *table, struct columns at, size_t *row)
{
    PMU_AUTO_BUFFER label = {0};
    const struct pmu_cell *first = pmu_table_row(table, *row);
    uint64_t executions = 0;
    for (; *row < table->row_count; ++*row) {
        const struct pmu_cell *cells = pmu_table_row(table, *row);
        if (cells[at.rank].count != first[at.rank].count || pmu_cell_compare(cells[0], first[0]))
            break;
        struct pmu_point point = {plot->series.count, (double)cells[at.cycles].count,
                                  .value = cells[at.pct].real, .lo = NAN, .hi = NAN};
        if (cells[at.peak].kind != PMU_CELL_MISSING) {
            pmu_putf(&label, "%" PRIu64 "\n%.0f%%", cells[at.cycles].count, cells[at.peak].real);
            point.text = pmu_chart_take_text(chart, &label);
        }
        pmu_vec_push(&plot->points, point);
        executions += cells[at.count].count;
    }
    return executions;
}

struct pmu_error *pmu_chart_latencies(struct pmu_chart *chart, const struct pmu_table *histograms)
{
    struct columns at = find_columns(histograms);
    PMU_AUTO_BUFFER text = {0};
    // A variant has one style in all plots. Its name is interned with a NUL, so ids start at 1.
    PMU_AUTO(pmu_strings_deinit) struct pmu_strings variants = {0};
    struct pmu_plot *plot = NULL;
    for (size_t row = 0; row < histograms->row_count;) {
        const struct pmu_cell *cells = pmu_table_row(histograms, row);
        if (!plot || pmu_table_row(histograms, row - 1)[at.rank].count != cells[at.rank].count) {
            plot = pmu_chart_add_plot(chart, PMU_PLOT_HISTOGRAM);
            plot->title = title_of(chart, cells, at);
            plot->key = (struct pmu_quantity){"Latency", "cycles"};
            plot->value = (struct pmu_quantity){"Executions", "%"};
        }
        uint64_t executions = add_points(chart, plot, histograms, at, &row);
        struct pmu_plot_series series = {""};
        if (at.has_variant) {
            pmu_put_cell(&text, cells[0]);
            series.style =
                pmu_strings_intern(&variants, pmu_span(pmu_buffer_text(&text), text.count + 1)) - 1;
        } else {
            pmu_put_cell(&text, cells[at.srcline]);
        }
        if (series.style == PMU_MOST_LINES || plot->series.count == PMU_MOST_LINES)
            return pmu_misuse("a chart of over %d variants would be unreadable; pick with --where",
                              PMU_MOST_LINES);
        pmu_put(&text, text.count ? ", n = " : "n = ");
        pmu_put_grouped(&text, executions);
        *(at.has_variant ? &series.name : &plot->subtitle) = pmu_chart_take_text(chart, &text);
        if (at.has_variant && cells[at.srcline].kind == PMU_CELL_TEXT)
            plot->subtitle = cells[at.srcline].text;
        pmu_vec_push(&plot->series, series);
    }
    pmu_put(&chart->remarks, "Labels give each peak's median and its whole share. ");
    return NULL;
}
