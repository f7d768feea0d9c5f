#include "libtrace/metrics/statistics.h"

enum {
    MOST_ITERATIONS = 1000
};

// Beyond this, Student's distribution is the normal one to six digits.
static const double normal_freedom = 1e6;
// Keeps a bound finite, where two runs are asked for a very high confidence.
static const double greatest_factor = 1e100;

const char *pmu_center_name(enum pmu_center center)
{
    static const char *const names[PMU_CENTER_LIMIT] = {"mean", "median", "min"};
    return names[center];
}

static double away_from_zero(double x)
{
    return fabs(x) < 1e-300 ? 1e-300 : x;
}

// The regularized incomplete beta function, as a continued fraction by Lentz's method.
static double incomplete_beta(double a, double b, double x)
{
    if (x > (a + 1) / (a + b + 2))
        return 1 - incomplete_beta(b, a, 1 - x);
    double fraction = 1, c = 1, d = 0;
    for (int i = 1; i < MOST_ITERATIONS; i++) {
        double m = floor(i / 2.0);
        double term = i % 2 ? -(a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1))
                            : m * (b - m) * x / ((a + 2 * m - 1) * (a + 2 * m));
        d = 1 / away_from_zero(1 + term * d);
        c = away_from_zero(1 + term / c);
        fraction *= c * d;
        if (fabs(c * d - 1) < 1e-14)
            break;
    }
    return exp(lgamma(a + b) - lgamma(a) - lgamma(b) + a * log(x) + b * log1p(-x)) / a / fraction;
}

double pmu_student_tails(double t, double freedom)
{
    if (freedom > normal_freedom)
        return erfc(t / M_SQRT2);
    return incomplete_beta(freedom / 2, 0.5, freedom / (freedom + t * t));
}

static double density(double t, double freedom)
{
    if (freedom > normal_freedom)
        return exp(-t * t / 2) / sqrt(2 * M_PI);
    return exp(lgamma((freedom + 1) / 2) - lgamma(freedom / 2) -
               (freedom + 1) / 2 * log1p(t * t / freedom)) /
           sqrt(freedom * M_PI);
}

// The tails are convex, so from a start that is too low Newton's method climbs straight to the
// root.
double pmu_student_t(double confidence, double freedom)
{
    double t = sqrt(-M_PI / 2 * log1p(-confidence * confidence)); // just under the normal quantile
    for (int i = 0; i < MOST_ITERATIONS; i++) {
        double step =
            (pmu_student_tails(t, freedom) - (1 - confidence)) / (2 * density(t, freedom));
        t += step;
        if (fabs(step) < 1e-8 * t)
            break;
    }
    return t;
}

void pmu_variance_add(struct pmu_variance_sum *sum, double variance, double freedom)
{
    sum->variance += variance;
    if (variance > 0)
        sum->squares_per_freedom += variance * variance / freedom;
}

double pmu_freedom_of_sum(struct pmu_variance_sum sum)
{
    return sum.squares_per_freedom > 0 ? sum.variance * sum.variance / sum.squares_per_freedom
                                       : INFINITY;
}

struct pmu_bounds pmu_interval_of(struct pmu_estimate estimate, double confidence)
{
    double value = estimate.value;
    if (isnan(value) || !isfinite(estimate.variance))
        return pmu_no_bounds;
    double margin = pmu_student_t(confidence, estimate.freedom) * sqrt(estimate.variance);
    if (estimate.is_reciprocal) {
        double share = margin / value;
        return fabs(share) < 1 ? (struct pmu_bounds){value / (1 + share), value / (1 - share)}
                               : pmu_no_bounds;
    }
    if (!estimate.is_positive)
        return (struct pmu_bounds){value - margin, value + margin};
    double factor = fmin(exp(margin / value), greatest_factor);
    return (struct pmu_bounds){value / factor, value * factor};
}

static struct pmu_bounds negated(struct pmu_bounds bounds)
{
    return (struct pmu_bounds){-bounds.hi, -bounds.lo};
}

struct pmu_bounds pmu_quotient_of_bounds(struct pmu_estimate top, struct pmu_estimate bottom)
{
    if (isnan(top.interval.lo) || isnan(bottom.interval.lo))
        return pmu_no_bounds;
    struct pmu_bounds a = bottom.value < 0 ? negated(top.interval) : top.interval;
    struct pmu_bounds b = bottom.value < 0 ? negated(bottom.interval) : bottom.interval;
    double least = b.lo > 0 ? b.lo : 0;
    struct pmu_bounds quotient = {fmin(a.lo / least, a.lo / b.hi), fmax(a.hi / least, a.hi / b.hi)};
    if (a.lo <= b.hi && b.lo <= a.hi) // they may be equal, if only at or below 0
        return (struct pmu_bounds){fmin(quotient.lo, 1), fmax(quotient.hi, 1)};
    return quotient;
}

static bool is_sure_of_sign(struct pmu_estimate estimate)
{
    return estimate.interval.lo > 0 || estimate.interval.hi < 0;
}

// No factor leads to 0. So beside runs that are all 0, an estimate is judged by its difference.
static struct pmu_estimate beside(struct pmu_estimate estimate, struct pmu_estimate other,
                                  double confidence)
{
    if (estimate.is_positive && other.interval.lo == 0 && other.interval.hi == 0) {
        estimate.is_positive = false;
        estimate.interval = pmu_interval_of(estimate, confidence);
        if (estimate.interval.lo < 0)
            estimate.interval.lo = 0;
    }
    return estimate;
}

static struct pmu_bounds plain_interval_of(struct pmu_estimate estimate, double confidence)
{
    estimate.is_positive = false;
    return pmu_interval_of(estimate, confidence);
}

// A value that can hardly be told from 0, such as one sample in all the runs, is uncertain by a
// huge factor, which would hide any change. So one that lies clearly above it is judged by the
// plain intervals. Returns the least ratio that those allow then, or else 0.
static double least_rise(struct pmu_estimate from, struct pmu_estimate to, double confidence)
{
    if (!from.is_positive || !to.is_positive)
        return 0;
    struct pmu_bounds low = plain_interval_of(from, confidence);
    struct pmu_bounds high = plain_interval_of(to, confidence);
    return low.lo <= 0 && high.lo > low.hi ? high.lo / low.hi : 0;
}

static struct pmu_estimate divisor_of(struct pmu_estimate reciprocal, double confidence)
{
    double value = 1 / reciprocal.value;
    struct pmu_estimate divisor = {value, pmu_relative_variance(reciprocal) * value * value,
                                   reciprocal.freedom};
    divisor.interval = pmu_interval_of(divisor, confidence);
    return divisor;
}

struct pmu_bounds pmu_bounds_of_ratio(struct pmu_estimate top, struct pmu_estimate bottom,
                                      double confidence)
{
    if (top.is_reciprocal && bottom.is_reciprocal)
        return pmu_bounds_of_ratio(divisor_of(bottom, confidence), divisor_of(top, confidence),
                                   confidence);
    if (!is_sure_of_sign(top) || !is_sure_of_sign(bottom))
        return pmu_quotient_of_bounds(beside(top, bottom, confidence),
                                      beside(bottom, top, confidence));
    struct pmu_variance_sum sum = {0};
    pmu_variance_add(&sum, pmu_relative_variance(top), top.freedom);
    pmu_variance_add(&sum, pmu_relative_variance(bottom), bottom.freedom);
    double ratio = top.value / bottom.value;
    struct pmu_estimate size = {fabs(ratio), sum.variance * ratio * ratio, pmu_freedom_of_sum(sum),
                                .is_positive = true};
    struct pmu_bounds bounds = pmu_interval_of(size, confidence);
    if (bounds.lo <= 1 && bounds.hi >= 1)
        bounds = (struct pmu_bounds){fmax(bounds.lo, least_rise(bottom, top, confidence)),
                                     fmin(bounds.hi, 1 / least_rise(top, bottom, confidence))};
    return ratio < 0 ? negated(bounds) : bounds;
}
