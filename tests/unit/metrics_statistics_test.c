// Intervals: against tables, and by how often they cover the truth in a seeded simulation.
#include <stdio.h>

#include "formats/metrics/load.h"
#include "libtrace/metrics/bind.h"
#include "libtrace/reports/metrics/estimate.h"
#include "tests/support/random.h"
#include "tests/support/unit.h"

enum {
    TRIALS = 4000,
    MOST_RUNS = 30,
    CYCLES = 0,
    INSTRUCTIONS = 1,
};

static const double true_cycles = 1e9, true_ipc = 1.5, true_change = 1.2;

struct simulation {
    uint64_t seed;
    size_t runs;
    double samples; // that cycles are expected to give in a run; 0 if they are counted
    double skew;    // unless 0, the noise of instructions is log-normal, with this deviation
    enum pmu_center center;
};

static double random_poisson(uint64_t *seed, double mean)
{
    double count = -1;
    for (double time = 0; time < mean; count++) // NOLINT(bugprone-*)
        time -= log(1 - random_fraction(seed));
    return count;
}

// Its center is 1.
static double skewed_noise(struct simulation *simulation)
{
    double skew = simulation->skew, noise = exp(skew * random_normal(&simulation->seed));
    return simulation->center == PMU_CENTER_MEAN ? noise / exp(skew * skew / 2) : noise;
}

// Both events share the noise of the run, and each has some of its own. `scale` is on instructions.
static struct pmu_estimate measure(struct simulation *simulation, const struct pmu_formula *formula,
                                   double scale, double *sorted)
{
    enum pmu_series_kind kind = simulation->samples > 0 ? PMU_SERIES_SAMPLED : PMU_SERIES_COUNTED;
    const struct pmu_event_series series[] = {
        [CYCLES] = {.name = "cycles", .kind = kind},
        [INSTRUCTIONS] = {.name = "instructions", .kind = kind}};
    struct pmu_set_member one_run = {&(struct pmu_run_group){.runs = 1}};
    struct pmu_run_set set = {.members = {&one_run, 1}};
    struct pmu_amount readings[MOST_RUNS][2];
    struct pmu_run_in_row runs[MOST_RUNS];
    for (size_t run = 0; run < simulation->runs; run++) {
        double shared = 0.05 * random_normal(&simulation->seed);
        for (uint32_t event = CYCLES; event <= INSTRUCTIONS; event++) {
            double mean = event == CYCLES ? true_cycles : true_cycles * true_ipc * scale;
            struct pmu_amount *reading = &readings[run][event];
            *reading = (struct pmu_amount){.series = event, .parts = 1, .running_pct = 100};
            reading->value = mean * (1 + shared + 0.03 * scale * random_normal(&simulation->seed));
            if (simulation->skew > 0 && event == INSTRUCTIONS)
                reading->value = mean * skewed_noise(simulation);
            if (kind == PMU_SERIES_SAMPLED) {
                reading->period = true_cycles / simulation->samples;
                reading->samples = random_poisson(&simulation->seed, mean / reading->period);
                reading->value = reading->samples * reading->period;
            }
        }
        runs[run] = (struct pmu_run_in_row){&set, {readings[run], 2}};
    }
    PMU_AUTO(pmu_arena_deinit) struct pmu_arena arena = {0};
    struct pmu_question question = {formula,          series, runs,
                                    simulation->runs, 0.95,   simulation->center};
    struct pmu_evidence evidence = pmu_estimate(question, &arena).evidence;
    pmu_each (value, &evidence.sorted)
        *sorted++ = *value;
    return evidence.estimate;
}

static bool covers(struct pmu_bounds interval, double truth)
{
    return interval.lo <= truth && truth <= interval.hi;
}

static void check_coverage(struct simulation simulation, const char *name, double truth)
{
    PMU_AUTO_DEFINITIONS definitions = {0};
    assert_ok(
        pmu_load_metric_text(&definitions, "test", pmu_span_of("ipc = instructions / cycles")));
    const struct pmu_available_event available[] = {
        [CYCLES] = {"cycles"}, [INSTRUCTIONS] = {"instructions"}};
    PMU_AUTO_MATCHER matcher = pmu_event_matcher(
        &(struct pmu_bind_context){&definitions, .available = available, .available_count = 2});
    PMU_AUTO_FORMULA formula = {0};
    pmu_bind(&matcher, name, 0, &formula);
    double values = 0, changes = 0;
    for (int i = 0; i < TRIALS; i++) {
        double old[MOST_RUNS], new[MOST_RUNS];
        struct pmu_estimate baseline = measure(&simulation, &formula, 1, old);
        struct pmu_estimate other = measure(&simulation, &formula, true_change, new);
        values += covers(baseline.interval, truth);
        changes +=
            covers(simulation.center == PMU_CENTER_MEAN
                       ? pmu_bounds_of_ratio(other, baseline, 0.95)
                       : pmu_bounds_of_scale((struct pmu_sorted){new, simulation.runs},
                                             (struct pmu_sorted){old, simulation.runs}, 0.95),
                   true_change);
    }
    printf("# %s of %s, %zu runs, %.0f samples, skew %g: %.1f%% of values, %.1f%% of changes\n",
           pmu_center_name(simulation.center), name, simulation.runs, simulation.samples,
           simulation.skew, 100 * values / TRIALS, 100 * changes / TRIALS);
    // Ranks come in steps, so an interval of ranks may cover more than it promises.
    double most = simulation.center == PMU_CENTER_MEAN ? 0.97 : 0.99;
    assert_true(fmin(values, changes) >= 0.93 * TRIALS && fmax(values, changes) <= most * TRIALS);
}

TEST(intervals_cover_the_truth)
{
    static const struct simulation simulations[] = {{1, 3},     {2, 5},      {3, 10},   {4, 30},
                                                    {5, 1, 20}, {6, 1, 200}, {7, 5, 50}};
    for (size_t i = 0; i < PMU_COUNT_OF(simulations); i++) {
        check_coverage(simulations[i], "instructions", true_cycles * true_ipc);
        check_coverage(simulations[i], "ipc", true_ipc);
    }
}

TEST(intervals_cover_the_truth_of_skewed_runs)
{
    static const struct simulation simulations[] = {
        {8, 5, .skew = 0.25},
        {9, 5, .skew = 0.5},
        {10, 10, .skew = 0.5},
        {11, 30, .skew = 0.5},
        {12, 6, .skew = 1, PMU_CENTER_MEDIAN},
        {13, 10, .skew = 1, PMU_CENTER_MEDIAN},
        {14, 20, .skew = 1, PMU_CENTER_MEDIAN},
    };
    for (size_t i = 0; i < PMU_COUNT_OF(simulations); i++)
        check_coverage(simulations[i], "instructions", true_cycles * true_ipc);
}

TEST(quantiles_match_the_tables)
{
    assert_near(pmu_student_t(0.95, 1), 12.706205, 1e-6);
    assert_near(pmu_student_t(0.95, 2), 4.302653, 1e-6);
    assert_near(pmu_student_t(0.99, 9), 3.249836, 1e-6);
    assert_near(pmu_student_t(0.5, 1), 1, 1e-6);
    assert_near(pmu_student_t(0.95, 1000), 1.962339, 1e-6);
    assert_near(pmu_student_t(0.95, INFINITY), 1.959964, 1e-6);
}

static struct pmu_estimate signed_estimate(double value, double variance)
{
    struct pmu_estimate estimate = {value, variance, 4};
    estimate.interval = pmu_interval_of(estimate, 0.95);
    return estimate;
}

static bool leaves_out_one(struct pmu_bounds bounds)
{
    return bounds.lo > 1 || bounds.hi < 1;
}

TEST(a_baseline_that_may_be_zero_gives_no_upper_bound)
{
    struct pmu_estimate sure = signed_estimate(10, 0), unsure = signed_estimate(1, 1);
    assert_true(isinf(pmu_bounds_of_ratio(sure, unsure, 0.95).hi));
    assert_near(pmu_bounds_of_ratio(sure, unsure, 0.95).lo, 1 / 0.3776445, 1e-5);
    assert_near(pmu_bounds_of_ratio(unsure, sure, 0.95).hi, 0.3776445, 1e-6);
    assert_near(pmu_bounds_of_ratio(sure, sure, 0.95).hi, 1, 0);
}

TEST(a_ratio_and_its_reciprocal_agree_whatever_the_signs)
{
    uint64_t seed = 1;
    for (int i = 0; i < 2000; i++) {
        struct pmu_estimate pair[2];
        for (size_t j = 0; j < 2; j++) {
            double value = (double)random_below(&seed, 21) - 10;
            pair[j] = signed_estimate(value, (double)random_below(&seed, 4));
        }
        assert_int_equal(leaves_out_one(pmu_bounds_of_ratio(pair[0], pair[1], 0.95)),
                         leaves_out_one(pmu_bounds_of_ratio(pair[1], pair[0], 0.95)));
    }
}

static struct pmu_estimate mean_of_three(double value, double variance)
{
    struct pmu_estimate estimate = {value, variance, 2, .is_positive = true};
    estimate.interval = pmu_interval_of(estimate, 0.95);
    return estimate;
}

// The runs are 0, 0, 1 against 19, 20, 21, and against 0, 1, 2.
TEST(a_stray_sample_does_not_hide_a_change)
{
    struct pmu_estimate stray = mean_of_three(1.0 / 3, 1.0 / 9), hot = mean_of_three(20, 1.0 / 3);
    assert_near(pmu_bounds_of_ratio(hot, stray, 0.95).lo, 9.9097, 1e-3);
    assert_near(pmu_bounds_of_ratio(stray, hot, 0.95).hi, 1 / 9.9097, 1e-3);
    assert_false(leaves_out_one(pmu_bounds_of_ratio(mean_of_three(1, 1.0 / 3), stray, 0.95)));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(intervals_cover_the_truth),
        cmocka_unit_test(intervals_cover_the_truth_of_skewed_runs),
        cmocka_unit_test(quantiles_match_the_tables),
        cmocka_unit_test(a_baseline_that_may_be_zero_gives_no_upper_bound),
        cmocka_unit_test(a_ratio_and_its_reciprocal_agree_whatever_the_signs),
        cmocka_unit_test(a_stray_sample_does_not_hide_a_change),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
