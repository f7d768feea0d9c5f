#include "libtrace/reports/metrics/estimate.h"

#include "libtrace/model/count.h"
#include "libtrace/model/event_name.h"
#include "libtrace/model/names.h"
#include "libtrace/reports/metrics/term_amounts.h"

// A term over the runs that have it.
struct total {
    struct pmu_amount sum;
    double weight;
    size_t runs;
    bool is_sampled;
    double slope; // of the formula
};

struct estimation {
    struct pmu_question question;
    size_t term_count;
    struct pmu_terms terms;
    struct total *totals;
    double *means, *supposed; // values of the terms; the second are scratch
    double *results;          // scratch, by step of the formula
    size_t fewest_runs;       // that any term has
    struct pmu_measurement outcome;
};

static const struct pmu_term_amount *term_in(const struct estimation *at, size_t run, size_t term)
{
    return &at->terms.at[run * at->term_count + term];
}

static double evaluate(const struct estimation *at, const double *terms)
{
    return pmu_formula_evaluate(at->question.formula, terms, at->results);
}

// The formula's value with one term changed.
static double value_with(const struct estimation *at, size_t term, double amount)
{
    memcpy(at->supposed, at->means, at->term_count * sizeof(double));
    at->supposed[term] = amount;
    return evaluate(at, at->supposed);
}

// NaN if the run lacks a term.
static double value_in_run(const struct estimation *at, size_t run)
{
    for (size_t term = 0; term < at->term_count; term++) {
        if (!term_in(at, run, term)->amount.parts)
            return NAN;
        at->supposed[term] = term_in(at, run, term)->amount.value;
    }
    return evaluate(at, at->supposed);
}

// ---- Uncertainty ----

static void find_slopes(const struct estimation *at)
{
    for (size_t term = 0; term < at->term_count; term++) {
        double mean = at->means[term], step = mean != 0 ? fabs(mean) * 1e-6 : 1e-6;
        double above = mean + step, below = mean - step;
        at->totals[term].slope =
            (value_with(at, term, above) - value_with(at, term, below)) / (above - below);
    }
}

// The delta method: each run pulls the value by the slope times its deviation in each term. Terms
// that rise and fall together cancel within a run, as they do in the value.
static double variance_over_runs(const struct estimation *at)
{
    const struct pmu_evidence *evidence = &at->outcome.evidence;
    double variance = 0;
    for (size_t run = 0; run < at->question.run_count; run++) {
        double pull = 0;
        for (size_t term = 0; term < at->term_count; term++) {
            const struct pmu_term_amount *own = term_in(at, run, term);
            const struct total *total = &at->totals[term];
            double runs = (double)total->runs;
            double deviation = own->amount.value - own->weight * at->means[term];
            if (own->amount.parts && deviation != 0)
                pull += total->slope * deviation / total->weight * sqrt(runs / (runs - 1));
        }
        evidence->of_run[run].pull = pull;
        variance += pull * pull;
    }
    // What is left of equal runs is rounding.
    return sqrt(variance) > PMU_ROUNDING * fabs(evidence->estimate.value) ? variance : 0;
}

// The number of samples is taken to be a Poisson count.
static double variance_of_sampling(const struct estimation *at)
{
    double variance = 0;
    for (size_t term = 0; term < at->term_count; term++) {
        const struct total *total = &at->totals[term];
        double pull = total->slope * at->means[term];
        if (total->is_sampled && total->sum.samples > 0)
            variance += pull * pull / total->sum.samples;
    }
    return variance;
}

// No sample at all leaves room for a few: widens the interval, and the variance to match.
static void allow_for_unseen(const struct estimation *at, struct pmu_estimate *estimate)
{
    double confidence = at->question.confidence, unseen = -log((1 - confidence) / 2);
    for (size_t term = 0; term < at->term_count; term++) {
        const struct total *total = &at->totals[term];
        if (!total->is_sampled || total->sum.samples > 0)
            continue;
        double bound = value_with(at, term, unseen * total->sum.period / total->weight);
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

static enum pmu_sign sign_of(const struct estimation *at)
{
    for (size_t i = 0; i < at->question.run_count * at->term_count; i++)
        if (at->terms.at[i].amount.value < 0)
            return PMU_SIGN_ANY;
    return pmu_formula_sign(at->question.formula);
}

static void find_uncertainty(struct estimation *at)
{
    const struct pmu_question *question = &at->question;
    struct pmu_measurement *outcome = &at->outcome;
    struct pmu_estimate *estimate = &outcome->evidence.estimate;
    bool has_samples = !isnan(outcome->fewest_samples);
    uint32_t repeats = question->run_count == 1 ? question->runs[0].set->folded_runs : 0;
    outcome->uses_spread = repeats > 1 && at->term_count == 1 && at->totals[0].sum.spread > 0;
    if (at->fewest_runs < 2 && !has_samples && !outcome->uses_spread)
        return;
    find_slopes(at);
    if (outcome->uses_spread) {
        estimate->variance = pow(at->totals[0].slope * at->totals[0].sum.spread, 2);
        estimate->freedom = repeats - 1;
        outcome->runs = repeats;
    } else if (at->fewest_runs >= 2) {
        estimate->variance = variance_over_runs(at);
        estimate->freedom = (double)at->fewest_runs - 1;
    }
    // Runs that took the same few samples are no proof of precision.
    outcome->is_by_samples = has_samples && !(estimate->variance > 0);
    if (outcome->is_by_samples) {
        estimate->variance = variance_of_sampling(at);
        estimate->freedom = INFINITY;
    }
    outcome->evidence.has_pulls = !outcome->uses_spread && !outcome->is_by_samples;
    enum pmu_sign sign = sign_of(at);
    estimate->is_positive = sign == PMU_SIGN_POSITIVE && estimate->value > 0;
    // No factor leads to 0, so the noise of such runs is a difference.
    for (size_t run = 0; estimate->is_positive && run < question->run_count; run++)
        estimate->is_positive = value_in_run(at, run) != 0;
    estimate->is_reciprocal = sign == PMU_SIGN_ANY && estimate->value != 0 &&
                              pmu_formula_is_reciprocal(question->formula);
    estimate->interval = pmu_interval_of(*estimate, question->confidence);
    if (sign != PMU_SIGN_ANY && estimate->interval.lo < 0)
        estimate->interval.lo = 0;
    if (outcome->is_by_samples)
        allow_for_unseen(at, estimate);
}

// ---- Single runs ----

// Whether each run stands alone, and is not added up or averaged with others in the input.
static bool are_runs_single(const struct estimation *at)
{
    for (size_t run = 0; run < at->question.run_count; run++) {
        const struct pmu_run_set *set = at->question.runs[run].set;
        if (set->folded_runs > 1 || set->certainty == PMU_RUNS_UNKNOWN)
            return false;
        for (size_t term = 0; term < at->term_count; term++)
            if (term_in(at, run, term)->weight > 1)
                return false;
    }
    return !at->outcome.is_unpaired;
}

static void evaluate_each_run(struct estimation *at, struct pmu_arena *arena)
{
    double *values = pmu_arena_alloc(arena, at->question.run_count * sizeof(*values));
    size_t count = 0;
    for (size_t run = 0; run < at->question.run_count; run++) {
        double value = value_in_run(at, run);
        if (isfinite(value))
            values[count++] = at->outcome.evidence.of_run[run].value = value;
    }
    qsort(values, count, sizeof(*values), pmu_compare_reals);
    at->outcome.evidence.sorted = (struct pmu_sorted){values, count};
}

static void take_median_or_min(struct estimation *at)
{
    struct pmu_measurement *outcome = &at->outcome;
    struct pmu_evidence *evidence = &outcome->evidence;
    evidence->estimate = pmu_no_estimate;
    if (!evidence->sorted.count)
        return;
    outcome->skips_runs |= (double)evidence->sorted.count < outcome->runs;
    outcome->runs = (double)evidence->sorted.count;
    if (at->question.center == PMU_CENTER_MIN) {
        evidence->estimate.value = evidence->sorted.at[0];
        return;
    }
    struct pmu_estimate median = pmu_median_of(evidence->sorted, at->question.confidence);
    evidence->estimate = median;
    evidence->has_pulls = !isnan(median.variance);
    // A median is pulled by the side that a run is on, however far away that is.
    double pulling = 0;
    pmu_each (value, &evidence->sorted)
        pulling += *value != median.value;
    for (size_t i = 0; i < at->question.run_count; i++) {
        struct pmu_observation *run = &evidence->of_run[i];
        if (!isnan(run->value) && run->value != median.value)
            run->pull = copysign(sqrt(median.variance / pulling), run->value - median.value);
    }
}

// ---- The ratio of totals ----

static struct total total_of(const struct estimation *at, size_t term)
{
    struct total total = {0};
    for (size_t run = 0; run < at->question.run_count; run++) {
        const struct pmu_term_amount *own = term_in(at, run, term);
        pmu_amount_add(&total.sum, &own->amount);
        if (!own->amount.parts)
            continue;
        total.sum.series = own->amount.series;
        total.sum.period = fmax(total.sum.period, own->amount.period);
        total.weight += own->weight;
        total.runs++;
    }
    const struct pmu_event_series *series = &at->question.series[total.sum.series];
    total.is_sampled = series->kind == PMU_SERIES_SAMPLED && !pmu_event_is_exact(series->name);
    return total;
}

// False if a term has no value.
static bool add_up_terms(struct estimation *at)
{
    struct pmu_measurement *outcome = &at->outcome;
    for (size_t i = 0; i < at->term_count; i++) {
        const struct pmu_term *term = &at->question.formula->terms.at[i];
        struct total total = at->totals[i] = total_of(at, i);
        if (!total.runs) {
            outcome->missing = term;
            outcome->has_hole = total.sum.has_hole;
            outcome->status = total.sum.status ? total.sum.status : PMU_COUNT_MISSING;
            return false;
        }
        at->means[i] = total.sum.value / total.weight;
        at->fewest_runs = PMU_MIN(at->fewest_runs, total.runs);
        outcome->running_pct = fmin(outcome->running_pct, total.sum.running_pct / total.sum.parts);
        if (isnan(outcome->share) && pmu_is_of_core_type(&at->question, i, &total.sum))
            outcome->share = pmu_share_of_core_type(&total.sum);
        if (total.sum.value > 0 && strcmp(term->name, PMU_ELAPSED_EVENT) != 0)
            outcome->repeat_spread =
                fmax(outcome->repeat_spread, total.sum.spread / total.sum.value);
        if (total.is_sampled)
            outcome->fewest_samples = fmin(outcome->fewest_samples, total.sum.samples);
    }
    return true;
}

// Widens the least and greatest of some lengths of time. Returns false once they differ by more
// than noise explains.
static bool add_length(struct pmu_bounds *lengths, double nanoseconds)
{
    static const double greatest_factor = 3, least_difference = 50e6;
    if (nanoseconds > 0)
        *lengths =
            (struct pmu_bounds){fmin(lengths->lo, nanoseconds), fmax(lengths->hi, nanoseconds)};
    return !(lengths->hi > greatest_factor * lengths->lo + least_difference);
}

// Whether nothing says that the runs did different work, so that the events of one may stand in for
// those of another.
static bool are_runs_alike(const struct pmu_question *question)
{
    struct pmu_bounds elapsed = pmu_no_bounds, counted = pmu_no_bounds;
    for (size_t i = 0; i < question->run_count; i++) {
        pmu_each (member, &question->runs[i].set->members) {
            const struct pmu_run_group *group = member->group;
            if (group->kind != question->runs[0].set->members.at[0].group->kind ||
                !add_length(&elapsed, (double)group->elapsed_ns / (double)group->runs) ||
                !add_length(&counted, group->counted_ns))
                return false;
        }
    }
    return true;
}

// A ratio of totals is the same however many runs they are of; a mean is not.
static bool depends_on_run_count(const struct estimation *at, double value)
{
    for (size_t term = 0; term < at->term_count; term++) {
        bool is_sum = at->question.series[at->totals[term].sum.series].kind != PMU_SERIES_DERIVED;
        at->supposed[term] = at->means[term] / (is_sum ? 2 : 1);
    }
    return !isnan(value) &&
           !(fabs(evaluate(at, at->supposed) - value) <= PMU_ROUNDING * fabs(value));
}

// Sets the number of runs, and the value unless that depends on a number that is unknown.
static void take_ratio_of_totals(struct estimation *at)
{
    struct pmu_measurement *outcome = &at->outcome;
    size_t runs = at->question.run_count;
    outcome->skips_runs |= !outcome->is_unpaired && at->fewest_runs < runs - at->terms.absent_runs;
    enum pmu_run_count certainty = PMU_RUNS_KNOWN;
    double least_weight = at->term_count ? INFINITY : (double)runs;
    for (size_t term = 0; term < at->term_count; term++) {
        least_weight = fmin(least_weight, at->totals[term].weight);
        for (size_t run = 0; run < runs; run++)
            if (term_in(at, run, term)->amount.parts)
                certainty = PMU_MAX(certainty, at->question.runs[run].set->certainty);
    }
    outcome->runs = certainty == PMU_RUNS_KNOWN ? least_weight : NAN;
    double value = evaluate(at, at->means);
    bool is_in_doubt = certainty != PMU_RUNS_KNOWN && depends_on_run_count(at, value);
    outcome->presumes_one_run = is_in_doubt && certainty == PMU_RUNS_PRESUMED;
    if (is_in_doubt && certainty == PMU_RUNS_UNKNOWN)
        outcome->obstacle = "a table does not tell how many of its runs are behind each row; add "
                            "run to the keys that it is made with";
    else
        outcome->evidence.estimate.value = value;
}

struct pmu_measurement pmu_estimate(struct pmu_question question, struct pmu_arena *arena)
{
    size_t terms = question.formula->terms.count;
    struct estimation at = {
        question,
        terms,
        .totals = pmu_arena_alloc(arena, terms * sizeof(struct total)),
        .means = pmu_arena_alloc(arena, terms * sizeof(double)),
        .supposed = pmu_arena_alloc(arena, terms * sizeof(double)),
        .results = pmu_arena_alloc(arena, question.formula->steps.count * sizeof(double)),
        .fewest_runs = question.run_count,
        .outcome = {{pmu_no_estimate}, NAN, NAN, .running_pct = 100, .share = NAN},
    };
    struct pmu_evidence *evidence = &at.outcome.evidence;
    evidence->terms = at.means;
    evidence->of_run = pmu_arena_alloc(arena, question.run_count * sizeof(*evidence->of_run));
    for (size_t run = 0; run < question.run_count; run++)
        evidence->of_run[run].value = NAN;
    at.terms = pmu_gather_terms(&question, arena, &at.outcome);
    if (at.outcome.obstacle || !add_up_terms(&at))
        return at.outcome;
    if (at.outcome.is_unpaired && !are_runs_alike(&question))
        at.outcome.obstacle = "its events are from different runs, which differ in their tags or "
                              "their length; count them in one run";
    else
        take_ratio_of_totals(&at);
    if (isnan(evidence->estimate.value))
        return at.outcome;

    bool are_single = are_runs_single(&at);
    if (are_single)
        evaluate_each_run(&at, arena);
    at.outcome.lacks_single_runs = !are_single && question.center != PMU_CENTER_MEAN;
    (question.center == PMU_CENTER_MEAN ? find_uncertainty : take_median_or_min)(&at);
    return at.outcome;
}
