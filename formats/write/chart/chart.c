// A report as SVG: panels of bars with error bars, stacked top-down bars, or time series.
#include "formats/write/chart/svg.h"
#include "formats/write/layout/metric_views.h"
#include "libtrace/reports/metrics/topdown.h"

enum {
    MOST_BARS = 400,  // in a panel
    MOST_CURVES = 16, // in a panel
    LONGEST_LABEL = 48,
    // Pixels.
    MARGIN = 16,
    CHARACTER_WIDTH = 7,
    LINE_HEIGHT = 18,
    BAR_PITCH = 22,
    BAR_HEIGHT = 16,
    PLOT_WIDTH = 520,
    PLOT_HEIGHT = 160,
    FIGURE_ROOM = 190, // to the right of the plot
    AXIS_ROOM = 110,   // to the left of a time series
    TICK_COUNT = 5,
};

// From `lo` to `hi` in round steps.
struct scale {
    double lo, hi, step;
};

struct chart {
    const struct pmu_metric_report *report;
    int digits;
    struct pmu_buffer body, text;
    double left; // of the plots
    double y;    // where the next part goes
    bool has_error_bars;
};

// Moves the chart's text into the picture.
static void put_text(struct chart *chart, double x, double y, const char *attributes)
{
    pmu_svg_text(&chart->body, x, y, attributes, pmu_buffer_span(&chart->text));
    chart->text.count = 0;
}

static void put_heading(struct chart *chart)
{
    chart->y += LINE_HEIGHT;
    put_text(chart, MARGIN, chart->y, "font-weight=\"bold\"");
    chart->y += LINE_HEIGHT / 2.0;
}

// A swatch and the chart's text, wrapping as needed.
static void put_legend_item(struct chart *chart, double *x, const char *fill)
{
    double width = BAR_HEIGHT + CHARACTER_WIDTH * (double)(chart->text.count + 2);
    if (*x > chart->left && *x + width > chart->left + PLOT_WIDTH + FIGURE_ROOM) {
        *x = chart->left;
        chart->y += LINE_HEIGHT;
    }
    pmu_svg_box(&chart->body, *x, chart->y - 10, 11, 11, fill);
    put_text(chart, *x + BAR_HEIGHT, chart->y, "");
    *x += width;
}

static struct scale scale_for(double lo, double hi)
{
    double span = hi > lo && isfinite(hi - lo) ? fmax(hi - lo, 1e-300) : 1;
    double step = pmu_round_step(span / TICK_COUNT);
    lo = floor(lo / step) * step;
    return (struct scale){lo, fmax(ceil(hi / step) * step, lo + step), step};
}

static double share_of(struct scale scale, double value)
{
    return (value - scale.lo) / (scale.hi - scale.lo);
}

static int tick_count(struct scale scale)
{
    return (int)fmin(round((scale.hi - scale.lo) / scale.step), 2 * TICK_COUNT) + 1;
}

static void put_tick(struct chart *chart, struct scale scale, int tick)
{
    static const char prefixes[] = "kMGTP";
    double value = scale.lo + tick * scale.step, step = scale.step;
    size_t prefix = 0;
    for (; step >= 1000 && prefix < strlen(prefixes); prefix++) {
        step /= 1000;
        value /= 1000;
    }
    pmu_putf(&chart->text, "%g%.*s", fabs(value) < step / 2 ? 0 : value, prefix && value != 0,
             prefixes + (prefix ? prefix - 1 : 0));
}

static double x_of(const struct chart *chart, struct scale scale, double value)
{
    return chart->left + PLOT_WIDTH * share_of(scale, value);
}

// Draws the grid behind a plot of this height, and the numbers under it.
static void put_x_axis(struct chart *chart, struct scale scale, double height)
{
    for (int tick = 0; tick < tick_count(scale); tick++) {
        double x = x_of(chart, scale, scale.lo + tick * scale.step);
        pmu_svg_line(&chart->body, x, chart->y, x, chart->y + height, "#dddddd");
        put_tick(chart, scale, tick);
        put_text(chart, x, chart->y + height + 14, "text-anchor=\"middle\" fill=\"#555555\"");
    }
}

// The scale that holds 0, and every value of a measure with its interval.
static struct scale scale_of_measure(const struct pmu_metric_report *report, size_t measure,
                                     size_t *count)
{
    double lo = 0, hi = 0;
    *count = 0;
    pmu_each (line, &report->lines) {
        for (size_t i = 0; line->measure == measure && i < report->variant_count; i++) {
            const struct pmu_value *value = pmu_report_value(report, line, i);
            lo = fmin(lo, fmin(value->value, value->interval.lo));
            hi = fmax(hi, fmax(value->value, value->interval.hi));
            *count += value->choice != NULL;
        }
    }
    return scale_for(lo, hi);
}

// ---- Bars ----

static void put_bar_name(struct pmu_buffer *text, const struct pmu_metric_report *report,
                         const struct pmu_report_line *line, size_t variant)
{
    PMU_AUTO_BUFFER keys = {0};
    pmu_put_report_keys(&keys, report, line);
    struct pmu_span start = pmu_first_characters(pmu_buffer_span(&keys), LONGEST_LABEL);
    pmu_put_span(text, start);
    pmu_put(text, start.size < keys.count ? "…" : "");
    pmu_put(text, keys.count && pmu_report_by(report) ? ", " : "");
    pmu_put_report_variant(text, report, variant);
}

static void make_room_for_names(struct chart *chart)
{
    size_t longest = 0;
    pmu_each (line, &chart->report->lines) {
        for (size_t variant = 0; variant < chart->report->variant_count; variant++) {
            put_bar_name(&chart->text, chart->report, line, variant);
            longest = PMU_MAX(longest, chart->text.count);
            chart->text.count = 0;
        }
    }
    chart->left = 2 * MARGIN + CHARACTER_WIDTH * (double)longest;
}

// Returns the middle of the bar.
static double begin_bar(struct chart *chart, const struct pmu_report_line *line, size_t variant)
{
    double middle = chart->y + BAR_PITCH / 2.0;
    put_bar_name(&chart->text, chart->report, line, variant);
    put_text(chart, chart->left - 8, middle + 4, "text-anchor=\"end\"");
    chart->y += BAR_PITCH;
    return middle;
}

static void put_bar(struct chart *chart, struct scale scale, const struct pmu_report_line *line,
                    size_t variant)
{
    const struct pmu_value *value = pmu_report_value(chart->report, line, variant);
    double middle = begin_bar(chart, line, variant), zero = x_of(chart, scale, 0);
    if (!isnan(value->value))
        pmu_svg_box(&chart->body, zero, middle - BAR_HEIGHT / 2.0,
                    x_of(chart, scale, value->value) - zero, BAR_HEIGHT,
                    pmu_series_colour(variant));
    if (!isnan(value->interval.lo)) {
        double lo = x_of(chart, scale, value->interval.lo),
               hi = x_of(chart, scale, value->interval.hi);
        chart->has_error_bars = true;
        pmu_svg_line(&chart->body, lo, middle, hi, middle, "black");
        pmu_svg_line(&chart->body, lo, middle - 4, lo, middle + 4, "black");
        pmu_svg_line(&chart->body, hi, middle - 4, hi, middle + 4, "black");
    }
    int decimals =
        pmu_decimals_of_value(pmu_report_measure(chart->report, line), value, chart->digits);
    pmu_put_figure(&chart->text, value->value, decimals);
    pmu_put(&chart->text, " ");
    pmu_put_interval(&chart->text, value->value, value->interval, decimals);
    put_text(chart, chart->left + PLOT_WIDTH + 8, middle + 4, "");
}

static struct pmu_error *too_many_bars(size_t count)
{
    return pmu_misuse("a chart of %zu bars would be unreadable; keep at most %d with --top", count,
                      MOST_BARS);
}

static struct pmu_error *put_bar_panel(struct chart *chart, size_t measure)
{
    const struct pmu_metric_report *report = chart->report;
    size_t count = 0;
    struct scale scale = scale_of_measure(report, measure, &count);
    if (count > MOST_BARS)
        return too_many_bars(count);
    pmu_put_measure_label(&chart->text, &report->measures.at[measure], true);
    put_heading(chart);
    put_x_axis(chart, scale, BAR_PITCH * (double)count);
    pmu_each (line, &report->lines)
        for (size_t i = 0; line->measure == measure && i < report->variant_count; i++)
            if (pmu_report_value(report, line, i)->choice)
                put_bar(chart, scale, line, i);
    chart->y += 1.5 * LINE_HEIGHT;
    return NULL;
}

// ---- Stacked bars ----

static bool is_root(const struct pmu_measure *measure)
{
    return measure->has_value && pmu_is_topdown_node(measure->request.metric) &&
           !measure->request.metric->parent;
}

// How many roots come before a measure.
static size_t roots_before(const struct pmu_metric_report *report, size_t measure)
{
    size_t count = 0;
    for (size_t i = 0; i < measure; i++)
        count += is_root(&report->measures.at[i]);
    return count;
}

// Draws the stack if `scale` is not NULL, and returns its total.
static double put_stack(struct chart *chart, const struct scale *scale,
                        struct pmu_report_block block, size_t variant)
{
    const struct pmu_metric_report *report = chart->report;
    double total = 0, middle = scale ? begin_bar(chart, block.at, variant) : 0;
    pmu_each (line, &block) {
        double value = pmu_report_value(report, line, variant)->value;
        if (!is_root(pmu_report_measure(report, line)) || !(value > 0))
            continue;
        total += value;
        if (!scale)
            continue;
        double left = x_of(chart, *scale, total - value), right = x_of(chart, *scale, total);
        pmu_svg_box(&chart->body, left, middle - BAR_HEIGHT / 2.0, right - left, BAR_HEIGHT,
                    pmu_series_colour(roots_before(report, line->measure)));
        if (right - left < 4 * CHARACTER_WIDTH)
            continue;
        pmu_put_figure(&chart->text, value, 1);
        put_text(chart, (left + right) / 2, middle + 4, "text-anchor=\"middle\"");
    }
    return total;
}

// Returns how many stacks there are.
static size_t put_stacks(struct chart *chart, const struct scale *scale, double *highest)
{
    const struct pmu_metric_report *report = chart->report;
    size_t count = 0;
    pmu_each_block (block, report) {
        for (size_t variant = 0; variant < report->variant_count; variant++) {
            if (put_stack(chart, NULL, block, variant) == 0)
                continue;
            *highest = fmax(*highest, put_stack(chart, scale, block, variant));
            count++;
        }
    }
    return count;
}

static struct pmu_error *put_stacked_panel(struct chart *chart)
{
    const struct pmu_metric_report *report = chart->report;
    double highest = 0, x = chart->left;
    size_t count = put_stacks(chart, NULL, &highest);
    if (count > MOST_BARS)
        return too_many_bars(count);
    // Multiplexed parts add up to a little over the whole.
    struct scale scale = scale_for(0, highest > 101 ? highest : 100);
    pmu_put(&chart->text, "Top-down (% of slots)");
    put_heading(chart);
    put_x_axis(chart, scale, BAR_PITCH * (double)count);
    put_stacks(chart, &scale, &highest);
    chart->y += 2 * LINE_HEIGHT;
    for (size_t i = 0; i < report->measures.count; i++) {
        if (!is_root(&report->measures.at[i]))
            continue;
        pmu_put_measure_label(&chart->text, &report->measures.at[i], false);
        put_legend_item(chart, &x, pmu_series_colour(roots_before(report, i)));
    }
    chart->y += LINE_HEIGHT;
    return NULL;
}

// ---- Time series ----

struct point {
    uint32_t curve;
    double time;
    const struct pmu_value *value;
};

typedef PMU_VEC(struct point) point_vec;

static int compare_points(const void *left, const void *right)
{
    const struct point *a = left, *b = right;
    return a->curve != b->curve ? PMU_COMPARE(a->curve, b->curve) : PMU_COMPARE(a->time, b->time);
}

// A curve is named by the keys other than time, the core and the variant, each after a space.
static void gather_points(const struct pmu_metric_report *report, size_t measure,
                          size_t time_column, struct pmu_strings *curves, point_vec *points)
{
    const struct pmu_table *rows = &report->readings->rows;
    PMU_AUTO_BUFFER name = {0};
    pmu_each (line, &report->lines) {
        const struct pmu_cell *keys = pmu_table_row(rows, line->row);
        for (size_t variant = 0; line->measure == measure && variant < report->variant_count;
             variant++) {
            struct point point = {.value = pmu_report_value(report, line, variant)};
            if (!point.value->choice || !pmu_cell_number(keys[time_column], &point.time))
                continue;
            name.count = 0;
            for (size_t i = 0; i < rows->columns.count; i++) {
                pmu_put(&name, i == time_column ? "" : " ");
                pmu_put_cell(&name, i == time_column ? (struct pmu_cell){0} : keys[i]);
            }
            pmu_putf(&name, " %s ", report->shows_cores && line->core ? line->core : "");
            pmu_put_report_variant(&name, report, variant);
            point.curve = pmu_strings_intern(curves, pmu_buffer_span(&name)) - 1;
            pmu_vec_push(points, point);
        }
    }
    pmu_vec_sort(points, compare_points);
}

static double y_of(const struct chart *chart, struct scale scale, double value)
{
    return chart->y + PLOT_HEIGHT * (1 - share_of(scale, value));
}

// A missing value leaves a gap.
static void put_points(struct chart *chart, const point_vec *points, struct scale times,
                       struct scale values)
{
    pmu_each (point, points) {
        const struct pmu_value *value = point->value;
        const char *stroke = pmu_series_colour(point->curve);
        if (isnan(value->value))
            continue;
        double x = x_of(chart, times, point->time), y = y_of(chart, values, value->value);
        if (point > points->at && point[-1].curve == point->curve && !isnan(point[-1].value->value))
            pmu_svg_line(&chart->body, x_of(chart, times, point[-1].time),
                         y_of(chart, values, point[-1].value->value), x, y, stroke);
        chart->has_error_bars |= !isnan(value->interval.lo);
        if (!isnan(value->interval.lo))
            pmu_svg_line(&chart->body, x, y_of(chart, values, value->interval.lo), x,
                         y_of(chart, values, value->interval.hi), stroke);
        pmu_putf(&chart->body, "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"2.5\" fill=\"%s\"/>\n", x, y,
                 stroke);
    }
}

static struct pmu_error *put_time_panel(struct chart *chart, size_t measure, size_t time_column)
{
    PMU_AUTO(pmu_strings_deinit) struct pmu_strings curves = {0};
    PMU_AUTO_FREE point_vec points = {0};
    gather_points(chart->report, measure, time_column, &curves, &points);
    if (curves.count > MOST_CURVES + 1)
        return pmu_misuse("a chart of %zu curves would be unreadable; filter down to %d",
                          curves.count - 1, MOST_CURVES);
    double latest = 0, x = chart->left;
    pmu_each (point, &points)
        latest = fmax(latest, point->time);
    size_t count = 0;
    struct scale times = scale_for(0, latest),
                 values = scale_of_measure(chart->report, measure, &count);
    pmu_put_measure_label(&chart->text, &chart->report->measures.at[measure], true);
    put_heading(chart);
    chart->y += LINE_HEIGHT / 2.0;
    put_x_axis(chart, times, PLOT_HEIGHT);
    for (int tick = 0; tick < tick_count(values); tick++) {
        double y = y_of(chart, values, values.lo + tick * values.step);
        pmu_svg_line(&chart->body, chart->left, y, chart->left + PLOT_WIDTH, y, "#dddddd");
        put_tick(chart, values, tick);
        put_text(chart, chart->left - 8, y + 4, "text-anchor=\"end\" fill=\"#555555\"");
    }
    put_points(chart, &points, times, values);
    chart->y += PLOT_HEIGHT + 14;
    pmu_put(&chart->text, "Time (s)");
    put_text(chart, chart->left + PLOT_WIDTH + 24, chart->y, "fill=\"#555555\"");
    chart->y += LINE_HEIGHT;
    for (uint32_t id = 1; curves.count > 2 && id < curves.count; id++) {
        pmu_put_span(&chart->text, pmu_span_trim(pmu_strings_get(&curves, id)));
        put_legend_item(chart, &x, pmu_series_colour(id - 1));
    }
    return NULL;
}

// ---- The whole ----

static struct pmu_error *put_panels(struct chart *chart)
{
    const struct pmu_metric_report *report = chart->report;
    size_t time_column = 0;
    bool is_series = pmu_table_find_column(&report->readings->rows, "time", &time_column);
    bool is_stacked = !is_series && roots_before(report, report->measures.count) > 1;
    chart->left = AXIS_ROOM;
    if (!is_series)
        make_room_for_names(chart);
    if (is_stacked)
        PMU_TRY(put_stacked_panel(chart));
    for (size_t i = 0; i < report->measures.count; i++) {
        const struct pmu_request *request = &report->measures.at[i].request;
        if (!pmu_measure_is_shown(&report->measures.at[i]) ||
            (is_stacked && request->group && pmu_is_topdown_node(request->metric)))
            continue;
        PMU_TRY(is_series ? put_time_panel(chart, i, time_column) : put_bar_panel(chart, i));
    }
    return NULL;
}

static void chart_deinit(struct chart *chart)
{
    pmu_buffer_deinit(&chart->body);
    pmu_buffer_deinit(&chart->text);
}

struct pmu_error *pmu_put_chart(struct pmu_buffer *out, const struct pmu_metric_report *report,
                                const struct pmu_view_options *options,
                                const struct pmu_notes *notes)
{
    PMU_AUTO(chart_deinit) struct chart chart = {report, options->digits, .y = MARGIN / 2.0};
    if (options->render.caption) {
        pmu_put(&chart.text, options->render.caption);
        put_text(&chart, MARGIN, chart.y += LINE_HEIGHT, "font-size=\"15\" font-weight=\"bold\"");
        chart.y += LINE_HEIGHT / 2.0;
    }
    PMU_TRY(put_panels(&chart));
    if (chart.has_error_bars) {
        pmu_putf(&chart.text, "Error bars are %g%% confidence intervals.",
                 100 * report->options->confidence);
        put_text(&chart, MARGIN, chart.y += LINE_HEIGHT, "fill=\"#555555\"");
    }
    pmu_svg_open(out,
                 (struct pmu_svg_page){chart.left + PLOT_WIDTH + FIGURE_ROOM, chart.y + MARGIN, "",
                                       "svg{font-family:sans-serif;font-size:12px}"},
                 notes);
    pmu_put_span(out, pmu_buffer_span(&chart.body));
    pmu_put(out, "</svg>\n");
    return NULL;
}
