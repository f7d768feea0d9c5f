// Medians, outliers and drift: against SciPy's figures, and in seeded simulations.
#include <stdio.h>

#include "libtrace/base/vec.h"
#include "libtrace/metrics/anomalies.h"
#include "tests/support/random.h"
#include "tests/support/unit.h"

enum {
    MOST_RUNS = 60,
    CELLS = 18, // of a suite: 6 benchmarks in 3 variants
    SUITES = 500,
};

static const double risk_per_suite = 0.002;

static struct pmu_sorted sorted(double *values, size_t count)
{
    qsort(values, count, sizeof(*values), pmu_compare_reals);
    return (struct pmu_sorted){values, count};
}

// Values without ties, which SciPy can be given too.
static struct pmu_sorted powers(double *values, size_t count, double first, double factor)
{
    for (size_t i = 0; i < count; i++)
        values[i] = first * pow(factor, (double)i);
    return (struct pmu_sorted){values, count};
}

// As scipy.stats.binom gives them.
TEST(a_median_lies_between_the_ranks_of_the_binomial_distribution)
{
    static const size_t ranks[][2] = {{6, 1}, {8, 1}, {9, 2}, {10, 2}, {20, 6}, {60, 22}};
    double values[MOST_RUNS];
    for (size_t i = 0; i < PMU_COUNT_OF(ranks); i++) {
        size_t count = ranks[i][0], rank = ranks[i][1];
        struct pmu_estimate median = pmu_median_of(powers(values, count, 1, 1.1), 0.95);
        assert_near(median.interval.lo, values[rank - 1], 0);
        assert_near(median.interval.hi, values[count - rank], 0);
    }
    assert_true(isnan(pmu_median_of(powers(values, 5, 1, 2), 0.95).interval.lo));
    assert_near(pmu_median_of(powers(values, 4, 1, 2), 0.95).value, 3, 0);
    assert_int_equal(pmu_fewest_for_median(0.95), 6);
    assert_int_equal(pmu_fewest_for_median(0.99), 8);
}

// At these factors, the p-value of scipy.stats.mannwhitneyu crosses 0.05.
TEST(the_scale_is_what_the_mann_whitney_test_allows)
{
    static const struct {
        size_t top, bottom;
        struct pmu_bounds bounds;
    } cases[] = {
        {4, 4, {1.7425689, 2.1918256}},   {10, 10, {1.6389106, 2.1247733}},
        {3, 17, {1.0674489, 1.9102197}},  {20, 25, {1.2624410, 1.8795037}},
        {60, 55, {1.0840146, 1.8713944}},
    };
    double top[MOST_RUNS], bottom[MOST_RUNS];
    for (size_t i = 0; i < PMU_COUNT_OF(cases); i++) {
        struct pmu_bounds bounds = pmu_bounds_of_scale(
            powers(top, cases[i].top, 2, 1.031), powers(bottom, cases[i].bottom, 1, 1.047), 0.95);
        assert_near(bounds.lo, cases[i].bounds.lo, 1e-6);
        assert_near(bounds.hi, cases[i].bounds.hi, 1e-6);
    }
    assert_true(isnan(pmu_bounds_of_scale(powers(top, 3, 9, 2), powers(bottom, 4, 1, 2), 0.95).lo));
}

TEST(outliers_do_not_hide_each_other)
{
    double values[] = {1.013, 0.991, 1.024, 3.02, 0.978, 1.002, 3.11, 0.987, 0.203, 1.008, 1, 0.99};
    struct pmu_bounds usual =
        pmu_bounds_of_usual_values(sorted(values, PMU_COUNT_OF(values)), 0, 1e-4);
    assert_near(usual.lo, 0.978, 0);
    assert_near(usual.hi, 1.024, 0);
}

TEST(one_step_of_a_coarse_clock_is_no_outlier)
{
    double ticks[] = {0.01, 0.01, 0.01, 0.01, 0.01, 0.01, 0.01, 0.02};
    double counts[] = {0, 0, 0, 0, 0, 0, 0, 1};
    assert_near(pmu_bounds_of_usual_values(sorted(ticks, 8), 0, risk_per_suite).hi, 0.02, 0);
    assert_near(pmu_bounds_of_usual_values(sorted(counts, 8), 0, risk_per_suite).hi, 1, 0);
}

struct alarms {
    bool of_outliers, of_drift;
};

static struct alarms check_clean_suite(uint64_t *seed, size_t runs, double spread)
{
    struct alarms alarms = {0};
    struct pmu_trend trend = {0};
    for (int cell = 1; cell <= CELLS; cell++) {
        double values[MOST_RUNS];
        struct pmu_trend_point points[MOST_RUNS];
        for (size_t run = 0; run < runs; run++) {
            points[run] = (struct pmu_trend_point){(double)run, spread * random_normal(seed)};
            values[run] = exp(points[run].value);
        }
        struct pmu_bounds usual =
            pmu_bounds_of_usual_values(sorted(values, runs), 0, risk_per_suite / CELLS);
        alarms.of_outliers |= usual.lo > values[0] || usual.hi < values[runs - 1];
        pmu_trend_add(&trend, points, runs);
        if (cell % 3 == 0) {
            alarms.of_drift |= pmu_trend_slope(&trend, risk_per_suite * 3 / CELLS) != 0;
            trend = (struct pmu_trend){0};
        }
    }
    return alarms;
}

TEST(clean_suites_seldom_raise_an_alarm)
{
    static const size_t runs[] = {5, 10, 30};
    uint64_t seed = 1;
    for (size_t i = 0; i < PMU_COUNT_OF(runs); i++) {
        double outliers = 0, drifts = 0;
        for (int suite = 0; suite < SUITES; suite++) {
            struct alarms alarms = check_clean_suite(&seed, runs[i], 0.25);
            outliers += alarms.of_outliers;
            drifts += alarms.of_drift;
        }
        printf("# %zu runs: outliers in %.1f%% of suites, drift in %.1f%%\n", runs[i],
               100 * outliers / SUITES, 100 * drifts / SUITES);
        assert_true(outliers <= 0.01 * SUITES && drifts <= 0.01 * SUITES);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_median_lies_between_the_ranks_of_the_binomial_distribution),
        cmocka_unit_test(the_scale_is_what_the_mann_whitney_test_allows),
        cmocka_unit_test(outliers_do_not_hide_each_other),
        cmocka_unit_test(one_step_of_a_coarse_clock_is_no_outlier),
        cmocka_unit_test(clean_suites_seldom_raise_an_alarm),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
