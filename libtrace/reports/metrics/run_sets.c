#include "libtrace/reports/metrics/run_sets.h"

static const double latest_slice = 1e9; // seconds

void pmu_run_sets_deinit(struct pmu_run_sets *sets)
{
    pmu_each (set, sets) {
        pmu_each (member, &set->members)
            pmu_vec_deinit(&member->lacks);
        pmu_vec_deinit(&set->members);
        pmu_vec_deinit(&set->events);
        pmu_vec_deinit(&set->defaults);
    }
    pmu_vec_deinit(sets);
    pmu_vec_deinit(&sets->of_value);
    pmu_costs_deinit(&sets->costs);
    free(sets->series_of_event);
}

// ---- Finding the sets ----

// PMU_NOT_FOUND for one that reports do not show.
static uint32_t event_named(const struct pmu_aggregate *aggregate, uint32_t name)
{
    uint32_t id =
        pmu_strings_find(&aggregate->events.names, pmu_strings_get(&aggregate->runs.texts, name));
    return id && id != PMU_NOT_FOUND ? id - 1 : PMU_NOT_FOUND;
}

static void find_sets(struct pmu_run_sets *sets)
{
    const struct pmu_aggregate *aggregate = sets->aggregate;
    pmu_vec_extend_to(&sets->of_value, aggregate->tuples.values.count);
    PMU_AUTO(pmu_map_deinit) struct pmu_map sampled = {0};
    pmu_each (group, &aggregate->runs.groups) {
        uint32_t *known =
            &sets->of_value.at[pmu_tuple_values(&aggregate->tuples, group->tuple)[sets->key]];
        if (!*known) {
            pmu_vec_push(sets, (struct pmu_run_set){group->tuple});
            *known = (uint32_t)sets->count;
        }
        struct pmu_run_set *set = &sets->at[*known - 1];
        set->is_sampled |= group->events.count > 0;
        set->flags |= group->flags;
        pmu_each (name, &group->events) {
            uint32_t event = event_named(aggregate, *name);
            if (event != PMU_NOT_FOUND && (*pmu_map_slot(&sampled, pmu_pair(*known, event)))++ == 0)
                pmu_vec_push(&set->events, event);
        }
    }
}

static struct pmu_error *find_members(struct pmu_run_sets *sets, bool keeps_failed_runs)
{
    pmu_each (group, &sets->aggregate->runs.groups) {
        struct pmu_run_set *set = &sets->at[pmu_set_of_row(sets, group->tuple)];
        bool has_failed = !keeps_failed_runs && pmu_run_group_has_failed(group);
        sets->failed_runs += has_failed ? group->runs : 0;
        if (has_failed && !sets->failed_status)
            sets->failed_status = pmu_run_property(&group->tags, PMU_TAG_EXIT);
        // A run that sampled nothing has no part in the rows of those that did.
        if (set->is_sampled && !group->events.count)
            continue;
        set->has_failed |= has_failed;
        if (!has_failed)
            pmu_vec_push(&set->members, (struct pmu_set_member){group});
        if (set->has_failed && set->members.count)
            return pmu_fail("the table adds up runs whose workload failed with others; give "
                            "pmu-agg --where exit=0, or add exit to its -s");
    }
    return NULL;
}

static void survey_rows(struct pmu_run_sets *sets)
{
    const struct pmu_aggregate *aggregate = sets->aggregate;
    size_t time_key;
    bool has_slices = pmu_tuples_find_key(&aggregate->tuples, "time", &time_key);
    pmu_each (row, &aggregate->rows) {
        uint32_t number = pmu_set_of_row(sets, *row);
        struct pmu_run_set *set = &sets->at[number];
        pmu_each (event, &set->events)
            pmu_cost_add(pmu_cost_at(&sets->costs, *event, number),
                         pmu_cost_of(&aggregate->own, *event, *row));
        double start = 0;
        if (has_slices &&
            pmu_parse_real(pmu_span_of(pmu_tuple_text(&aggregate->tuples, *row, time_key)),
                           &start) &&
            start >= 0 && start < latest_slice)
            set->last_end_ns =
                PMU_MAX(set->last_end_ns, (uint64_t)llround(start * 1e9) + aggregate->interval);
    }
}

// Ctrl-C makes the command fail, but a run that the user ended is still the measurement, unless
// there are whole ones.
static bool are_all_interrupted(const struct pmu_run_table *runs)
{
    pmu_each (group, &runs->groups)
        if (!(group->flags & PMU_RUNS_INTERRUPTED))
            return false;
    return true;
}

// ---- Costs as amounts ----

static struct pmu_error *add_series_of_events(struct pmu_run_sets *sets,
                                              struct pmu_series_table *table)
{
    static const char *const measures[PMU_COST_SERIES_LIMIT] = {"", "samples", "children"};
    const struct pmu_aggregate *aggregate = sets->aggregate;
    bool has_children = aggregate->has_children && !aggregate->sampled_runs;
    sets->series_per_event = has_children ? PMU_COST_SERIES_LIMIT : PMU_COST_CHILDREN;
    sets->series_of_event = pmu_alloc(aggregate->events.count, sizeof(*sets->series_of_event));
    PMU_AUTO_FREE bool *is_used = pmu_alloc(aggregate->events.count, sizeof(*is_used));
    pmu_each (set, sets)
        pmu_each (event, &set->events)
            is_used[*event] |= !set->has_failed;
    for (size_t event = 0; event < aggregate->events.count; event++) {
        const struct pmu_event_total *total = &aggregate->events.at[event];
        for (size_t i = 0; is_used[event] && i < sets->series_per_event; i++) {
            PMU_AUTO_FREE char *name = pmu_format("%s(%s)", measures[i], total->name);
            struct pmu_event_series series = {name, .is_incidental = true};
            if (i == PMU_COST_PERIOD)
                series = (struct pmu_event_series){total->name, total->unit, PMU_SERIES_SAMPLED};
            double scale = 1;
            PMU_TRY(pmu_series_table_add(table, series, &sets->series_of_event[event][i], &scale));
        }
    }
    return NULL;
}

static void add_cost(const struct pmu_run_sets *sets, uint32_t set, uint32_t event,
                     struct pmu_cost own, uint64_t children, pmu_amount_vec *amounts)
{
    const uint32_t *series = sets->series_of_event[event];
    struct pmu_cost total = pmu_cost_of(&sets->costs, event, set);
    bool knows_samples = !(sets->at[set].flags & PMU_RUNS_LACK_SAMPLES);
    struct pmu_amount amount = pmu_amount_of(series[PMU_COST_PERIOD], (double)own.period);
    amount.samples = knows_samples || !own.is_known ? (double)own.samples : NAN;
    if (knows_samples && total.samples)
        amount.period = (double)total.period / (double)total.samples;
    pmu_vec_push(amounts, amount);
    pmu_vec_push(amounts, pmu_amount_of(series[PMU_COST_SAMPLES], (double)own.samples));
    if (sets->series_per_event > PMU_COST_CHILDREN)
        pmu_vec_push(amounts, pmu_amount_of(series[PMU_COST_CHILDREN], (double)children));
}

void pmu_add_costs_of_row(const struct pmu_run_sets *sets, pmu_tuple row, pmu_amount_vec *amounts)
{
    uint32_t set = pmu_set_of_row(sets, row);
    pmu_each (event, &sets->at[set].events) {
        struct pmu_cost own = pmu_cost_of(&sets->aggregate->own, *event, row);
        if (own.is_known)
            add_cost(sets, set, *event, own,
                     pmu_cost_of(&sets->aggregate->children, *event, row).period, amounts);
    }
}

// ---- Describing a set ----

static double fact_of(const struct pmu_run_group *group, const char *key, double otherwise)
{
    const char *text = pmu_run_property(&group->facts, key);
    double value = 0;
    return text && pmu_parse_real(pmu_span_of(text), &value) ? value : otherwise;
}

static void find_lacks(const struct pmu_run_sets *sets, const struct pmu_run_set *set,
                       struct pmu_set_member *member)
{
    PMU_AUTO(pmu_map_deinit) struct pmu_map sampled = {0};
    pmu_each (name, &member->group->events)
        pmu_map_slot(&sampled, event_named(sets->aggregate, *name));
    pmu_each (event, &set->events)
        for (size_t i = 0; i < sets->series_per_event && !pmu_map_find(&sampled, *event); i++)
            pmu_vec_push(&member->lacks, sets->series_of_event[*event][i]);
}

// Settles how well the number of runs is known. Returns whether any row's elapsed time is.
static bool survey_members(const struct pmu_run_sets *sets, struct pmu_run_set *set)
{
    bool is_any_timed = false, are_all_timed = true;
    bool has_several_runs = set->members.count > 1 || set->members.at[0].group->runs > 1;
    pmu_each (member, &set->members) {
        if (set->members.count > 1)
            find_lacks(sets, set, member);
        if (member->group->certainty != PMU_RUNS_KNOWN)
            set->certainty = has_several_runs ? PMU_RUNS_UNKNOWN : member->group->certainty;
        is_any_timed |= member->group->is_timed;
        are_all_timed &= member->group->is_timed;
    }
    if (!pmu_tuples_have(&sets->aggregate->tuples, PMU_DIMENSION_TIME))
        return is_any_timed;
    // The slices of counts have their own times, as amounts.
    if (!set->is_sampled)
        return false;
    set->slice_ns = set->flags & PMU_RUNS_LACK_INTERVAL ? 0 : sets->aggregate->interval;
    // Its rows do not tell which of several runs had ended.
    if (has_several_runs && (!are_all_timed || !set->slice_ns))
        set->certainty = PMU_RUNS_UNKNOWN;
    return set->slice_ns && set->certainty != PMU_RUNS_UNKNOWN;
}

static int compare_series(const void *left, const void *right)
{
    const struct pmu_amount *a = left, *b = right;
    return PMU_COMPARE(a->series, b->series);
}

static void describe_set(const struct pmu_run_sets *sets, uint32_t number,
                         struct pmu_series_table *series)
{
    struct pmu_run_set *set = &sets->at[number];
    const struct pmu_run_group *first = set->members.at[0].group;
    set->folded_runs = (uint32_t)fmax(0, fmin(fact_of(first, PMU_FACT_REPEATS, 0), UINT32_MAX));
    set->seconds = fact_of(first, PMU_FACT_ELAPSED, (double)first->elapsed_ns / 1e9);
    if (survey_members(sets, set)) {
        struct pmu_amount second = pmu_elapsed_amount(series, 1);
        second.spread = second.value * fact_of(first, PMU_FACT_ELAPSED_SPREAD, 0) / 100;
        pmu_vec_push(&set->defaults, second);
    }
    // A row without samples of an event has none of it, unless the row may have been cut.
    for (size_t i = 0; !(set->flags & PMU_RUNS_LACK_ROWS) && i < set->events.count; i++)
        add_cost(sets, number, set->events.at[i], (struct pmu_cost){0}, 0, &set->defaults);
    pmu_vec_sort(&set->defaults, compare_series);
}

struct pmu_error *pmu_run_sets_init(struct pmu_run_sets *sets, struct pmu_aggregate *aggregate,
                                    bool keeps_failed_runs, struct pmu_series_table *series)
{
    sets->aggregate = aggregate;
    pmu_tuples_find_key(&aggregate->tuples, PMU_RUN_SET_KEY, &sets->key);
    find_sets(sets);
    sets->are_interrupted = aggregate->runs.groups.count && are_all_interrupted(&aggregate->runs);
    PMU_TRY(find_members(sets, keeps_failed_runs || sets->are_interrupted));
    survey_rows(sets);
    return add_series_of_events(sets, series);
}

void pmu_describe_run_sets(struct pmu_run_sets *sets, struct pmu_series_table *series)
{
    for (uint32_t number = 0; number < sets->count; number++)
        if (!sets->at[number].has_failed)
            describe_set(sets, number, series);
}
