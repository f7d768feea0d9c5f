#include "libtrace/reports/metrics/term_amounts.h"

#include "libtrace/base/search.h"
#include "libtrace/model/count.h"
#include "libtrace/model/event_name.h"
#include "libtrace/model/names.h"

static bool contains(const pmu_u32_vec *numbers, uint32_t wanted)
{
    pmu_each (number, numbers)
        if (*number == wanted)
            return true;
    return false;
}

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
static void find_shared_groups(struct pmu_estimation *estimation, const struct pmu_run_in_row *run)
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

static void add_to_mean(struct pmu_estimation *estimation, struct pmu_amount *mean,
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
static struct pmu_amount mean_of(struct pmu_estimation *estimation, const struct pmu_term *term,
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

// Returns true if the amount is the default for the elapsed time. That is one second, which the
// caller scales by how long the set's members ran.
static bool find_amount(struct pmu_estimation *estimation, const struct pmu_run_in_row *run,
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

bool pmu_is_of_core_type(const struct pmu_estimation *estimation, size_t term,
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
static void align_shares(const struct pmu_estimation *estimation, struct pmu_amount *amounts)
{
    double share = 1;
    for (size_t i = 0; i < estimation->term_count; i++) {
        if (pmu_is_of_core_type(estimation, i, &amounts[i])) {
            share = pmu_share_of_core_type(&amounts[i]);
            break;
        }
    }
    for (size_t i = 0; estimation->formula->uses_core && i < estimation->term_count; i++) {
        const struct pmu_event_series *series = &estimation->estimator->series[amounts[i].series];
        double own = pmu_share_of_core_type(&amounts[i]);
        if (own > 0 && series->kind == PMU_SERIES_COUNTED &&
            (pmu_is_of_core_type(estimation, i, &amounts[i]) || spans_core_types(series))) {
            amounts[i].value *= share / own;
            amounts[i].spread *= share / own;
        }
    }
}

// Returns whether any of the runs that the set adds up has every term.
static bool gather_run(struct pmu_estimation *estimation, size_t position)
{
    struct pmu_formula_needs needs = {estimation->formula, .time_term = SIZE_MAX};
    const struct pmu_run_in_row *run = &estimation->runs[position];
    find_shared_groups(estimation, run);
    bool has_amounts = true;
    for (size_t i = 0; i < estimation->term_count; i++) {
        struct pmu_amount *amount = pmu_term_amount(estimation, position, i);
        if (find_amount(estimation, run, &estimation->formula->terms.at[i], amount))
            needs.time_term = i;
        has_amounts &= amount->parts > 0;
    }
    if (estimation->term_count)
        align_shares(estimation, pmu_term_amount(estimation, position, 0));
    struct pmu_run_weight complete = pmu_weigh_run_set(run, &needs, PMU_ALL_TERMS);
    bool is_complete = has_amounts && complete.runs > 0;
    estimation->absent_runs += complete.present == 0;
    for (size_t i = 0; i < estimation->term_count; i++) {
        struct pmu_amount *amount = pmu_term_amount(estimation, position, i);
        struct pmu_run_weight own = pmu_weigh_run_set(run, &needs, i);
        struct pmu_run_weight used = is_complete ? complete : own;
        estimation->outcome.skips_runs |= is_complete && used.runs < own.present;
        if (i == needs.time_term) {
            amount->value *= used.seconds;
            amount->spread *= used.seconds;
        } else if (amount->parts && pmu_is_derived(estimation, amount)) {
            amount->value *= used.runs; // it is no sum, so its mean is itself
        } else if (amount->parts && own.present > 0) {
            estimation->outcome.is_inseparable |= used.runs != own.runs || own.runs == 0;
        }
        if (used.runs == 0)
            *amount = (struct pmu_amount){.status = amount->status};
        *pmu_term_weight(estimation, position, i) = used.runs;
    }
    return is_complete;
}

void pmu_gather_terms(struct pmu_estimation *estimation)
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
            *pmu_term_amount(estimation, run, term) = (struct pmu_amount){0};
}
