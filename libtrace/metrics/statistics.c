#include "libtrace/metrics/statistics.h"

#include <math.h>

enum {
    MOST_ITERATIONS = 1000
};

static const struct pmu_bounds no_interval = {NAN, NAN};
// Beyond this, Student's distribution is the normal one to six digits.
static const double normal_freedom = 1e6;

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

// The probability of lying further than t from 0.
static double tails(double t, double freedom)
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
        double step = (tails(t, freedom) - (1 - confidence)) / (2 * density(t, freedom));
        t += step;
        if (fabs(step) < 1e-8 * t)
            break;
    }
    return t;
}

static struct pmu_bounds around_in_logarithms(double value, double relative_variance,
                                              double confidence)
{
    double factor = exp(pmu_student_t(confidence, INFINITY) * sqrt(relative_variance));
    return (struct pmu_bounds){value / factor, value * factor};
}

static double relative_variance_of(struct pmu_estimate estimate)
{
    return estimate.variance / (estimate.value * estimate.value);
}

struct pmu_bounds pmu_interval_of(struct pmu_estimate estimate, double confidence)
{
    if (isnan(estimate.value) || !isfinite(estimate.variance))
        return no_interval;
    if (estimate.is_skewed)
        return around_in_logarithms(estimate.value, relative_variance_of(estimate), confidence);
    double margin = pmu_student_t(confidence, estimate.freedom) * sqrt(estimate.variance);
    return (struct pmu_bounds){estimate.value - margin, estimate.value + margin};
}

// Fieller's interval: the ratios r for which estimate - r * baseline could be 0, by Welch's test.
struct pmu_bounds pmu_interval_of_change(struct pmu_estimate estimate, struct pmu_estimate baseline,
                                         double confidence)
{
    double change = estimate.value / baseline.value;
    if (!isfinite(change) || !isfinite(estimate.variance) || !isfinite(baseline.variance))
        return no_interval;
    if (estimate.is_skewed && baseline.is_skewed)
        return around_in_logarithms(
            change, relative_variance_of(estimate) + relative_variance_of(baseline), confidence);

    // The variances that each side gives the change.
    double own = estimate.variance / (baseline.value * baseline.value);
    double inherited = change * change * relative_variance_of(baseline);
    if (own + inherited == 0)
        return (struct pmu_bounds){change, change};
    double share = own / (own + inherited);
    double freedom =
        1 / (share * share / estimate.freedom + (1 - share) * (1 - share) / baseline.freedom);
    double t = pmu_student_t(confidence, freedom);
    double certainty = 1 - t * t * relative_variance_of(baseline);
    if (!(certainty > 0))
        return no_interval;
    double margin = t * sqrt(certainty * own + inherited);
    return (struct pmu_bounds){(change - margin) / certainty, (change + margin) / certainty};
}
