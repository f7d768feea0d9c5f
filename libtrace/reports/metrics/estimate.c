#include "libtrace/reports/metrics/estimate.h"

#include "libtrace/model/count.h"
#include "libtrace/model/event_name.h"
#include "libtrace/model/names.h"
#include "libtrace/reports/metrics/term_amounts.h"

// A term over the runs that have it.
struct term_total {
    struct pmu_amount sum;
    double weight;
    size_t runs;
};

void pmu_estimator_deinit(struct pmu_estimator *estimator)
{
    pmu_vec_deinit(&estimator->amounts);
    pmu_vec_deinit(&estimator->weights);
    pmu_vec_deinit(&estimator->means);
    pmu_vec_deinit(&estimator->slopes);
    pmu_vec_deinit(&estimator->results);
    pmu_vec_deinit(&estimator->of_run);
    pmu_vec_deinit(&estimator->sorted);
    pmu_vec_deinit(&estimator->groups);
}

static struct term_total total_of(const struct pmu_estimation *estimation, size_t term)
{
    struct term_total total = {0};
    for (size_t run = 0; run < estimation->run_count; run++) {
        const struct pmu_amount *amount = pmu_term_amount(estimation, run, term);
        pmu_amount_add(&total.sum, amount);
        if (!amount->parts)
            continue;
        total.sum.series = amount->series;
        total.sum.period = fmax(total.sum.period, amount->period);
        total.weight += *pmu_term_weight(estimation, run, term);
        total.runs++;
    }
    return total;
}

static bool is_sampled(const struct pmu_estimation *estimation, const struct term_total *total)
{
    const struct pmu_event_series *series = &estimation->estimator->series[total->sum.series];
    return series->kind == PMU_SERIES_SAMPLED && !pmu_event_is_exact(series->name);
}

// ---- Uncertainty ----

// The formula's value with one term changed.
static double value_with(const struct pmu_estimation *estimation, size_t term, double amount)
{
    struct pmu_estimator *estimator = estimation->estimator;
    double mean = estimator->means.at[term];
    estimator->means.at[term] = amount;
    double value =
        pmu_formula_evaluate(estimation->formula, estimator->means.at, estimator->results.at);
    estimator->means.at[term] = mean;
    return value;
}

static void find_slopes(const struct pmu_estimation *estimation)
{
    struct pmu_estimator *estimator = estimation->estimator;
    for (size_t term = 0; term < estimation->term_count; term++) {
        double mean = estimator->means.at[term], step = mean != 0 ? fabs(mean) * 1e-6 : 1e-6;
        double above = mean + step, below = mean - step;
        estimator->slopes.at[term] =
            (value_with(estimation, term, above) - value_with(estimation, term, below)) /
            (above - below);
    }
}

// The delta method: each run pulls the value by the slope times its deviation in each term. Terms
// that rise and fall together cancel within a run, as they do in the value.
static double variance_over_runs(const struct pmu_estimation *estimation,
                                 const struct term_total *totals)
{
    const struct pmu_estimator *estimator = estimation->estimator;
    double variance = 0;
    for (size_t run = 0; run < estimation->run_count; run++) {
        double pull = 0;
        for (size_t term = 0; term < estimation->term_count; term++) {
            const struct pmu_amount *amount = pmu_term_amount(estimation, run, term);
            double runs = (double)totals[term].runs;
            double deviation =
                amount->value - *pmu_term_weight(estimation, run, term) * estimator->means.at[term];
            if (amount->parts && deviation != 0)
                pull += estimator->slopes.at[term] * deviation / totals[term].weight *
                        sqrt(runs / (runs - 1));
        }
        estimator->of_run.at[run].pull = pull;
        variance += pull * pull;
    }
    // What is left of equal runs is rounding.
    return sqrt(variance) > PMU_ROUNDING * fabs(estimation->outcome.estimate.value) ? variance : 0;
}

// The number of samples is taken to be a Poisson count.
static double variance_of_sampling(const struct pmu_estimation *estimation,
                                   const struct term_total *totals)
{
    double variance = 0;
    for (size_t term = 0; term < estimation->term_count; term++) {
        double pull =
            estimation->estimator->slopes.at[term] * estimation->estimator->means.at[term];
        if (is_sampled(estimation, &totals[term]) && totals[term].sum.samples > 0)
            variance += pull * pull / totals[term].sum.samples;
    }
    return variance;
}

// No sample at all leaves room for a few: widens the interval, and the variance to match.
static void allow_for_unseen(struct pmu_estimation *estimation, const struct term_total *totals)
{
    struct pmu_estimate *estimate = &estimation->outcome.estimate;
    double confidence = estimation->estimator->confidence, unseen = -log((1 - confidence) / 2);
    for (size_t term = 0; term < estimation->term_count; term++) {
        const struct term_total *total = &totals[term];
        if (!is_sampled(estimation, total) || total->sum.samples > 0)
            continue;
        double bound = value_with(estimation, term, unseen * total->sum.period / total->weight);
        if (total->sum.period == 0 || isnan(bound)) {
            estimate->interval = pmu_no_bounds;
            estimate->variance = NAN;
            return;
        }
        double deviation = (bound - estimate->value) / pmu_student_t(confidence, INFINITY);
        estimate->variance += deviation * deviation;
        estimate->interval = (struct pmu_bounds){fmin(estimate->interval.lo, bound),
                                                 fmax(estimate->interval.hi, bound)};
    }
}

static enum pmu_sign sign_of(const struct pmu_estimation *estimation)
{
    for (size_t run = 0; run < estimation->run_count; run++)
        for (size_t term = 0; term < estimation->term_count; term++)
            if (pmu_term_amount(estimation, run, term)->value < 0)
                return PMU_SIGN_ANY;
    return pmu_formula_sign(estimation->formula);
}

// NaN if the run lacks a term. `terms` is room for them.
static double value_in_run(const struct pmu_estimation *estimation, size_t run, double *terms)
{
    for (size_t term = 0; term < estimation->term_count; term++) {
        const struct pmu_amount *amount = pmu_term_amount(estimation, run, term);
        if (!amount->parts)
            return NAN;
        terms[term] = amount->value;
    }
    return pmu_formula_evaluate(estimation->formula, terms, estimation->estimator->results.at);
}

// No factor leads to 0, so the noise of such runs is a difference.
static bool is_zero_in_some_run(const struct pmu_estimation *estimation)
{
    PMU_AUTO_FREE double *terms = pmu_alloc(estimation->term_count, sizeof(*terms));
    for (size_t run = 0; run < estimation->run_count; run++)
        if (value_in_run(estimation, run, terms) == 0)
            return true;
    return false;
}

static void find_uncertainty(struct pmu_estimation *estimation, const struct term_total *totals,
                             size_t fewest_runs)
{
    struct pmu_measurement *outcome = &estimation->outcome;
    struct pmu_estimate *estimate = &outcome->estimate;
    bool has_samples = !isnan(outcome->fewest_samples);
    uint32_t repeats = estimation->run_count == 1 ? estimation->runs[0].set->folded_runs : 0;
    outcome->uses_spread = repeats > 1 && estimation->term_count == 1 && totals[0].sum.spread > 0;
    if (fewest_runs < 2 && !has_samples && !outcome->uses_spread)
        return;
    find_slopes(estimation);
    if (outcome->uses_spread) {
        estimate->variance = pow(estimation->estimator->slopes.at[0] * totals[0].sum.spread, 2);
        estimate->freedom = repeats - 1;
        outcome->runs = repeats;
    } else if (fewest_runs >= 2) {
        estimate->variance = variance_over_runs(estimation, totals);
        estimate->freedom = (double)fewest_runs - 1;
    }
    // Runs that took the same few samples are no proof of precision.
    outcome->is_by_samples = has_samples && !(estimate->variance > 0);
    if (outcome->is_by_samples) {
        estimate->variance = variance_of_sampling(estimation, totals);
        estimate->freedom = INFINITY;
    }
    outcome->has_pulls = !outcome->uses_spread && !outcome->is_by_samples;
    enum pmu_sign sign = sign_of(estimation);
    estimate->is_positive =
        sign == PMU_SIGN_POSITIVE && estimate->value > 0 && !is_zero_in_some_run(estimation);
    estimate->is_reciprocal = sign == PMU_SIGN_ANY && estimate->value != 0 &&
                              pmu_formula_is_reciprocal(estimation->formula);
    estimate->interval = pmu_interval_of(*estimate, estimation->estimator->confidence);
    if (sign != PMU_SIGN_ANY && estimate->interval.lo < 0)
        estimate->interval.lo = 0;
    if (outcome->is_by_samples)
        allow_for_unseen(estimation, totals);
}

// ---- Single runs ----

// Whether each run stands alone, and is not added up or averaged with others in the input.
static bool are_runs_single(const struct pmu_estimation *estimation)
{
    for (size_t run = 0; run < estimation->run_count; run++) {
        const struct pmu_run_set *set = estimation->runs[run].set;
        if (set->folded_runs > 1 || set->certainty == PMU_RUNS_UNKNOWN)
            return false;
        for (size_t term = 0; term < estimation->term_count; term++)
            if (*pmu_term_weight(estimation, run, term) > 1)
                return false;
    }
    return !estimation->outcome.is_unpaired;
}

static void evaluate_each_run(const struct pmu_estimation *estimation)
{
    struct pmu_estimator *estimator = estimation->estimator;
    PMU_AUTO_FREE double *terms = pmu_alloc(estimation->term_count, sizeof(*terms));
    for (size_t run = 0; run < estimation->run_count; run++) {
        double value = value_in_run(estimation, run, terms);
        if (isfinite(value)) {
            estimator->of_run.at[run].value = value;
            pmu_vec_push(&estimator->sorted, value);
        }
    }
    pmu_vec_sort(&estimator->sorted, pmu_compare_reals);
}

// A median is pulled by the side that a run is on, however far away that is.
static void share_out_variance(struct pmu_estimator *estimator, struct pmu_estimate median)
{
    double pulling = 0;
    pmu_each (value, &estimator->sorted)
        pulling += *value != median.value;
    pmu_each (run, &estimator->of_run)
        if (!isnan(run->value) && run->value != median.value)
            run->pull = copysign(sqrt(median.variance / pulling), run->value - median.value);
}

static void take_median_or_min(struct pmu_estimation *estimation)
{
    struct pmu_estimator *estimator = estimation->estimator;
    struct pmu_measurement *outcome = &estimation->outcome;
    struct pmu_sorted values = {estimator->sorted.at, estimator->sorted.count};
    outcome->estimate = pmu_no_estimate;
    if (!values.count)
        return;
    outcome->skips_runs |= (double)values.count < outcome->runs;
    outcome->runs = (double)values.count;
    if (estimator->center == PMU_CENTER_MIN) {
        outcome->estimate.value = values.at[0];
        return;
    }
    outcome->estimate = pmu_median_of(values, estimator->confidence);
    outcome->has_pulls = !isnan(outcome->estimate.variance);
    share_out_variance(estimator, outcome->estimate);
}

// Replaces the ratio of totals by the center that was asked for, and finds its uncertainty.
static void find_center(struct pmu_estimation *estimation, const struct term_total *totals,
                        size_t fewest_runs)
{
    bool are_single = are_runs_single(estimation);
    if (are_single)
        evaluate_each_run(estimation);
    if (estimation->estimator->center == PMU_CENTER_MEAN) {
        find_uncertainty(estimation, totals, fewest_runs);
    } else {
        estimation->outcome.lacks_single_runs = !are_single;
        take_median_or_min(estimation);
    }
}

// ---- The number of runs ----

static enum pmu_run_count least_known_size(const struct pmu_estimation *estimation)
{
    enum pmu_run_count size = PMU_RUNS_KNOWN;
    for (size_t run = 0; run < estimation->run_count; run++)
        for (size_t term = 0; term < estimation->term_count; term++)
            if (pmu_term_amount(estimation, run, term)->parts)
                size = PMU_MAX(size, estimation->runs[run].set->certainty);
    return size;
}

// A ratio of totals is the same however many runs they are of; a mean is not.
static bool depends_on_run_count(const struct pmu_estimation *estimation,
                                 const struct term_total *totals)
{
    struct pmu_estimator *estimator = estimation->estimator;
    PMU_AUTO_FREE double *halves = pmu_alloc(estimation->term_count, sizeof(*halves));
    for (size_t term = 0; term < estimation->term_count; term++)
        halves[term] =
            estimator->means.at[term] / (pmu_is_derived(estimation, &totals[term].sum) ? 1 : 2);
    double value = estimation->outcome.estimate.value;
    double other = pmu_formula_evaluate(estimation->formula, halves, estimator->results.at);
    return !isnan(value) && !(fabs(other - value) <= PMU_ROUNDING * fabs(value));
}

struct pmu_measurement pmu_estimate(struct pmu_estimator *estimator,
                                    const struct pmu_formula *formula,
                                    const struct pmu_run_in_row *runs, size_t run_count)
{
    struct pmu_estimation estimation = {estimator, formula, runs, run_count, formula->terms.count};
    struct pmu_measurement *outcome = &estimation.outcome;
    *outcome =
        (struct pmu_measurement){pmu_no_estimate, NAN, NAN, .running_pct = 100, .share = NAN};
    estimator->of_run.count = estimator->sorted.count = 0;
    for (size_t run = 0; run < run_count; run++)
        pmu_vec_push(&estimator->of_run, (struct pmu_observation){NAN});
    pmu_vec_extend_to(&estimator->means, estimation.term_count);
    pmu_vec_extend_to(&estimator->slopes, estimation.term_count);
    pmu_vec_extend_to(&estimator->results, formula->steps.count);
    pmu_gather_terms(&estimation);
    if (outcome->is_inseparable)
        return *outcome;

    PMU_AUTO_FREE struct term_total *totals = pmu_alloc(estimation.term_count, sizeof(*totals));
    size_t fewest_runs = run_count;
    double least_weight = INFINITY;
    for (size_t term = 0; term < estimation.term_count; term++) {
        struct term_total total = totals[term] = total_of(&estimation, term);
        if (!total.runs) {
            outcome->missing = &formula->terms.at[term];
            outcome->has_hole = total.sum.has_hole;
            outcome->status = total.sum.status ? total.sum.status : PMU_COUNT_MISSING;
            return *outcome;
        }
        estimator->means.at[term] = total.sum.value / total.weight;
        fewest_runs = PMU_MIN(fewest_runs, total.runs);
        least_weight = fmin(least_weight, total.weight);
        outcome->running_pct = fmin(outcome->running_pct, total.sum.running_pct / total.sum.parts);
        if (isnan(outcome->share) && pmu_is_of_core_type(&estimation, term, &total.sum))
            outcome->share = pmu_share_of_core_type(&total.sum);
        if (total.sum.value > 0 && strcmp(formula->terms.at[term].name, PMU_ELAPSED_EVENT) != 0)
            outcome->repeat_spread =
                fmax(outcome->repeat_spread, total.sum.spread / total.sum.value);
        if (is_sampled(&estimation, &total))
            outcome->fewest_samples = fmin(outcome->fewest_samples, total.sum.samples);
    }
    outcome->is_of_unlike_runs = outcome->is_unpaired && !pmu_runs_are_alike(runs, run_count);
    if (outcome->is_of_unlike_runs)
        return *outcome;
    outcome->skips_runs |=
        !outcome->is_unpaired && fewest_runs < run_count - estimation.absent_runs;
    enum pmu_run_count size = least_known_size(&estimation);
    if (size == PMU_RUNS_KNOWN)
        outcome->runs = isinf(least_weight) ? (double)run_count : least_weight;
    outcome->estimate.value =
        pmu_formula_evaluate(formula, estimator->means.at, estimator->results.at);
    if (size != PMU_RUNS_KNOWN && depends_on_run_count(&estimation, totals))
        outcome->size = size;
    if (outcome->size == PMU_RUNS_UNKNOWN)
        outcome->estimate.value = NAN;
    if (!isnan(outcome->estimate.value))
        find_center(&estimation, totals, fewest_runs);
    return *outcome;
}
