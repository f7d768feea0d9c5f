#include "formats/write/chart/marks.h"

#include <math.h>

enum {
    LABEL_DIGITS = 3,
    // Points.
    THICKEST_BAR = 26,
    LEAST_LABELLED_BAR = 7,
    LABEL_GAP = 2,
    LEAST_SYMBOL_DISTANCE = 5,
    SPARSE_SYMBOL_DISTANCE = 25, // on a curve whose points lie closer
};

static struct pmu_mark *begin_mark(struct pmu_panel *panel, enum pmu_mark_kind kind, size_t style)
{
    pmu_vec_push(&panel->marks, (struct pmu_mark){kind, style, panel->vertices.count});
    return &panel->marks.at[panel->marks.count - 1];
}

// To the newest mark.
static void add_vertex(struct pmu_panel *panel, double key, double value)
{
    pmu_vec_push(&panel->vertices, panel->is_sideways ? (struct pmu_vertex){value, key}
                                                      : (struct pmu_vertex){key, value});
    panel->marks.at[panel->marks.count - 1].count++;
}

static size_t style_of(struct pmu_panel *panel, const struct pmu_point *point)
{
    return panel->plot->series.at[point->series].style;
}

static double within_axis(const struct pmu_axis *axis, double value)
{
    return fmin(fmax(value, axis->start), axis->end);
}

static void add_error_bar(struct pmu_panel *panel, double key, const struct pmu_point *point,
                          size_t style)
{
    if (!(point->hi > point->lo))
        return;
    double lo = within_axis(panel->values, point->lo);
    double hi = within_axis(panel->values, point->hi);
    struct pmu_mark *bar = begin_mark(panel, PMU_MARK_ERROR_BAR, style);
    bar->is_open[0] = lo > point->lo;
    bar->is_open[1] = hi < point->hi;
    add_vertex(panel, key, lo);
    add_vertex(panel, key, hi);
}

static void add_label(struct pmu_panel *panel, double key, double value, const char *text,
                      enum pmu_label_place place, size_t style)
{
    struct pmu_mark *label = begin_mark(panel, PMU_MARK_LABEL, style);
    label->text = text;
    label->place = place;
    add_vertex(panel, key, value);
    if (panel->is_sideways)
        return;
    double height =
        place == PMU_LABEL_UPWARDS ? pmu_text_width(panel->lettering, text) : pmu_text_height(text);
    double top = pmu_axis_position(panel->values, value) + LABEL_GAP + height;
    panel->headroom = fmax(panel->headroom, top - panel->values->length);
}

static void add_box(struct pmu_panel *panel, const struct pmu_point *point, double middle,
                    double thickness, double from)
{
    begin_mark(panel, PMU_MARK_BOX, style_of(panel, point));
    add_vertex(panel, middle - thickness / 2, from);
    add_vertex(panel, middle + thickness / 2, from + point->value);
}

// ---- Bars ----

const char *pmu_bar_label(struct pmu_panel *panel, const struct pmu_point *point)
{
    struct pmu_arena *arena = &panel->lettering->arena;
    const struct pmu_plot *plot = panel->plot;
    double size = fabs(point->value);
    if (isnan(size))
        return "n/a";
    if (size >= 1e4 || (plot->decimals < 0 && (size < 0.1 || size >= 100)))
        return pmu_short_number(panel->lettering, point->value,
                                size >= 1e3 && size < 1e4 ? 4 : LABEL_DIGITS);
    int decimals = plot->decimals >= 0 ? plot->decimals : size < 10 ? 2 : 1;
    if (plot->decimals < 0 && plot->kind == PMU_PLOT_STACKED_BARS)
        decimals = 0;
    return pmu_arena_format(arena, "%s%.*f", point->value < 0 ? "−" : "", decimals, size);
}

static double category_length(struct pmu_panel *panel)
{
    return panel->keys->length / (double)panel->plot->categories.count;
}

// All of a plot's figures read the same way.
static enum pmu_label_place place_of_figures(struct pmu_panel *panel, double thickness)
{
    if (panel->is_sideways)
        return PMU_LABEL_RIGHT;
    double room = panel->plot->series.count > 1 ? thickness : category_length(panel);
    pmu_each (point, &panel->plot->points)
        if (pmu_text_width(panel->lettering, pmu_bar_label(panel, point)) > room)
            return PMU_LABEL_UPWARDS;
    return PMU_LABEL_ABOVE;
}

static void draw_bars(struct pmu_panel *panel)
{
    const struct pmu_plot *plot = panel->plot;
    double count = (double)plot->series.count, length = category_length(panel);
    double thickness = fmin(PMU_BAR_SHARE / count, THICKEST_BAR / length);
    enum pmu_label_place place = place_of_figures(panel, thickness * length);
    pmu_each (point, &plot->points) {
        double middle = point->key + thickness * ((double)point->series - (count - 1) / 2);
        if (!isnan(point->value))
            add_box(panel, point, middle, thickness, 0);
        add_error_bar(panel, middle, point, PMU_NO_STYLE);
        double end = within_axis(panel->values, fmax(fmax(point->value, point->hi), 0));
        if (isnan(point->value) || thickness * length >= LEAST_LABELLED_BAR)
            add_label(panel, middle, end, pmu_bar_label(panel, point), place, PMU_NO_STYLE);
    }
}

// A part below 0 takes no room. Nor does a missing one, so its stack gets a label that says so.
static void draw_stacked_bars(struct pmu_panel *panel)
{
    const struct pmu_plot *plot = panel->plot;
    PMU_AUTO_FREE double *ends = pmu_alloc(plot->categories.count, sizeof(*ends));
    PMU_AUTO_FREE bool *has_gap = pmu_alloc(plot->categories.count, sizeof(*has_gap));
    pmu_each (point, &plot->points) {
        double *end = &ends[(size_t)point->key];
        has_gap[(size_t)point->key] |= isnan(point->value);
        if (!(point->value > 0))
            continue;
        add_box(panel, point, point->key, PMU_BAR_SHARE, *end);
        const char *label = pmu_bar_label(panel, point);
        double room = pmu_axis_position(panel->values, point->value) - LABEL_GAP;
        if (pmu_text_width(panel->lettering, label) < room)
            add_label(panel, point->key, *end + point->value / 2, label, PMU_LABEL_INSIDE,
                      style_of(panel, point));
        *end += point->value;
    }
    for (size_t i = 0; i < plot->categories.count; i++)
        if (has_gap[i])
            add_label(panel, (double)i, ends[i], "n/a", PMU_LABEL_RIGHT, PMU_NO_STYLE);
}

// ---- Lines ----

// Of points that share one point's width of the page, only the lowest and the highest can be seen.
// Leaving out the others keeps a long log within TeX's memory.
static const struct pmu_point *add_extremes(struct pmu_panel *panel, const struct pmu_point *point,
                                            const struct pmu_point *end, pmu_u32_vec *shown)
{
    const struct pmu_point *lowest = point, *highest = point;
    double limit = pmu_axis_position(panel->keys, point->key) + 1;
    for (; point < end && pmu_axis_position(panel->keys, point->key) < limit; point++) {
        lowest = point->value < lowest->value ? point : lowest;
        highest = point->value > highest->value ? point : highest;
    }
    pmu_vec_push(shown, (uint32_t)(PMU_MIN(lowest, highest) - panel->plot->points.at));
    if (lowest != highest)
        pmu_vec_push(shown, (uint32_t)(PMU_MAX(lowest, highest) - panel->plot->points.at));
    return point;
}

static void draw_curve(struct pmu_panel *panel, const struct pmu_point *first,
                       const struct pmu_point *end)
{
    const struct pmu_point *points = panel->plot->points.at;
    PMU_AUTO_FREE pmu_u32_vec shown = {0};
    for (const struct pmu_point *point = first; point < end;)
        point = add_extremes(panel, point, end, &shown);
    pmu_each (i, &shown)
        add_error_bar(panel, points[*i].key, &points[*i], style_of(panel, first));

    double width =
        pmu_axis_position(panel->keys, end[-1].key) - pmu_axis_position(panel->keys, first->key);
    double distance = fmax(width, 1) / (double)PMU_MAX(shown.count - 1, 1);
    begin_mark(panel, PMU_MARK_CURVE, style_of(panel, first))->symbol_stride =
        distance < LEAST_SYMBOL_DISTANCE ? (size_t)(SPARSE_SYMBOL_DISTANCE / distance) : 1;
    pmu_each (i, &shown)
        add_vertex(panel, points[*i].key, points[*i].value);
}

// A missing value leaves a gap.
static void draw_lines(struct pmu_panel *panel)
{
    const struct pmu_point *first = panel->plot->points.at;
    const struct pmu_point *last = first + panel->plot->points.count;
    while (first < last) {
        const struct pmu_point *end = first;
        while (end < last && end->series == first->series && !isnan(end->value))
            end++;
        if (end > first)
            draw_curve(panel, first, end);
        first = PMU_MAX(end, first + 1);
    }
}

// ---- Histograms and timelines ----

static void draw_histograms(struct pmu_panel *panel)
{
    const struct pmu_plot *plot = panel->plot;
    enum pmu_mark_kind kind = panel->legend.kind;
    const struct pmu_point *last = plot->points.at + plot->points.count;
    pmu_each (bin, &plot->points) {
        if (bin == plot->points.at || bin[-1].series != bin->series || bin[-1].key_end < bin->key) {
            begin_mark(panel, kind, style_of(panel, bin));
            add_vertex(panel, bin->key, 0);
        }
        add_vertex(panel, bin->key, bin->value);
        add_vertex(panel, bin->key_end, bin->value);
        if (bin + 1 == last || bin[1].series != bin->series || bin->key_end < bin[1].key)
            add_vertex(panel, bin->key_end, 0);
    }
}

// The lowest position from `y` up at which a label has no earlier one in its way.
static double free_position(struct pmu_panel *panel, double x, double y, const char *text)
{
    double width = pmu_text_width(panel->lettering, text), height = pmu_text_height(text);
    pmu_each (other, &panel->marks) {
        if (other->kind != PMU_MARK_LABEL)
            continue;
        struct pmu_vertex at = panel->vertices.at[other->first];
        double reach = (width + pmu_text_width(panel->lettering, other->text)) / 2 + LABEL_GAP;
        double other_y = pmu_axis_position(&panel->y, at.y);
        if (fabs(pmu_axis_position(&panel->x, at.x) - x) < reach && fabs(other_y - y) < height - 1)
            return free_position(panel, x, other_y + height, text);
    }
    return y;
}

// The lowest position at which a label stands clear of the bins under it, and of other labels.
static double lowest_position(struct pmu_panel *panel, double x, const char *text)
{
    double half = pmu_text_width(panel->lettering, text) / 2, highest = 0;
    pmu_each (bin, &panel->plot->points)
        if (pmu_axis_position(panel->keys, bin->key_end) > x - half &&
            pmu_axis_position(panel->keys, bin->key) < x + half)
            highest = fmax(highest, bin->value);
    return free_position(panel, x, pmu_axis_position(panel->values, highest), text);
}

// A label moves to one side of its peak if that lets it come down by over a line.
static void label_peaks(struct pmu_panel *panel)
{
    static const double shifts[] = {0, 0.5, -0.5}; // in widths of the label
    const struct pmu_axis *keys = panel->keys;
    pmu_each (peak, &panel->plot->points) {
        if (!peak->text)
            continue;
        double width = pmu_text_width(panel->lettering, peak->text);
        double middle = pmu_axis_position(keys, (peak->key + peak->key_end) / 2);
        struct pmu_vertex best = {0, INFINITY};
        for (size_t i = 0; i < PMU_COUNT_OF(shifts); i++) {
            double x = fmax(middle + shifts[i] * width, width / 2 + LABEL_GAP);
            x = fmin(x, keys->length - width / 2);
            double y = lowest_position(panel, x, peak->text);
            if (y < best.y - PMU_LINE_HEIGHT)
                best = (struct pmu_vertex){x, y};
        }
        add_label(panel, pmu_axis_value_at(keys, best.x), pmu_axis_value_at(panel->values, best.y),
                  peak->text, PMU_LABEL_ABOVE,
                  panel->plot->series.count > 1 ? style_of(panel, peak) : PMU_NO_STYLE);
    }
}

// Each band runs forwards along its top, and back along the top of the one below.
static void draw_timeline(struct pmu_panel *panel)
{
    const struct pmu_plot *plot = panel->plot;
    size_t steps = plot->points.count / plot->series.count;
    PMU_AUTO_FREE double *below = pmu_alloc(steps, sizeof(*below));
    for (size_t series = 0; series < plot->series.count; series++) {
        const struct pmu_point *band = plot->points.at + series * steps;
        begin_mark(panel, PMU_MARK_AREA, style_of(panel, band));
        for (size_t i = 0; i < steps; i++) {
            add_vertex(panel, band[i].key, below[i] + band[i].value);
            add_vertex(panel, band[i].key_end, below[i] + band[i].value);
        }
        for (size_t i = steps; i--;) {
            add_vertex(panel, band[i].key_end, below[i]);
            add_vertex(panel, band[i].key, below[i]);
            below[i] += band[i].value;
        }
    }
}

static void draw_rules(struct pmu_panel *panel)
{
    const struct pmu_plot *plot = panel->plot;
    if (plot->is_relative) {
        begin_mark(panel, PMU_MARK_RULE, PMU_NO_STYLE);
        add_vertex(panel, panel->keys->start, 1);
        add_vertex(panel, panel->keys->end, 1);
    }
    if (plot->summaries) {
        double border = (double)(plot->categories.count - plot->summaries) - 0.5;
        begin_mark(panel, PMU_MARK_RULE, PMU_NO_STYLE);
        add_vertex(panel, border, panel->values->start);
        add_vertex(panel, border, panel->values->end);
    }
}

void pmu_draw_marks(struct pmu_panel *panel)
{
    draw_rules(panel);
    switch (panel->plot->kind) {
    case PMU_PLOT_BARS:
        draw_bars(panel);
        break;
    case PMU_PLOT_STACKED_BARS:
        draw_stacked_bars(panel);
        break;
    case PMU_PLOT_LINES:
        draw_lines(panel);
        break;
    case PMU_PLOT_HISTOGRAM:
        draw_histograms(panel);
        label_peaks(panel);
        break;
    case PMU_PLOT_TIMELINE:
        draw_timeline(panel);
        break;
    }
}
