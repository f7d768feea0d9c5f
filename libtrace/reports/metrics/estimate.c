#include "libtrace/reports/metrics/estimate.h"

#include "libtrace/model/count.h"
#include "libtrace/model/names.h"

// One formula over the runs of one row.
struct problem {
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
    pmu_vec_deinit(&estimator->groups);
}

static struct pmu_amount *amount_of(const struct problem *problem, size_t run, size_t term)
{
    return &problem->estimator->amounts.at[run * problem->term_count + term];
}

static double *weight_of(const struct problem *problem, size_t run, size_t term)
{
    return &problem->estimator->weights.at[run * problem->term_count + term];
}

static bool contains(const pmu_u32_vec *numbers, uint32_t wanted)
{
    pmu_each (number, numbers)
        if (*number == wanted)
            return true;
    return false;
}

// ---- The amount of each term in each run ----

// Whether a group has all of the formula's events that were counted in any group.
static bool is_own_group(const struct pmu_formula *formula, const struct pmu_run_in_row *run,
                         uint32_t group)
{
    pmu_each (term, &formula->terms) {
        bool is_grouped = false, is_in_group = false;
        for (const struct pmu_amount *at = run->readings; at < run->readings + run->count; at++) {
            if (!at->group || !at->parts || !contains(&term->available, at->series))
                continue;
            is_grouped = true;
            is_in_group |= at->group == group;
        }
        if (is_grouped && !is_in_group)
            return false;
    }
    return true;
}

static void find_own_groups(struct problem *problem, const struct pmu_run_in_row *run)
{
    pmu_u32_vec *groups = &problem->estimator->groups;
    groups->count = 0;
    uint32_t last = 0;
    for (size_t i = 0; i < run->count; i++) {
        uint32_t group = run->readings[i].group;
        if (group && group != last && !contains(groups, group) &&
            is_own_group(problem->formula, run, group))
            pmu_vec_push(groups, group);
        last = group;
    }
}

// The mean of the readings of a term, of those in `groups` alone if that is not NULL.
static struct pmu_amount mean_of(struct problem *problem, const struct pmu_term *term,
                                 const struct pmu_amount *readings, size_t count,
                                 const pmu_u32_vec *groups)
{
    struct pmu_amount mean = {0};
    for (size_t i = 0; i < count; i++) {
        struct pmu_amount one = readings[i];
        if (!contains(&term->available, one.series) || (groups && !contains(groups, one.group)))
            continue;
        enum pmu_series_kind kind = problem->estimator->series[one.series].kind;
        if (kind == PMU_SERIES_DERIVED && one.parts > 1)
            one = (struct pmu_amount){.status = PMU_COUNT_MISSING};
        if (one.parts) {
            one.value /= kind == PMU_SERIES_PRINTED ? one.parts : 1;
            problem->outcome.is_averaged |= kind == PMU_SERIES_PRINTED && one.parts > 1;
            problem->outcome.has_gaps |= one.status != PMU_COUNT_OK && !one.is_idle;
            one.running_pct /= one.parts;
            one.parts = 1;
            mean.series = one.series;
            mean.period = one.period;
        }
        pmu_amount_add(&mean, &one);
    }
    if (mean.parts > 1) {
        mean.value /= mean.parts;
        mean.spread /= mean.parts;
        mean.running_pct /= mean.parts;
        mean.parts = 1;
    }
    return mean;
}

static bool is_derived(const struct problem *problem, const struct pmu_amount *amount)
{
    return problem->estimator->series[amount->series].kind == PMU_SERIES_DERIVED;
}

// Returns whether the term is the run's elapsed time, and its members are to tell how long that is.
static bool find_amount(struct problem *problem, const struct pmu_run_in_row *run,
                        const struct pmu_term *term, struct pmu_amount *amount)
{
    const pmu_u32_vec *groups = &problem->estimator->groups;
    *amount = (struct pmu_amount){0};
    if (groups->count)
        *amount = mean_of(problem, term, run->readings, run->count, groups);
    if (!amount->parts)
        *amount = mean_of(problem, term, run->readings, run->count, NULL);
    if (amount->parts || amount->status)
        return false;
    *amount = mean_of(problem, term, run->set->defaults, run->set->default_count, NULL);
    return amount->parts && problem->estimator->series[amount->series].kind == PMU_SERIES_COUNTED;
}

// Returns whether any of the runs that the set adds up has every term.
static bool gather_run(struct problem *problem, size_t position)
{
    struct pmu_demand demand = {problem->formula, .time_term = SIZE_MAX};
    const struct pmu_run_in_row *run = &problem->runs[position];
    find_own_groups(problem, run);
    bool has_amounts = true;
    for (size_t i = 0; i < problem->term_count; i++) {
        struct pmu_amount *amount = amount_of(problem, position, i);
        if (find_amount(problem, run, &problem->formula->terms.at[i], amount))
            demand.time_term = i;
        has_amounts &= amount->parts > 0;
    }
    struct pmu_attendance complete = pmu_attendance_of(run, &demand, PMU_ALL_TERMS);
    bool is_complete = has_amounts && complete.runs > 0;
    problem->absent_runs += complete.present == 0;
    for (size_t i = 0; i < problem->term_count; i++) {
        struct pmu_amount *amount = amount_of(problem, position, i);
        struct pmu_attendance own = pmu_attendance_of(run, &demand, i);
        struct pmu_attendance used = is_complete ? complete : own;
        problem->outcome.skips_runs |= is_complete && used.runs < own.present;
        if (i == demand.time_term) {
            amount->value *= used.seconds;
            amount->spread *= used.seconds;
        } else if (amount->parts && is_derived(problem, amount)) {
            amount->value *= used.runs; // it is no sum, so its mean is itself
        } else if (amount->parts && own.present > 0) {
            problem->outcome.is_inseparable |= used.runs != own.runs || own.runs == 0;
        }
        if (used.runs == 0)
            *amount = (struct pmu_amount){.status = amount->status};
        *weight_of(problem, position, i) = used.runs;
    }
    return is_complete;
}

// If any run has every term, only such runs count.
static void gather(struct problem *problem)
{
    struct pmu_estimator *estimator = problem->estimator;
    pmu_vec_extend_to(&estimator->amounts, problem->run_count * problem->term_count);
    pmu_vec_extend_to(&estimator->weights, problem->run_count * problem->term_count);
    PMU_AUTO_FREE bool *is_complete = pmu_alloc(problem->run_count, sizeof(*is_complete));
    problem->outcome.is_unpaired = true;
    for (size_t run = 0; run < problem->run_count; run++) {
        is_complete[run] = gather_run(problem, run);
        problem->outcome.is_unpaired &= !is_complete[run];
    }
    for (size_t run = 0; run < problem->run_count && !problem->outcome.is_unpaired; run++)
        for (size_t term = 0; term < problem->term_count && !is_complete[run]; term++)
            *amount_of(problem, run, term) = (struct pmu_amount){0};
}

static struct term_total total_of(const struct problem *problem, size_t term)
{
    struct term_total total = {0};
    for (size_t run = 0; run < problem->run_count; run++) {
        const struct pmu_amount *amount = amount_of(problem, run, term);
        pmu_amount_add(&total.sum, amount);
        if (!amount->parts)
            continue;
        total.sum.series = amount->series;
        total.sum.period = fmax(total.sum.period, amount->period);
        total.weight += *weight_of(problem, run, term);
        total.runs++;
    }
    return total;
}

static bool is_sampled(const struct problem *problem, const struct term_total *total)
{
    const struct pmu_event_series *series = &problem->estimator->series[total->sum.series];
    return series->kind == PMU_SERIES_SAMPLED && !pmu_event_is_exact(series->name);
}

// ---- Uncertainty ----

// The formula's value with one term changed.
static double value_with(const struct problem *problem, size_t term, double amount)
{
    struct pmu_estimator *estimator = problem->estimator;
    double mean = estimator->means.at[term];
    estimator->means.at[term] = amount;
    double value =
        pmu_formula_evaluate(problem->formula, estimator->means.at, estimator->results.at);
    estimator->means.at[term] = mean;
    return value;
}

static void find_slopes(const struct problem *problem)
{
    struct pmu_estimator *estimator = problem->estimator;
    for (size_t term = 0; term < problem->term_count; term++) {
        double mean = estimator->means.at[term], step = mean != 0 ? fabs(mean) * 1e-6 : 1e-6;
        double above = mean + step, below = mean - step;
        estimator->slopes.at[term] =
            (value_with(problem, term, above) - value_with(problem, term, below)) / (above - below);
    }
}

// The delta method: each run pulls the value by the slope times its deviation in each term. Terms
// that rise and fall together cancel within a run, as they do in the value.
static double variance_over_runs(const struct problem *problem, const struct term_total *totals)
{
    const struct pmu_estimator *estimator = problem->estimator;
    double variance = 0;
    for (size_t run = 0; run < problem->run_count; run++) {
        double pull = 0;
        for (size_t term = 0; term < problem->term_count; term++) {
            const struct pmu_amount *amount = amount_of(problem, run, term);
            double runs = (double)totals[term].runs;
            double deviation =
                amount->value - *weight_of(problem, run, term) * estimator->means.at[term];
            if (amount->parts && deviation != 0)
                pull += estimator->slopes.at[term] * deviation / totals[term].weight *
                        sqrt(runs / (runs - 1));
        }
        variance += pull * pull;
    }
    // What is left of equal runs is rounding.
    return sqrt(variance) > PMU_ROUNDING * fabs(problem->outcome.estimate.value) ? variance : 0;
}

// The number of samples is taken to be a Poisson count.
static double variance_of_sampling(const struct problem *problem, const struct term_total *totals)
{
    double variance = 0;
    for (size_t term = 0; term < problem->term_count; term++) {
        double pull = problem->estimator->slopes.at[term] * problem->estimator->means.at[term];
        if (is_sampled(problem, &totals[term]) && totals[term].sum.samples > 0)
            variance += pull * pull / totals[term].sum.samples;
    }
    return variance;
}

// No sample at all leaves room for a few: widens the interval, and the variance to match.
static void allow_for_unseen(struct problem *problem, const struct term_total *totals)
{
    struct pmu_measurement *outcome = &problem->outcome;
    double confidence = problem->estimator->confidence, unseen = -log((1 - confidence) / 2);
    for (size_t term = 0; term < problem->term_count; term++) {
        const struct term_total *total = &totals[term];
        if (!is_sampled(problem, total) || total->sum.samples > 0)
            continue;
        double bound = value_with(problem, term, unseen * total->sum.period / total->weight);
        if (total->sum.period == 0 || isnan(bound)) {
            outcome->interval = (struct pmu_bounds){NAN, NAN};
            outcome->estimate.variance = NAN;
            return;
        }
        double deviation = (bound - outcome->estimate.value) / pmu_student_t(confidence, INFINITY);
        outcome->estimate.variance += deviation * deviation;
        outcome->estimate.is_skewed = false;
        outcome->interval = (struct pmu_bounds){fmin(outcome->interval.lo, bound),
                                                fmax(outcome->interval.hi, bound)};
    }
}

static void find_uncertainty(struct problem *problem, const struct term_total *totals,
                             size_t fewest_runs)
{
    struct pmu_measurement *outcome = &problem->outcome;
    struct pmu_estimate *estimate = &outcome->estimate;
    bool has_samples = !isnan(outcome->fewest_samples);
    uint32_t repeats = problem->run_count == 1 ? problem->runs[0].set->folded_runs : 0;
    outcome->uses_spread = repeats > 1 && problem->term_count == 1 && totals[0].sum.spread > 0;
    if (fewest_runs < 2 && !has_samples && !outcome->uses_spread)
        return;
    find_slopes(problem);
    if (outcome->uses_spread) {
        estimate->variance = pow(problem->estimator->slopes.at[0] * totals[0].sum.spread, 2);
        estimate->freedom = repeats - 1;
        outcome->runs = repeats;
    } else if (fewest_runs >= 2) {
        estimate->variance = variance_over_runs(problem, totals);
        estimate->freedom = (double)fewest_runs - 1;
    }
    // Runs that took the same few samples are no proof of precision.
    outcome->is_by_samples = has_samples && !(estimate->variance > 0);
    if (outcome->is_by_samples) {
        estimate->variance = variance_of_sampling(problem, totals);
        estimate->freedom = INFINITY;
        estimate->is_skewed = estimate->value > 0 && pmu_formula_is_positive(problem->formula);
    }
    outcome->interval = pmu_interval_of(*estimate, problem->estimator->confidence);
    if (outcome->is_by_samples)
        allow_for_unseen(problem, totals);
}

// ---- The number of runs ----

static enum pmu_run_count least_known_size(const struct problem *problem)
{
    enum pmu_run_count size = PMU_RUNS_KNOWN;
    for (size_t run = 0; run < problem->run_count; run++)
        for (size_t term = 0; term < problem->term_count; term++)
            if (amount_of(problem, run, term)->parts)
                size = PMU_MAX(size, problem->runs[run].set->certainty);
    return size;
}

// A ratio of totals is the same however many runs they are of; a mean is not.
static bool depends_on_run_count(const struct problem *problem, const struct term_total *totals)
{
    struct pmu_estimator *estimator = problem->estimator;
    PMU_AUTO_FREE double *halves = pmu_alloc(problem->term_count, sizeof(*halves));
    for (size_t term = 0; term < problem->term_count; term++)
        halves[term] = estimator->means.at[term] / (is_derived(problem, &totals[term].sum) ? 1 : 2);
    double value = problem->outcome.estimate.value;
    double other = pmu_formula_evaluate(problem->formula, halves, estimator->results.at);
    return !isnan(value) && !(fabs(other - value) <= PMU_ROUNDING * fabs(value));
}

struct pmu_measurement pmu_estimate(struct pmu_estimator *estimator,
                                    const struct pmu_formula *formula,
                                    const struct pmu_run_in_row *runs, size_t run_count)
{
    struct problem problem = {estimator, formula, runs, run_count, formula->terms.count};
    struct pmu_measurement *outcome = &problem.outcome;
    *outcome = (struct pmu_measurement){{NAN, NAN}, {NAN, NAN}, NAN, NAN, .running_pct = 100};
    pmu_vec_extend_to(&estimator->means, problem.term_count);
    pmu_vec_extend_to(&estimator->slopes, problem.term_count);
    pmu_vec_extend_to(&estimator->results, formula->steps.count);
    gather(&problem);
    if (outcome->is_inseparable)
        return *outcome;

    PMU_AUTO_FREE struct term_total *totals = pmu_alloc(problem.term_count, sizeof(*totals));
    size_t fewest_runs = run_count;
    double least_weight = INFINITY;
    for (size_t term = 0; term < problem.term_count; term++) {
        struct term_total total = totals[term] = total_of(&problem, term);
        if (!total.runs) {
            outcome->missing = &formula->terms.at[term];
            outcome->status = total.sum.status ? total.sum.status : PMU_COUNT_MISSING;
            return *outcome;
        }
        estimator->means.at[term] = total.sum.value / total.weight;
        fewest_runs = PMU_MIN(fewest_runs, total.runs);
        least_weight = fmin(least_weight, total.weight);
        outcome->running_pct = fmin(outcome->running_pct, total.sum.running_pct / total.sum.parts);
        if (is_sampled(&problem, &total))
            outcome->fewest_samples = fmin(outcome->fewest_samples, total.sum.samples);
    }
    outcome->skips_runs |= !outcome->is_unpaired && fewest_runs < run_count - problem.absent_runs;
    enum pmu_run_count size = least_known_size(&problem);
    if (size == PMU_RUNS_KNOWN)
        outcome->runs = isinf(least_weight) ? (double)run_count : least_weight;
    outcome->estimate.value =
        pmu_formula_evaluate(formula, estimator->means.at, estimator->results.at);
    if (size != PMU_RUNS_KNOWN && depends_on_run_count(&problem, totals))
        outcome->size = size;
    if (outcome->size == PMU_RUNS_UNKNOWN)
        outcome->estimate.value = NAN;
    if (!isnan(outcome->estimate.value))
        find_uncertainty(&problem, totals, fewest_runs);
    return *outcome;
}
