#include "formats/write/chart/axis.h"

#include <float.h>
#include <math.h>

enum {
    // At most, on a linear axis.
    STEPS_WITH_GRID = 6,
    STEPS_WITHOUT_GRID = 9,
    TICK_DIGITS = 12,
    // Points.
    LABEL_GAP = 4,
    LEAST_TICK_DISTANCE = 14,
};

static const double rounding = 1e-9;

// Halving keeps the difference of two huge numbers finite.
static double linear_form(const struct pmu_axis *axis, double value)
{
    return axis->is_logarithmic ? log10(value) : value / 2;
}

double pmu_axis_position(const struct pmu_axis *axis, double value)
{
    double start = linear_form(axis, axis->start);
    return (linear_form(axis, value) - start) / (linear_form(axis, axis->end) - start) *
           axis->length;
}

double pmu_axis_value_at(const struct pmu_axis *axis, double position)
{
    double share = position / axis->length;
    return axis->is_logarithmic ? axis->start * pow(axis->end / axis->start, share)
                                : axis->start + (axis->end - axis->start) * share;
}

// The least of 1, 2, 5, 10, 20 and so on, or of their tenths, that is no less than `value`.
static double round_up(double value)
{
    double power = pow(10, floor(log10(value))), first = value / power - rounding;
    return fmin(power * (first <= 1 ? 1 : first <= 2 ? 2 : first <= 5 ? 5 : 10), DBL_MAX);
}

static double usual_step(const struct pmu_axis *axis)
{
    double steps = axis->has_grid ? STEPS_WITH_GRID : STEPS_WITHOUT_GRID;
    return round_up(fmax(axis->end / steps - axis->start / steps, DBL_MIN));
}

void pmu_axis_round_ends(struct pmu_axis *axis)
{
    if (axis->is_logarithmic) {
        axis->start = fmin(1 / round_up(1 / fmax(axis->start, DBL_MIN)), axis->start);
        axis->end = round_up(axis->end);
        return;
    }
    if (axis->start == axis->end)
        axis->end += fmax(fabs(axis->end), 1);
    double step = usual_step(axis);
    axis->start = fmax(floor(axis->start / step + rounding) * step, -DBL_MAX);
    axis->end = fmin(fmax(ceil(axis->end / step - rounding) * step, axis->start + step), DBL_MAX);
}

static void add_tick(struct pmu_axis *axis, struct pmu_lettering *lettering, double value)
{
    double position = pmu_axis_position(axis, value);
    if (position > -0.01 && position < axis->length + 0.01)
        pmu_vec_push(&axis->ticks,
                     (struct pmu_tick){value, pmu_short_number(lettering, value, TICK_DIGITS)});
}

// At the powers of ten, and between them where there are few.
static void add_logarithmic_ticks(struct pmu_axis *axis, struct pmu_lettering *lettering)
{
    double first = log10(axis->start), last = log10(axis->end);
    double decade = axis->length / (last - first);
    int stride = (int)ceil(LEAST_TICK_DISTANCE / decade);
    for (int power = (int)floor(first / stride) * stride; power <= last + 1; power += stride) {
        add_tick(axis, lettering, pow(10, power));
        if (decade * log10(2) >= LEAST_TICK_DISTANCE) {
            add_tick(axis, lettering, 2 * pow(10, power));
            add_tick(axis, lettering, 5 * pow(10, power));
        }
    }
}

void pmu_axis_add_round_ticks(struct pmu_axis *axis, struct pmu_lettering *lettering,
                              bool is_vertical)
{
    axis->ticks.count = 0;
    if (axis->is_logarithmic) {
        add_logarithmic_ticks(axis, lettering);
    } else {
        double step = usual_step(axis), first = ceil(axis->start / step - rounding);
        for (int i = 0; i <= STEPS_WITHOUT_GRID; i++)
            add_tick(axis, lettering, (first + i) * step);
    }
    if (!is_vertical)
        pmu_axis_thin_ticks(axis, lettering);
}

static bool fit_at_stride(const struct pmu_axis *axis, const struct pmu_lettering *lettering,
                          size_t stride)
{
    double free_from = -INFINITY;
    for (size_t i = 0; i < axis->ticks.count; i += stride) {
        double middle = pmu_axis_position(axis, axis->ticks.at[i].value);
        double half = pmu_text_width(lettering, axis->ticks.at[i].label) / 2;
        if (middle - half < free_from)
            return false;
        free_from = middle + half + LABEL_GAP;
    }
    return true;
}

bool pmu_axis_labels_fit(const struct pmu_axis *axis, const struct pmu_lettering *lettering)
{
    return fit_at_stride(axis, lettering, 1);
}

void pmu_axis_thin_ticks(struct pmu_axis *axis, const struct pmu_lettering *lettering)
{
    size_t stride = 1, kept = 0;
    while (!fit_at_stride(axis, lettering, stride))
        stride++;
    for (size_t i = 0; i < axis->ticks.count; i += stride)
        axis->ticks.at[kept++] = axis->ticks.at[i];
    axis->ticks.count = kept;
}
