#include "formats/write/chart/scales.h"

#include <float.h>
#include <math.h>

#include "formats/write/table/numbers.h"
#include "libtrace/metrics/order_statistics.h"

enum {
    // An axis may be logarithmic if its numbers span such a factor.
    LEAST_SPAN_OF_KEYS = 8,
    LEAST_SPAN_OF_VALUES = 40,
    MOST_OWN_TICKS = 40,
    BINS = 80, // at most, in a histogram
};

typedef PMU_VEC(double) number_vec;

// The keys or the values that are there, ascending and each once.
static number_vec distinct_numbers(const struct pmu_plot *plot, bool of_keys)
{
    number_vec numbers = {0};
    pmu_each (point, &plot->points)
        if (of_keys || !isnan(point->value))
            pmu_vec_push(&numbers, of_keys ? point->key : point->value);
    if (!numbers.count)
        pmu_vec_push(&numbers, 0);
    pmu_vec_sort(&numbers, pmu_compare_reals);
    size_t kept = 1;
    pmu_each (number, &numbers)
        if (*number != numbers.at[kept - 1])
            numbers.at[kept++] = *number;
    numbers.count = kept;
    return numbers;
}

// Whether numbers span a wide factor, and most would crowd into the first third of a linear axis.
static bool call_for_logarithms(const number_vec *numbers, double least_span)
{
    double least = numbers->at[0], greatest = numbers->at[numbers->count - 1];
    double median = numbers->at[(numbers->count - 1) / 2] / 2 + numbers->at[numbers->count / 2] / 2;
    return least > 0 && greatest / least >= least_span && median - least < (greatest - least) / 3;
}

// Sets the title, and returns what to multiply numbers by. `typical` is to read well.
static double choose_unit(struct pmu_panel *panel, struct pmu_axis *axis,
                          struct pmu_quantity quantity, double typical)
{
    struct pmu_scale scale = pmu_scale_for(quantity.unit, typical, typical);
    // A plain count is shorter and clearer as "20M" at a tick.
    if (!quantity.unit)
        scale = (struct pmu_scale){1, ""};
    const char *note = axis->is_logarithmic ? "log scale" : "";
    const char *detail = pmu_arena_format(&panel->lettering->arena, "%s%s%s", scale.unit,
                                          *scale.unit && *note ? ", " : "", note);
    axis->title = *detail
                      ? pmu_arena_format(&panel->lettering->arena, "%s (%s)", quantity.name, detail)
                      : quantity.name;
    return scale.factor;
}

// ---- Keys ----

// Leaves room for the symbols at both ends.
static void widen(struct pmu_axis *axis)
{
    static const double margin = 0.04;
    if (axis->is_logarithmic) {
        double factor = exp(margin * (log(axis->end) - log(axis->start)));
        axis->start = fmax(axis->start / factor, DBL_TRUE_MIN);
        axis->end = fmin(axis->end * factor, DBL_MAX);
        return;
    }
    double room = margin * axis->end - margin * axis->start;
    room = room > 0 ? room : axis->end != 0 ? fabs(axis->end) : 1;
    axis->start = fmax(axis->start - room, -DBL_MAX);
    axis->end = fmin(axis->end + room, DBL_MAX);
}

// Joins the points of a histogram into bins of whole keys that are wide enough to see. The bins
// tile the axis in the same way for each series.
static void join_into_bins(struct pmu_plot *plot, const struct pmu_axis *axis)
{
    struct pmu_axis bins = {axis->start, axis->end, axis->is_logarithmic, .length = BINS};
    size_t kept = 0;
    double from = 0, to = 0;
    pmu_each (point, &plot->points) {
        struct pmu_point *bin = kept ? &plot->points.at[kept - 1] : NULL;
        if (bin && bin->series == point->series && point->key < to) {
            bin->value += point->value;
            bin->text = bin->text ? bin->text : point->text;
            continue;
        }
        if (!bin || bin->series != point->series)
            to = axis->start;
        while (to < point->key) {
            from = to;
            double next = pmu_axis_value_at(&bins, pmu_axis_position(&bins, from) + 1);
            to = fmin(from + ceil(next - from), axis->end);
        }
        plot->points.at[kept++] =
            (struct pmu_point){point->series, from, to, point->value, NAN, NAN, point->text};
    }
    plot->points.count = kept;
}

static void frame_histogram(struct pmu_axis *axis)
{
    double least = axis->start, greatest = axis->end;
    axis->is_logarithmic = greatest > LEAST_SPAN_OF_VALUES * least;
    axis->start = (axis->is_logarithmic ? fmax(1, floor(least / 2)) : 0) - 0.5;
    axis->end = fmax(10, ceil(greatest * (axis->is_logarithmic ? 1.5 : 1.1))) + 0.5;
}

void pmu_scale_keys(struct pmu_panel *panel)
{
    struct pmu_plot *plot = panel->plot;
    struct pmu_axis *axis = panel->keys;
    if (plot->categories.count) {
        double last = (double)plot->categories.count - 0.5;
        axis->start = panel->is_sideways ? last : -0.5;
        axis->end = panel->is_sideways ? -0.5 : last;
        axis->title = plot->key.name;
        return;
    }
    PMU_AUTO_FREE number_vec keys = distinct_numbers(plot, true);
    axis->start = keys.at[0];
    axis->end = keys.at[keys.count - 1];
    if (plot->kind == PMU_PLOT_HISTOGRAM) {
        frame_histogram(axis);
        join_into_bins(plot, axis);
    } else if (plot->kind == PMU_PLOT_TIMELINE) {
        axis->end = plot->points.at[plot->points.count - 1].key_end;
    } else {
        axis->is_logarithmic = call_for_logarithms(&keys, LEAST_SPAN_OF_KEYS);
        widen(axis);
    }
    double factor = choose_unit(panel, axis, plot->key, axis->end);
    axis->start *= factor;
    axis->end *= factor;
    pmu_each (point, &plot->points) {
        point->key *= factor;
        point->key_end *= factor;
    }
}

// Ticks at the keys themselves, as the user wrote them. False if that would not serve.
static bool add_own_ticks(struct pmu_panel *panel)
{
    static const double widest_label = 45;
    struct pmu_axis *axis = panel->keys;
    PMU_AUTO_FREE number_vec keys = distinct_numbers(panel->plot, true);
    if (panel->plot->kind != PMU_PLOT_LINES || keys.count > MOST_OWN_TICKS)
        return false;
    pmu_each (key, &keys) {
        const struct pmu_point *point = panel->plot->points.at;
        while (point->key != *key)
            point++;
        if (!point->text || pmu_text_width(panel->lettering, point->text) > widest_label)
            return false;
        pmu_vec_push(&axis->ticks, (struct pmu_tick){*key, point->text});
    }
    if (axis->is_logarithmic)
        pmu_axis_thin_ticks(axis, panel->lettering);
    return pmu_axis_labels_fit(axis, panel->lettering);
}

void pmu_add_key_ticks(struct pmu_panel *panel)
{
    const struct pmu_plot *plot = panel->plot;
    panel->keys->ticks.count = 0;
    for (size_t i = 0; i < plot->categories.count; i++)
        pmu_vec_push(&panel->keys->ticks, (struct pmu_tick){(double)i, plot->categories.at[i]});
    if (!plot->categories.count && !add_own_ticks(panel))
        pmu_axis_add_round_ticks(panel->keys, panel->lettering, false);
}

// ---- Values ----

static double highest_stack(const struct pmu_plot *plot)
{
    PMU_AUTO_FREE number_vec keys = distinct_numbers(plot, true);
    double highest = 0;
    pmu_each (key, &keys) {
        double sum = 0;
        pmu_each (point, &plot->points)
            sum += point->key == *key && point->value > 0 ? point->value : 0;
        highest = fmax(highest, sum);
    }
    return fmin(highest, DBL_MAX);
}

// One wide interval must not flatten all the values, so the axis follows it only so far. Nor does
// it go below 0 for values that do not.
static void make_room_for_intervals(const struct pmu_plot *plot, struct pmu_axis *axis)
{
    double span = fmax(axis->end - axis->start, fabs(axis->end) / 2);
    double lowest = axis->is_logarithmic ? axis->start / 2 : axis->start - span;
    double highest = fmin(axis->end + span, DBL_MAX);
    lowest = fmax(lowest, axis->start >= 0 ? 0 : -DBL_MAX);
    pmu_each (point, &plot->points) {
        if (isfinite(point->lo))
            axis->start = fmin(axis->start, fmax(point->lo, lowest));
        if (isfinite(point->hi))
            axis->end = fmax(axis->end, fmin(point->hi, highest));
    }
}

void pmu_scale_values(struct pmu_panel *panel)
{
    struct pmu_plot *plot = panel->plot;
    struct pmu_axis *axis = panel->values;
    PMU_AUTO_FREE number_vec values = distinct_numbers(plot, false);
    bool is_line = plot->kind == PMU_PLOT_LINES;
    bool is_stacked = plot->kind == PMU_PLOT_STACKED_BARS || plot->kind == PMU_PLOT_TIMELINE;
    double least = is_stacked ? 0 : values.at[0];
    double greatest = is_stacked ? highest_stack(plot) : values.at[values.count - 1];
    axis->has_grid = true;
    bool is_share = plot->value.unit && strcmp(plot->value.unit, "%") == 0;
    axis->is_logarithmic =
        is_line && !is_share && call_for_logarithms(&values, LEAST_SPAN_OF_VALUES);
    double factor = choose_unit(panel, axis, plot->value,
                                axis->is_logarithmic ? least : fmax(-least, greatest));
    pmu_each (point, &plot->points) {
        point->value *= factor;
        point->lo *= factor;
        point->hi *= factor;
    }
    axis->start = fmin(least * factor, plot->is_relative ? 1 : INFINITY);
    axis->end = fmax(greatest * factor, plot->is_relative ? 1 : -INFINITY);
    // A line of changes is read against 1, and all else against 0.
    if (!axis->is_logarithmic && !(is_line && plot->is_relative)) {
        axis->start = fmin(axis->start, 0);
        axis->end = fmax(axis->end, 0);
    }
    make_room_for_intervals(plot, axis);
    // Multiplexed shares add up to a little over the whole, which is not worth another step.
    if (plot->kind == PMU_PLOT_STACKED_BARS)
        axis->end = fmax(axis->end, 100);
    else
        pmu_axis_round_ends(axis);
}
