#include "formats/write/chart/charts.h"
#include "formats/write/layout/designs.h"
#include "formats/write/layout/metric_figures.h"
#include "libtrace/aggregate/column_names.h"
#include "libtrace/aggregate/cost_columns.h"
#include "libtrace/reports/metrics/topdown.h"

enum {
    FEWEST_SWEPT = 3 // values of a key that make a line
};

// A value is placed by columns: the report's keys, and after them its variant.
#define NO_COLUMN SIZE_MAX

struct builder {
    struct pmu_chart *chart;
    const struct pmu_metric_report *report;
    size_t variant_column;
    struct pmu_buffer *text;
    int digits;
};

static const char *column_name(const struct builder *builder, size_t column)
{
    return column < builder->variant_column
               ? builder->report->readings->rows.columns.at[column].name
               : pmu_report_by(builder->report);
}

static struct pmu_cell cell_at(const struct builder *builder, const struct pmu_report_line *line,
                               size_t variant, size_t column)
{
    return column < builder->variant_column
               ? pmu_report_key(builder->report, line, column)
               : *pmu_table_row(&builder->report->readings->variants, variant);
}

// A number, perhaps with a prefix and a B, as in 1k, 64KiB and 2MB.
static bool parse_size(struct pmu_cell cell, double *size)
{
    if (cell.kind != PMU_CELL_TEXT)
        return cell.kind != PMU_CELL_ADDRESS && pmu_cell_number(cell, size);
    struct pmu_span text = pmu_span_of(cell.text), digits = pmu_span_leading(text, "0123456789.");
    struct pmu_span rest = pmu_span_after(text, digits.size);
    static const char *const prefixes[] = {"k K", "M", "G", "T"};
    double factor = 1;
    for (size_t i = 0; i < PMU_COUNT_OF(prefixes) && factor == 1; i++) {
        if (!pmu_span_is_one_of(pmu_span_head(rest, 1), prefixes[i]))
            continue;
        rest = pmu_span_after(rest, 1);
        factor = pow(pmu_span_take(&rest, "i") ? 1024 : 1000, (double)i + 1);
    }
    pmu_span_take(&rest, "B");
    if (!pmu_parse_real(rest.size ? text : digits, size))
        return false;
    *size *= factor;
    return isfinite(*size);
}

// A value's cells in all columns but one, and its core. A number alone would say nothing in a
// legend, so it can be made to read "threads=4".
static const char *name_of(const struct builder *builder, const struct pmu_report_line *line,
                           size_t variant, size_t skipped, bool names_numbers)
{
    struct pmu_buffer *text = builder->text;
    for (size_t column = 0; column <= builder->variant_column; column++) {
        struct pmu_cell cell = cell_at(builder, line, variant, column);
        double size;
        if (column == skipped || cell.kind == PMU_CELL_MISSING)
            continue;
        pmu_put(text, text->count ? ", " : "");
        if (names_numbers && parse_size(cell, &size))
            pmu_putf(text, "%s=", column_name(builder, column));
        pmu_put_cell(text, cell);
    }
    if (builder->report->shows_cores && line->core)
        pmu_putf(text, "%s%s", text->count ? ", " : "", line->core);
    return pmu_chart_take_text(builder->chart, text);
}

static void put_variant(const struct builder *builder, size_t variant)
{
    double size;
    if (parse_size(*pmu_table_row(&builder->report->readings->variants, variant), &size))
        pmu_putf(builder->text, "%s=", pmu_report_by(builder->report));
    pmu_put_report_variant(builder->text, builder->report, variant);
}

// The baseline would be a series of ones, for which a plot of changes has a rule.
static bool is_series(const struct pmu_metric_report *report, size_t variant)
{
    return variant != report->baseline || report->variant_count == 1;
}

static struct pmu_point point_of(const struct pmu_plot *plot, const struct pmu_value *value)
{
    struct pmu_bounds interval = plot->is_relative ? value->change_interval : value->interval;
    struct pmu_point point = {.value = plot->is_relative ? value->change : value->value};
    if (plot->is_relative && pmu_change_is_unbounded(value))
        interval = (struct pmu_bounds){-INFINITY, INFINITY};
    if (!isfinite(point.value))
        return (struct pmu_point){.value = NAN, .lo = NAN, .hi = NAN};
    point.lo = interval.lo;
    point.hi = interval.hi;
    return point;
}

static struct pmu_plot *add_plot(const struct builder *builder, enum pmu_plot_kind kind,
                                 size_t number)
{
    const struct pmu_metric_report *report = builder->report;
    const struct pmu_measure *measure = &report->measures.at[number];
    struct pmu_plot *plot = pmu_chart_add_plot(builder->chart, kind);
    plot->decimals = builder->digits;
    plot->is_relative = report->baseline != PMU_NO_BASELINE;
    pmu_put_measure_label(builder->text, measure, false);
    if (plot->is_relative) {
        pmu_put(builder->text,
                report->options->shows_speedup ? ": speedup over " : " relative to ");
        put_variant(builder, report->baseline);
    }
    plot->value = (struct pmu_quantity){pmu_chart_take_text(builder->chart, builder->text),
                                        plot->is_relative ? NULL : measure->unit};
    return plot;
}

// ---- Lines ----

static const struct pmu_quantity time_axis = {"Time", "s"};

static bool is_time(const struct builder *builder, size_t column)
{
    const char *name = column_name(builder, column);
    return name && strcmp(name, "time") == 0;
}

// How many numbers a column has, if a line could run along them; or else 0.
static size_t count_steps(const struct builder *builder, size_t column)
{
    const struct pmu_metric_report *report = builder->report;
    const char *name = column_name(builder, column);
    // The number of a CPU or a thread is only its name.
    if (!name || pmu_part_named(pmu_span_of(name), pmu_span_of("0")) == PMU_PART_AT_ONCE ||
        (pmu_is_builtin_key(name) && !is_time(builder, column)))
        return 0;
    PMU_AUTO(pmu_strings_deinit) struct pmu_strings steps = {0};
    PMU_AUTO(pmu_strings_deinit) struct pmu_strings curves = {0};
    size_t points = 0;
    pmu_each (line, &report->lines) {
        for (size_t i = 0; line->row != PMU_GEOMEAN_ROW && i < report->variant_count; i++) {
            double key;
            if (line->measure != report->lines.at[0].measure ||
                !pmu_value_has_runs(pmu_report_value(report, line, i)))
                continue;
            if (!parse_size(cell_at(builder, line, i, column), &key))
                return 0;
            pmu_strings_intern(&steps, pmu_span(&key, sizeof(key)));
            const char *curve = name_of(builder, line, i, column, false);
            pmu_strings_intern(&curves, pmu_span(curve, strlen(curve) + 1));
            points++;
        }
    }
    if (is_time(builder, column))
        return points ? SIZE_MAX : 0;
    // Both tables have the empty string besides.
    bool are_lines = steps.count > FEWEST_SWEPT && curves.count <= PMU_MOST_LINES + 1 &&
                     points >= 2 * (curves.count - 1);
    return are_lines ? steps.count - 1 : 0;
}

// The column with the most numbers. The variants are it only if they outnumber the rows.
static size_t find_swept_column(const struct builder *builder)
{
    size_t best = NO_COLUMN, most = 0;
    for (size_t column = 0; column <= builder->variant_column; column++) {
        size_t steps = count_steps(builder, column);
        if (column == builder->variant_column)
            most = PMU_MAX(most, builder->report->readings->rows.row_count);
        if (steps > most) {
            best = column;
            most = steps;
        }
    }
    return best;
}

static struct pmu_error *add_lines(const struct builder *builder, size_t measure, size_t column)
{
    const struct pmu_metric_report *report = builder->report;
    struct pmu_plot *plot = add_plot(builder, PMU_PLOT_LINES, measure);
    plot->key =
        is_time(builder, column) ? time_axis : (struct pmu_quantity){column_name(builder, column)};
    pmu_each (line, &report->lines) {
        for (size_t i = 0; line->measure == measure && i < report->variant_count; i++) {
            const struct pmu_value *value = pmu_report_value(report, line, i);
            struct pmu_cell cell = cell_at(builder, line, i, column);
            struct pmu_point point = point_of(plot, value);
            if ((!pmu_value_has_runs(value) && isnan(point.value)) ||
                !parse_size(cell, &point.key) ||
                (column != builder->variant_column && !is_series(report, i)))
                continue;
            point.series = pmu_plot_find_series(plot, name_of(builder, line, i, column, true));
            if (point.series == PMU_MOST_LINES)
                return pmu_misuse("a chart of over %d lines would be unreadable; filter down to "
                                  "fewer",
                                  PMU_MOST_LINES);
            if (!is_time(builder, column)) {
                pmu_put_cell(builder->text, cell);
                point.text = pmu_chart_take_text(builder->chart, builder->text);
            }
            pmu_vec_push(&plot->points, point);
        }
    }
    return NULL;
}

// ---- Bars ----

// The heading that a table gives the column, such as "function" for sym.
static const char *column_label(const struct builder *builder, size_t column)
{
    struct pmu_table keys = builder->report->readings->rows;
    keys.kind = PMU_RATIO_TABLE;
    const char *label = column < keys.columns.count ? pmu_look_of(&keys, column).label : NULL;
    return label ?: column_name(builder, column);
}

static void name_categories(const struct builder *builder, struct pmu_plot *plot, size_t skipped)
{
    for (size_t column = 0; column <= builder->variant_column; column++)
        if (column != skipped && column_name(builder, column))
            pmu_putf(builder->text, "%s%s", builder->text->count ? ", " : "",
                     column_label(builder, column));
    plot->key.name = pmu_chart_take_text(builder->chart, builder->text);
}

static void add_category(const struct builder *builder, struct pmu_plot *plot,
                         const struct pmu_report_line *line, size_t variant, size_t skipped)
{
    pmu_vec_push(&plot->categories, name_of(builder, line, variant, skipped, false));
    plot->summaries += line->row == PMU_GEOMEAN_ROW;
}

// The variants of a row are a group of bars, if there are rows and the variants are few.
// Otherwise each bar has a name of its own.
static void add_bars(const struct builder *builder, size_t measure)
{
    const struct pmu_metric_report *report = builder->report;
    struct pmu_plot *plot = add_plot(builder, PMU_PLOT_BARS, measure);
    bool is_grouped =
        pmu_report_by(report) && builder->variant_column && report->variant_count <= PMU_MOST_FILLS;
    size_t skipped = is_grouped ? builder->variant_column : NO_COLUMN;
    name_categories(builder, plot, skipped);
    pmu_each (line, &report->lines) {
        if (line->measure != measure)
            continue;
        if (is_grouped)
            add_category(builder, plot, line, 0, skipped);
        for (size_t i = 0; i < report->variant_count; i++) {
            if (is_grouped && !is_series(report, i))
                continue;
            if (is_grouped)
                put_variant(builder, i);
            else
                add_category(builder, plot, line, i, skipped);
            struct pmu_point point = point_of(plot, pmu_report_value(report, line, i));
            point.series =
                pmu_plot_find_series(plot, pmu_chart_take_text(builder->chart, builder->text));
            point.key = (double)plot->categories.count - 1;
            pmu_vec_push(&plot->points, point);
        }
    }
}

static bool is_root(const struct pmu_measure *measure)
{
    return measure->has_value && pmu_is_topdown_node(measure->request.metric) &&
           !measure->request.metric->parent;
}

// The same node in two privilege levels is no two parts of one whole.
static bool has_stacks(const struct pmu_metric_report *report)
{
    size_t roots = 0;
    pmu_each (measure, &report->measures) {
        roots += is_root(measure);
        for (const struct pmu_measure *other = report->measures.at; other < measure; other++)
            if (is_root(measure) && is_root(other) &&
                other->request.metric == measure->request.metric)
                return false;
    }
    return roots > 1 && roots <= PMU_MOST_FILLS;
}

static const struct pmu_quantity slots = {"Pipeline slots", "%"};

// Adds a point for each root in a block. They are shares of one whole, whatever the baseline.
static void add_roots(const struct builder *builder, struct pmu_plot *plot,
                      struct pmu_report_block block, size_t variant, double key)
{
    pmu_each (line, &block) {
        const struct pmu_measure *measure = pmu_report_measure(builder->report, line);
        if (!is_root(measure))
            continue;
        struct pmu_point point = point_of(plot, pmu_report_value(builder->report, line, variant));
        pmu_put_measure_label(builder->text, measure, false);
        point.series =
            pmu_plot_find_series(plot, pmu_chart_take_text(builder->chart, builder->text));
        point.key = key;
        if (plot->kind == PMU_PLOT_STACKED_BARS)
            point.lo = point.hi = NAN;
        pmu_vec_push(&plot->points, point);
    }
}

static void add_stacks(const struct builder *builder)
{
    const struct pmu_metric_report *report = builder->report;
    struct pmu_plot *plot = pmu_chart_add_plot(builder->chart, PMU_PLOT_STACKED_BARS);
    plot->decimals = builder->digits;
    plot->value = slots;
    name_categories(builder, plot, NO_COLUMN);
    pmu_each_block (block, report) {
        // Geometric means of parts do not add up to the whole.
        for (size_t i = 0; block.at->row != PMU_GEOMEAN_ROW && i < report->variant_count; i++) {
            add_category(builder, plot, block.at, i, NO_COLUMN);
            add_roots(builder, plot, block, i, (double)plot->categories.count - 1);
        }
    }
}

// For a report whose only column is the key `time`.
static void add_roots_over_time(const struct builder *builder)
{
    struct pmu_plot *plot = pmu_chart_add_plot(builder->chart, PMU_PLOT_LINES);
    plot->key = time_axis;
    plot->value = slots;
    pmu_each_block (block, builder->report) {
        double time;
        if (parse_size(cell_at(builder, block.at, 0, 0), &time))
            add_roots(builder, plot, block, 0, time);
    }
}

// ---- The whole ----

static void add_remarks(struct pmu_chart *chart, const struct pmu_metric_report *report)
{
    PMU_AUTO_BUFFER runs = {0};
    const char *center = pmu_center_name(report->options->center);
    if (pmu_put_runs(&runs, report))
        pmu_putf(&chart->remarks, "%c%s of %s runs. ", center[0] - 'a' + 'A', center + 1,
                 pmu_buffer_text(&runs));
    bool has_error_bars = false, has_partial_geomean = false, has_gaps = false;
    pmu_each (plot, &chart->plots) {
        pmu_each (point, &plot->points) {
            has_error_bars |= point->hi > point->lo;
            has_gaps |= plot->kind == PMU_PLOT_LINES && isnan(point->value);
            has_partial_geomean |= plot->summaries && !(point->value > 0);
        }
    }
    if (has_gaps)
        pmu_put(&chart->remarks, "Missing values leave gaps. ");
    if (has_partial_geomean)
        pmu_put(&chart->remarks, "The geomean leaves out what lacks a bar. ");
    if (has_error_bars)
        pmu_putf(&chart->remarks, "Error bars are %g%% confidence intervals%s. ",
                 100 * report->options->confidence,
                 pmu_notes_find(&report->notes, "intervals") ? " of sampling alone" : "");
}

struct pmu_error *pmu_chart_metrics(struct pmu_chart *chart, const struct pmu_metric_report *report,
                                    int digits)
{
    PMU_AUTO_BUFFER text = {0};
    struct builder builder = {chart, report, report->readings->rows.columns.count, &text, digits};
    size_t swept = find_swept_column(&builder);
    bool is_over_time = swept != NO_COLUMN && is_time(&builder, swept);
    bool has_only_time =
        builder.variant_column == 1 && !pmu_report_by(report) && !report->shows_cores;
    bool joins_roots = has_stacks(report) && (!is_over_time || has_only_time);
    if (joins_roots)
        (is_over_time ? add_roots_over_time : add_stacks)(&builder);
    for (size_t i = 0; i < report->measures.count; i++) {
        const struct pmu_measure *measure = &report->measures.at[i];
        bool is_of_tree = is_root(measure) ||
                          (measure->request.group && pmu_is_topdown_node(measure->request.metric));
        if (!pmu_measure_is_shown(measure) || (joins_roots && is_of_tree))
            continue;
        if (swept == NO_COLUMN)
            add_bars(&builder, i);
        else
            PMU_TRY(add_lines(&builder, i, swept));
    }
    add_remarks(chart, report);
    return NULL;
}
