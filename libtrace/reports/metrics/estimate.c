#include "libtrace/reports/metrics/estimate.h"

#include "libtrace/base/search.h"
#include "libtrace/model/count.h"
#include "libtrace/model/event_name.h"
#include "libtrace/model/names.h"

// One formula over the runs of one row.
struct estimation {
    struct pmu_estimator *estimator;
    const struct pmu_formula *formula;
    const struct pmu_run_in_row *runs;
    size_t run_count, term_count;
    size_t absent_runs; // that had ended before the row's slice of time
    struct pmu_measurement outcome;
};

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

static struct pmu_amount *amount_of(const struct estimation *estimation, size_t run, size_t term)
{
    return &estimation->estimator->amounts.at[run * estimation->term_count + term];
}

static double *weight_of(const struct estimation *estimation, size_t run, size_t term)
{
    return &estimation->estimator->weights.at[run * estimation->term_count + term];
}

static bool contains(const pmu_u32_vec *numbers, uint32_t wanted)
{
    pmu_each (number, numbers)
        if (*number == wanted)
            return true;
    return false;
}

// ---- The amount of each term in each run ----

// The amounts of one series among some that are in order of series.
static struct pmu_amount_range of_series(struct pmu_amount_range all, uint32_t series)
{
    size_t first = PMU_FIRST_WHERE(i, all.count, all.at[i].series >= series), end = first;
    while (end < all.count && all.at[end].series == series)
        end++;
    return (struct pmu_amount_range){end > first ? all.at + first : NULL, end - first};
}

// Appends each counter group in which a term was counted.
static void add_groups_of(const struct pmu_term *term, struct pmu_amount_range amounts,
                          pmu_u32_vec *groups)
{
    pmu_each (series, &term->available) {
        struct pmu_amount_range found = of_series(amounts, *series);
        pmu_each (amount, &found)
            if (amount->group && amount->parts)
                pmu_vec_push(groups, amount->group);
    }
}

// Finds the counter groups that have all of the formula's events that were counted in any group.
// Events of one group ran at the same times, so their ratio is free of multiplexing error.
static void find_shared_groups(struct estimation *estimation, const struct pmu_run_in_row *run)
{
    pmu_u32_vec *shared = &estimation->estimator->groups;
    PMU_AUTO(pmu_free_at) pmu_u32_vec own = {0};
    shared->count = 0;
    pmu_each (term, &estimation->formula->terms) {
        if (!shared->count) {
            add_groups_of(term, run->amounts, shared);
            continue;
        }
        own.count = 0;
        add_groups_of(term, run->amounts, &own);
        size_t kept = 0;
        pmu_each (group, shared)
            if (!own.count || contains(&own, *group))
                shared->at[kept++] = *group;
        shared->count = kept;
        if (!kept)
            return;
    }
}

static void add_to_mean(struct estimation *estimation, struct pmu_amount *mean,
                        struct pmu_amount one)
{
    enum pmu_series_kind kind = estimation->estimator->series[one.series].kind;
    if (kind == PMU_SERIES_DERIVED && one.parts > 1)
        one = (struct pmu_amount){.status = PMU_COUNT_MISSING};
    if (one.parts) {
        one.value /= kind == PMU_SERIES_PRINTED ? one.parts : 1;
        estimation->outcome.is_averaged |= kind == PMU_SERIES_PRINTED && one.parts > 1;
        one.running_pct /= one.parts;
        one.parts = 1;
        mean->series = one.series;
        mean->period = one.period;
    }
    pmu_amount_add(mean, &one);
}

// The mean of the amounts of a term, of those in `groups` alone if that is not NULL.
static struct pmu_amount mean_of(struct estimation *estimation, const struct pmu_term *term,
                                 struct pmu_amount_range amounts, const pmu_u32_vec *groups)
{
    struct pmu_amount mean = {0};
    pmu_each (series, &term->available) {
        struct pmu_amount_range found = of_series(amounts, *series);
        pmu_each (one, &found)
            if (!groups || contains(groups, one->group))
                add_to_mean(estimation, &mean, *one);
    }
    if (mean.parts > 1) {
        mean.value /= mean.parts;
        mean.spread /= mean.parts;
        mean.running_pct /= mean.parts;
        mean.parts = 1;
    }
    return mean;
}

static bool is_derived(const struct estimation *estimation, const struct pmu_amount *amount)
{
    return estimation->estimator->series[amount->series].kind == PMU_SERIES_DERIVED;
}

// Returns true if the amount is the default for the elapsed time. That is one second, which the
// caller scales by how long the set's members ran.
static bool find_amount(struct estimation *estimation, const struct pmu_run_in_row *run,
                        const struct pmu_term *term, struct pmu_amount *amount)
{
    const pmu_u32_vec *groups = &estimation->estimator->groups;
    *amount = (struct pmu_amount){0};
    if (groups->count)
        *amount = mean_of(estimation, term, run->amounts, groups);
    if (!amount->parts)
        *amount = mean_of(estimation, term, run->amounts, NULL);
    if (amount->parts || amount->status)
        return false;
    struct pmu_amount_range defaults = {run->set->defaults.at, run->set->defaults.count};
    *amount = mean_of(estimation, term, defaults, NULL);
    return amount->value != 0; // every other default is 0
}

// Whether a term was counted on the formula's core type, without naming that itself.
static bool is_of_core_type(const struct estimation *estimation, size_t term,
                            const struct pmu_amount *amount)
{
    const char *name = estimation->estimator->series[amount->series].name;
    return estimation->formula->uses_core && amount->parts &&
           pmu_core_type_in(pmu_span_of(name)).size &&
           !pmu_core_type_in(pmu_span_of(estimation->formula->terms.at[term].name)).size;
}

// Whether it goes on while the task runs, on any core, as CPU time and page faults do.
static bool spans_core_types(const struct pmu_event_series *series)
{
    return series->kind == PMU_SERIES_COUNTED && !strchr(series->name, '/') &&
           !pmu_is_among(pmu_span_of(series->name), PMU_ELAPSED_EVENT " duration_time*");
}

// Brings the terms to the share of the run that the first of them has: cycles on a core type go
// with the CPU time on that type, and events that were counted in different passes go together.
static void align_shares(const struct estimation *estimation, struct pmu_amount *amounts)
{
    double share = 1;
    for (size_t i = 0; i < estimation->term_count; i++) {
        if (is_of_core_type(estimation, i, &amounts[i])) {
            share = pmu_share_of_core_type(&amounts[i]);
            break;
        }
    }
    for (size_t i = 0; estimation->formula->uses_core && i < estimation->term_count; i++) {
        const struct pmu_event_series *series = &estimation->estimator->series[amounts[i].series];
        double own = pmu_share_of_core_type(&amounts[i]);
        if (own > 0 && series->kind == PMU_SERIES_COUNTED &&
            (is_of_core_type(estimation, i, &amounts[i]) || spans_core_types(series))) {
            amounts[i].value *= share / own;
            amounts[i].spread *= share / own;
        }
    }
}

// Returns whether any of the runs that the set adds up has every term.
static bool gather_run(struct estimation *estimation, size_t position)
{
    struct pmu_formula_needs needs = {estimation->formula, .time_term = SIZE_MAX};
    const struct pmu_run_in_row *run = &estimation->runs[position];
    find_shared_groups(estimation, run);
    bool has_amounts = true;
    for (size_t i = 0; i < estimation->term_count; i++) {
        struct pmu_amount *amount = amount_of(estimation, position, i);
        if (find_amount(estimation, run, &estimation->formula->terms.at[i], amount))
            needs.time_term = i;
        has_amounts &= amount->parts > 0;
    }
    if (estimation->term_count)
        align_shares(estimation, amount_of(estimation, position, 0));
    struct pmu_run_weight complete = pmu_weigh_run_set(run, &needs, PMU_ALL_TERMS);
    bool is_complete = has_amounts && complete.runs > 0;
    estimation->absent_runs += complete.present == 0;
    for (size_t i = 0; i < estimation->term_count; i++) {
        struct pmu_amount *amount = amount_of(estimation, position, i);
        struct pmu_run_weight own = pmu_weigh_run_set(run, &needs, i);
        struct pmu_run_weight used = is_complete ? complete : own;
        estimation->outcome.skips_runs |= is_complete && used.runs < own.present;
        if (i == needs.time_term) {
            amount->value *= used.seconds;
            amount->spread *= used.seconds;
        } else if (amount->parts && is_derived(estimation, amount)) {
            amount->value *= used.runs; // it is no sum, so its mean is itself
        } else if (amount->parts && own.present > 0) {
            estimation->outcome.is_inseparable |= used.runs != own.runs || own.runs == 0;
        }
        if (used.runs == 0)
            *amount = (struct pmu_amount){.status = amount->status};
        *weight_of(estimation, position, i) = used.runs;
    }
    return is_complete;
}

// If any run has every term, only such runs count.
static void gather(struct estimation *estimation)
{
    struct pmu_estimator *estimator = estimation->estimator;
    pmu_vec_extend_to(&estimator->amounts, estimation->run_count * estimation->term_count);
    pmu_vec_extend_to(&estimator->weights, estimation->run_count * estimation->term_count);
    PMU_AUTO_FREE bool *is_complete = pmu_alloc(estimation->run_count, sizeof(*is_complete));
    estimation->outcome.is_unpaired = true;
    for (size_t run = 0; run < estimation->run_count; run++) {
        is_complete[run] = gather_run(estimation, run);
        estimation->outcome.is_unpaired &= !is_complete[run];
    }
    for (size_t run = 0; run < estimation->run_count && !estimation->outcome.is_unpaired; run++)
        for (size_t term = 0; term < estimation->term_count && !is_complete[run]; term++)
            *amount_of(estimation, run, term) = (struct pmu_amount){0};
}

static struct term_total total_of(const struct estimation *estimation, size_t term)
{
    struct term_total total = {0};
    for (size_t run = 0; run < estimation->run_count; run++) {
        const struct pmu_amount *amount = amount_of(estimation, run, term);
        pmu_amount_add(&total.sum, amount);
        if (!amount->parts)
            continue;
        total.sum.series = amount->series;
        total.sum.period = fmax(total.sum.period, amount->period);
        total.weight += *weight_of(estimation, run, term);
        total.runs++;
    }
    return total;
}

static bool is_sampled(const struct estimation *estimation, const struct term_total *total)
{
    const struct pmu_event_series *series = &estimation->estimator->series[total->sum.series];
    return series->kind == PMU_SERIES_SAMPLED && !pmu_event_is_exact(series->name);
}

// ---- Uncertainty ----

// The formula's value with one term changed.
static double value_with(const struct estimation *estimation, size_t term, double amount)
{
    struct pmu_estimator *estimator = estimation->estimator;
    double mean = estimator->means.at[term];
    estimator->means.at[term] = amount;
    double value =
        pmu_formula_evaluate(estimation->formula, estimator->means.at, estimator->results.at);
    estimator->means.at[term] = mean;
    return value;
}

static void find_slopes(const struct estimation *estimation)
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
static double variance_over_runs(const struct estimation *estimation,
                                 const struct term_total *totals)
{
    const struct pmu_estimator *estimator = estimation->estimator;
    double variance = 0;
    for (size_t run = 0; run < estimation->run_count; run++) {
        double pull = 0;
        for (size_t term = 0; term < estimation->term_count; term++) {
            const struct pmu_amount *amount = amount_of(estimation, run, term);
            double runs = (double)totals[term].runs;
            double deviation =
                amount->value - *weight_of(estimation, run, term) * estimator->means.at[term];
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
static double variance_of_sampling(const struct estimation *estimation,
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
static void allow_for_unseen(struct estimation *estimation, const struct term_total *totals)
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

static enum pmu_sign sign_of(const struct estimation *estimation)
{
    for (size_t run = 0; run < estimation->run_count; run++)
        for (size_t term = 0; term < estimation->term_count; term++)
            if (amount_of(estimation, run, term)->value < 0)
                return PMU_SIGN_ANY;
    return pmu_formula_sign(estimation->formula);
}

static void find_uncertainty(struct estimation *estimation, const struct term_total *totals,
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
    estimate->is_positive = sign == PMU_SIGN_POSITIVE && estimate->value > 0;
    estimate->interval = pmu_interval_of(*estimate, estimation->estimator->confidence);
    if (sign != PMU_SIGN_ANY && estimate->interval.lo < 0)
        estimate->interval.lo = 0;
    if (outcome->is_by_samples)
        allow_for_unseen(estimation, totals);
}

// ---- Single runs ----

// Whether each run stands alone, and is not added up or averaged with others in the input.
static bool are_runs_single(const struct estimation *estimation)
{
    for (size_t run = 0; run < estimation->run_count; run++) {
        const struct pmu_run_set *set = estimation->runs[run].set;
        if (set->folded_runs > 1 || set->certainty == PMU_RUNS_UNKNOWN)
            return false;
        for (size_t term = 0; term < estimation->term_count; term++)
            if (*weight_of(estimation, run, term) > 1)
                return false;
    }
    return !estimation->outcome.is_unpaired;
}

static void evaluate_each_run(const struct estimation *estimation)
{
    struct pmu_estimator *estimator = estimation->estimator;
    PMU_AUTO_FREE double *terms = pmu_alloc(estimation->term_count, sizeof(*terms));
    for (size_t run = 0; run < estimation->run_count; run++) {
        bool is_complete = true;
        for (size_t term = 0; term < estimation->term_count; term++) {
            terms[term] = amount_of(estimation, run, term)->value;
            is_complete &= amount_of(estimation, run, term)->parts > 0;
        }
        double value = pmu_formula_evaluate(estimation->formula, terms, estimator->results.at);
        if (is_complete && isfinite(value)) {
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

static void take_median_or_min(struct estimation *estimation)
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
static void find_center(struct estimation *estimation, const struct term_total *totals,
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

static enum pmu_run_count least_known_size(const struct estimation *estimation)
{
    enum pmu_run_count size = PMU_RUNS_KNOWN;
    for (size_t run = 0; run < estimation->run_count; run++)
        for (size_t term = 0; term < estimation->term_count; term++)
            if (amount_of(estimation, run, term)->parts)
                size = PMU_MAX(size, estimation->runs[run].set->certainty);
    return size;
}

// A ratio of totals is the same however many runs they are of; a mean is not.
static bool depends_on_run_count(const struct estimation *estimation,
                                 const struct term_total *totals)
{
    struct pmu_estimator *estimator = estimation->estimator;
    PMU_AUTO_FREE double *halves = pmu_alloc(estimation->term_count, sizeof(*halves));
    for (size_t term = 0; term < estimation->term_count; term++)
        halves[term] =
            estimator->means.at[term] / (is_derived(estimation, &totals[term].sum) ? 1 : 2);
    double value = estimation->outcome.estimate.value;
    double other = pmu_formula_evaluate(estimation->formula, halves, estimator->results.at);
    return !isnan(value) && !(fabs(other - value) <= PMU_ROUNDING * fabs(value));
}

struct pmu_measurement pmu_estimate(struct pmu_estimator *estimator,
                                    const struct pmu_formula *formula,
                                    const struct pmu_run_in_row *runs, size_t run_count)
{
    struct estimation estimation = {estimator, formula, runs, run_count, formula->terms.count};
    struct pmu_measurement *outcome = &estimation.outcome;
    *outcome =
        (struct pmu_measurement){pmu_no_estimate, NAN, NAN, .running_pct = 100, .share = NAN};
    estimator->of_run.count = estimator->sorted.count = 0;
    for (size_t run = 0; run < run_count; run++)
        pmu_vec_push(&estimator->of_run, (struct pmu_observation){NAN});
    pmu_vec_extend_to(&estimator->means, estimation.term_count);
    pmu_vec_extend_to(&estimator->slopes, estimation.term_count);
    pmu_vec_extend_to(&estimator->results, formula->steps.count);
    gather(&estimation);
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
        if (isnan(outcome->share) && is_of_core_type(&estimation, term, &total.sum))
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
