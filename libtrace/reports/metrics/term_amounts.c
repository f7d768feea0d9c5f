#include "libtrace/reports/metrics/term_amounts.h"

#include "libtrace/base/search.h"
#include "libtrace/model/count.h"
#include "libtrace/model/event_name.h"

// The formula in one run set.
struct gathering {
    const struct pmu_question *question;
    const struct pmu_run_in_row *run;
    struct pmu_measurement *outcome;
    size_t time_term; // the one that is the run's elapsed time, or SIZE_MAX
};

static bool contains(const pmu_u32_vec *numbers, uint32_t wanted)
{
    pmu_each (number, numbers)
        if (*number == wanted)
            return true;
    return false;
}

// ---- Amounts ----

// The amounts of one series among some that are in order of series.
static struct pmu_amount_range of_series(struct pmu_amount_range all, uint32_t series)
{
    size_t first = PMU_FIRST_WHERE(i, all.count, all.at[i].series >= series), end = first;
    while (end < all.count && all.at[end].series == series)
        end++;
    return (struct pmu_amount_range){end > first ? all.at + first : NULL, end - first};
}

// The counter groups that have all of the formula's events that were counted in any group. Events
// of one group ran at the same times, so their ratio is free of multiplexing error. To be freed.
static pmu_u32_vec find_shared_groups(const struct pmu_formula *formula,
                                      struct pmu_amount_range amounts)
{
    pmu_u32_vec shared = {0};
    pmu_each (term, &formula->terms) {
        pmu_u32_vec kept = {0};
        bool is_grouped = false;
        pmu_each (series, &term->available) {
            struct pmu_amount_range found = of_series(amounts, *series);
            pmu_each (amount, &found) {
                if (!amount->group || !amount->parts)
                    continue;
                is_grouped = true;
                if (!shared.count || contains(&shared, amount->group))
                    pmu_vec_push(&kept, amount->group);
            }
        }
        if (!is_grouped)
            continue;
        pmu_vec_deinit(&shared);
        shared = kept;
        if (!shared.count)
            break;
    }
    return shared;
}

static void add_to_mean(const struct gathering *at, struct pmu_amount *mean, struct pmu_amount one)
{
    enum pmu_series_kind kind = at->question->series[one.series].kind;
    if (kind == PMU_SERIES_DERIVED && one.parts > 1)
        one = (struct pmu_amount){.status = PMU_COUNT_MISSING};
    if (one.parts) {
        one.value /= kind == PMU_SERIES_PRINTED ? one.parts : 1;
        at->outcome->is_averaged |= kind == PMU_SERIES_PRINTED && one.parts > 1;
        one.running_pct /= one.parts;
        one.parts = 1;
        mean->series = one.series;
        mean->period = one.period;
    }
    pmu_amount_add(mean, &one);
}

// The mean of the amounts of a term, of those in `groups` alone if that is not NULL.
static struct pmu_amount mean_of(const struct gathering *at, const struct pmu_term *term,
                                 struct pmu_amount_range amounts, const pmu_u32_vec *groups)
{
    struct pmu_amount mean = {0};
    pmu_each (series, &term->available) {
        struct pmu_amount_range found = of_series(amounts, *series);
        pmu_each (one, &found)
            if (!groups || contains(groups, one->group))
                add_to_mean(at, &mean, *one);
    }
    if (mean.parts > 1) {
        mean.value /= mean.parts;
        mean.spread /= mean.parts;
        mean.running_pct /= mean.parts;
        mean.parts = 1;
    }
    return mean;
}

// The default for the elapsed time is one second, which is scaled later by how long the set's
// members ran.
static struct pmu_amount find_amount(struct gathering *at, size_t number, const pmu_u32_vec *groups)
{
    const struct pmu_term *term = &at->question->formula->terms.at[number];
    const pmu_amount_vec *defaults = &at->run->set->defaults;
    struct pmu_amount amount = mean_of(at, term, at->run->amounts, groups->count ? groups : NULL);
    if (!amount.parts)
        amount = mean_of(at, term, at->run->amounts, NULL);
    if (amount.parts || amount.status)
        return amount;
    amount = mean_of(at, term, (struct pmu_amount_range){defaults->at, defaults->count}, NULL);
    if (amount.value != 0) // every other default is 0
        at->time_term = number;
    return amount;
}

bool pmu_is_of_core_type(const struct pmu_question *question, size_t term,
                         const struct pmu_amount *amount)
{
    return question->formula->uses_core && amount->parts &&
           pmu_core_type_in(pmu_span_of(question->series[amount->series].name)).size &&
           !pmu_core_type_in(pmu_span_of(question->formula->terms.at[term].name)).size;
}

// Whether it goes on while the task runs, on any core, as CPU time and page faults do.
static bool spans_core_types(const char *name)
{
    return !strchr(name, '/') &&
           !pmu_is_among(pmu_span_of(name), PMU_ELAPSED_EVENT " duration_time*");
}

// Brings the terms to the share of the run that the first of them has: cycles on a core type go
// with the CPU time on that type, and events that were counted in different passes go together.
static void align_shares(const struct pmu_question *question, struct pmu_term_amount *terms)
{
    size_t count = question->formula->terms.count, first = 0;
    while (first < count && !pmu_is_of_core_type(question, first, &terms[first].amount))
        first++;
    double share = first < count ? pmu_share_of_core_type(&terms[first].amount) : 1;
    for (size_t i = 0; i < count; i++) {
        struct pmu_amount *amount = &terms[i].amount;
        const struct pmu_event_series *series = &question->series[amount->series];
        double own = pmu_share_of_core_type(amount);
        if (own > 0 && series->kind == PMU_SERIES_COUNTED &&
            (pmu_is_of_core_type(question, i, amount) || spans_core_types(series->name))) {
            amount->value *= share / own;
            amount->spread *= share / own;
        }
    }
}

// ---- Weights ----

// Whether a member's runs were running in the row's slice of time, and for how long.
struct presence {
    bool is_present;
    double nanoseconds; // of all the member's runs together; NaN if that is unknown
};

static struct presence presence_of(const struct pmu_run_group *group,
                                   const struct pmu_run_in_row *run)
{
    if (!run->set->slice_ns)
        return (struct presence){true, group->is_timed ? (double)group->elapsed_ns : NAN};
    if (isnan(run->time))
        return (struct presence){run->amounts.count > 0, NAN};
    // A run that is not timed ends with the set's last slice.
    uint64_t run_end =
        group->is_timed ? group->start_ns + group->elapsed_ns / group->runs : run->set->last_end_ns;
    double start = round(run->time * 1e9), end = start + (double)run->set->slice_ns;
    double length = fmin(end, (double)run_end) - fmax(start, (double)group->start_ns);
    bool is_known = length > 0 && (group->is_timed || end < (double)run_end);
    return (struct presence){length > 0, is_known ? length * (double)group->runs : NAN};
}

static bool has_term(const struct gathering *at, const struct pmu_set_member *member,
                     struct presence presence, size_t term)
{
    if (term == at->time_term)
        return !isnan(presence.nanoseconds);
    pmu_each (series, &at->question->formula->terms.at[term].available)
        if (contains(&member->lacks, *series))
            return false;
    return true;
}

struct weight {
    double present; // runs, whatever they have
    double runs;    // those of them that have the terms
    double seconds; // that these spent in the row together, if the time is among the terms
};

// Of the terms from `first` up to `end`. With `takes_all`, the absent members count too, for a time
// that is unknown.
static struct weight weigh(const struct gathering *at, size_t first, size_t end, bool takes_all)
{
    const struct pmu_run_set *set = at->run->set;
    struct weight weight = {0};
    double nanoseconds = 0;
    pmu_each (member, &set->members) {
        struct presence presence = presence_of(member->group, at->run);
        if (!presence.is_present && !takes_all)
            continue;
        weight.present += (double)member->group->runs;
        size_t term = first;
        while (term < end && has_term(at, member, presence, term))
            term++;
        if (term == end) {
            weight.runs += (double)member->group->runs;
            nanoseconds += presence.nanoseconds;
        }
    }
    // A sample may lie beyond the time that its run is said to have taken.
    if (weight.present == 0 && at->run->amounts.count && !takes_all)
        return weigh(at, first, end, true);
    bool is_whole_run = set->members.count == 1 && !set->slice_ns && nanoseconds > 0;
    weight.seconds = is_whole_run ? set->seconds : nanoseconds / 1e9;
    return weight;
}

// ---- The whole ----

// Returns whether any of the runs that the set adds up has every term.
static bool gather_run(struct gathering *at, struct pmu_term_amount *terms, size_t *absent_runs)
{
    const struct pmu_formula *formula = at->question->formula;
    PMU_AUTO_FREE pmu_u32_vec groups = find_shared_groups(formula, at->run->amounts);
    bool has_amounts = true;
    for (size_t i = 0; i < formula->terms.count; i++) {
        terms[i].amount = find_amount(at, i, &groups);
        has_amounts &= terms[i].amount.parts > 0;
    }
    if (formula->uses_core)
        align_shares(at->question, terms);
    struct weight complete = weigh(at, 0, formula->terms.count, false);
    bool is_complete = has_amounts && complete.runs > 0;
    *absent_runs += complete.present == 0;
    for (size_t i = 0; i < formula->terms.count; i++) {
        struct pmu_amount *amount = &terms[i].amount;
        struct weight own = weigh(at, i, i + 1, false), used = is_complete ? complete : own;
        at->outcome->skips_runs |= is_complete && used.runs < own.present;
        if (i == at->time_term) {
            amount->value *= used.seconds;
            amount->spread *= used.seconds;
        } else if (amount->parts &&
                   at->question->series[amount->series].kind == PMU_SERIES_DERIVED) {
            amount->value *= used.runs; // it is no sum, so its mean is itself
        } else if (amount->parts && own.present > 0 && (used.runs != own.runs || own.runs == 0)) {
            at->outcome->obstacle = "a table adds up runs that differ in their events or in being "
                                    "timed; add run to pmu-agg's -s";
        }
        if (used.runs == 0)
            *amount = (struct pmu_amount){.status = amount->status};
        terms[i].weight = used.runs;
    }
    return is_complete;
}

struct pmu_terms pmu_gather_terms(const struct pmu_question *question, struct pmu_arena *arena,
                                  struct pmu_measurement *outcome)
{
    size_t width = question->formula->terms.count, runs = question->run_count;
    struct pmu_terms terms = {pmu_arena_alloc(arena, runs * width * sizeof(*terms.at))};
    bool *is_complete = pmu_arena_alloc(arena, runs * sizeof(*is_complete));
    for (size_t run = 0; run < runs; run++)
        is_complete[run] =
            gather_run(&(struct gathering){question, &question->runs[run], outcome, SIZE_MAX},
                       terms.at + run * width, &terms.absent_runs);
    outcome->is_unpaired = !memchr(is_complete, true, runs);
    for (size_t i = 0; !outcome->is_unpaired && i < runs * width; i++)
        if (!is_complete[i / width])
            terms.at[i].amount = (struct pmu_amount){0};
    return terms;
}
