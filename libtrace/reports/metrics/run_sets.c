#include "libtrace/reports/metrics/run_sets.h"

#include <inttypes.h>

#include "libtrace/metrics/event.h"

static const double latest_slice = 1e9; // seconds

void pmu_run_sets_deinit(struct pmu_run_sets *sets)
{
    pmu_each (set, sets) {
        pmu_vec_deinit(&set->groups);
        pmu_vec_deinit(&set->events);
    }
    pmu_vec_deinit(sets);
    pmu_vec_deinit(&sets->of_value);
    pmu_costs_deinit(&sets->costs);
}

// ---- Finding the sets ----

// PMU_NOT_FOUND for one that reports do not show.
static uint32_t event_named(const struct pmu_aggregate *aggregate, uint32_t name)
{
    uint32_t id =
        pmu_strings_find(&aggregate->events.names, pmu_strings_get(&aggregate->runs.texts, name));
    return id && id != PMU_NOT_FOUND ? id - 1 : PMU_NOT_FOUND;
}

static void gather_groups(struct pmu_run_sets *sets)
{
    const struct pmu_aggregate *aggregate = sets->aggregate;
    pmu_vec_extend_to(&sets->of_value, aggregate->tuples.values.count);
    PMU_AUTO(pmu_map_deinit) struct pmu_map sampled = {0};
    for (uint32_t i = 0; i < aggregate->runs.groups.count; i++) {
        const struct pmu_run_group *group = &aggregate->runs.groups.at[i];
        uint32_t *known =
            &sets->of_value.at[pmu_tuple_values(&aggregate->tuples, group->tuple)[sets->key]];
        if (!*known) {
            pmu_vec_push(sets, (struct pmu_set_source){group->tuple});
            *known = (uint32_t)sets->count;
        }
        struct pmu_set_source *set = &sets->at[*known - 1];
        pmu_vec_push(&set->groups, i);
        set->is_sampled |= group->events.count > 0;
        set->flags |= group->flags;
        pmu_each (name, &group->events) {
            uint32_t event = event_named(aggregate, *name);
            if (event != PMU_NOT_FOUND && (*pmu_map_slot(&sampled, pmu_pair(*known, event)))++ == 0)
                pmu_vec_push(&set->events, event);
        }
    }
}

// A run that sampled nothing has no part in the rows of those that did.
static struct pmu_error *sift_groups(struct pmu_run_sets *sets, struct pmu_set_source *set,
                                     bool keeps_failed_runs)
{
    size_t kept = 0;
    pmu_each (number, &set->groups) {
        const struct pmu_run_group *group = &sets->aggregate->runs.groups.at[*number];
        bool has_failed = !keeps_failed_runs && pmu_run_group_has_failed(group);
        sets->failed_runs += has_failed ? group->runs : 0;
        if (has_failed && !sets->failed_status)
            sets->failed_status = pmu_run_property(&group->tags, PMU_TAG_EXIT);
        if (set->is_sampled && !group->events.count)
            continue;
        set->has_failed |= has_failed;
        if (!has_failed)
            set->groups.at[kept++] = *number;
    }
    set->groups.count = kept;
    if (kept && set->has_failed)
        return pmu_fail("the table adds up runs whose workload failed with others; give pmu-agg "
                        "--where exit=0, or add exit to its -s");
    return NULL;
}

static void survey_rows(struct pmu_run_sets *sets)
{
    const struct pmu_aggregate *aggregate = sets->aggregate;
    size_t time_key;
    bool has_slices = pmu_tuples_find_key(&aggregate->tuples, "time", &time_key);
    pmu_each (row, &aggregate->rows) {
        uint32_t number = pmu_set_of_row(sets, *row);
        struct pmu_set_source *set = &sets->at[number];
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
        if (!pmu_run_property(&group->facts, PMU_FACT_INTERRUPTED))
            return false;
    return true;
}

struct pmu_error *pmu_run_sets_init(struct pmu_run_sets *sets, struct pmu_aggregate *aggregate,
                                    bool keeps_failed_runs)
{
    sets->aggregate = aggregate;
    pmu_tuples_find_key(&aggregate->tuples, PMU_RUN_SET_KEY, &sets->key);
    gather_groups(sets);
    sets->are_interrupted = aggregate->runs.groups.count && are_all_interrupted(&aggregate->runs);
    keeps_failed_runs |= sets->are_interrupted;
    pmu_each (set, sets)
        PMU_TRY(sift_groups(sets, set, keeps_failed_runs));
    survey_rows(sets);
    return NULL;
}

double pmu_set_period(const struct pmu_run_sets *sets, uint32_t set, uint32_t event)
{
    struct pmu_cost cost = pmu_cost_of(&sets->costs, event, set);
    bool is_known = cost.samples && !(sets->at[set].flags & PMU_RUNS_LACK_SAMPLES);
    return is_known ? (double)cost.period / (double)cost.samples : 0;
}

// ---- Describing a set ----

static double fact_of(const struct pmu_run_group *group, const char *key, double otherwise)
{
    const char *text = pmu_run_property(&group->facts, key);
    double value = 0;
    return text && pmu_parse_real(pmu_span_of(text), &value) ? value : otherwise;
}

static struct pmu_set_member member_of(const struct pmu_run_sets *sets,
                                       const struct pmu_set_source *set,
                                       const struct pmu_run_group *group,
                                       const uint32_t *series_of_event, struct pmu_arena *arena)
{
    struct pmu_set_member member = {
        (double)group->runs, group->is_timed,
        group->elapsed_ns,   fact_of(group, PMU_FACT_ELAPSED, (double)group->elapsed_ns / 1e9),
        group->start_ns,     set->last_end_ns};
    if (group->is_timed)
        member.end_ns = group->start_ns + group->elapsed_ns / group->runs;
    if (set->groups.count == 1)
        return member;
    PMU_AUTO(pmu_map_deinit) struct pmu_map sampled = {0};
    pmu_each (name, &group->events)
        pmu_map_slot(&sampled, event_named(sets->aggregate, *name));
    uint32_t *lacks = pmu_arena_alloc(arena, (set->events.count + 1) * sizeof(*lacks));
    pmu_each (event, &set->events)
        if (!pmu_map_find(&sampled, *event))
            lacks[member.lack_count++] = series_of_event[*event];
    member.lacks = lacks;
    return member;
}

// Returns whether any row's elapsed time is known.
static bool find_members(struct pmu_run_sets *sets, struct pmu_set_source *set,
                         const uint32_t *series_of_event, struct pmu_arena *arena)
{
    const struct pmu_aggregate *aggregate = sets->aggregate;
    struct pmu_run_set *described = &set->described;
    struct pmu_set_member *members = pmu_arena_alloc(arena, set->groups.count * sizeof(*members));
    bool is_any_timed = false, are_all_timed = true;
    double runs = 0;
    pmu_each (number, &set->groups) {
        const struct pmu_run_group *group = &aggregate->runs.groups.at[*number];
        members[described->member_count++] = member_of(sets, set, group, series_of_event, arena);
        bool is_among_others =
            group->certainty != PMU_RUNS_KNOWN && (set->groups.count > 1 || group->runs > 1);
        described->certainty =
            PMU_MAX(described->certainty, is_among_others ? PMU_RUNS_UNKNOWN : group->certainty);
        is_any_timed |= group->is_timed;
        are_all_timed &= group->is_timed;
        runs += (double)group->runs;
    }
    described->members = members;
    if (!pmu_tuples_have(&aggregate->tuples, PMU_DIMENSION_TIME))
        return is_any_timed;
    // The slices of counts have their own times, as amounts.
    if (!set->is_sampled)
        return false;
    described->slice_ns = set->flags & PMU_RUNS_LACK_INTERVAL ? 0 : aggregate->interval;
    // Its rows do not tell which of several runs had ended.
    if (runs > 1 && (!are_all_timed || !described->slice_ns))
        described->certainty = PMU_RUNS_UNKNOWN;
    return described->slice_ns && described->certainty != PMU_RUNS_UNKNOWN;
}

static int compare_series(const void *left, const void *right)
{
    const struct pmu_amount *a = left, *b = right;
    return PMU_COMPARE(a->series, b->series);
}

void pmu_describe_run_set(struct pmu_run_sets *sets, uint32_t number,
                          const uint32_t *series_of_event, struct pmu_readings *readings)
{
    struct pmu_set_source *set = &sets->at[number];
    struct pmu_run_set *described = &set->described;
    const struct pmu_run_group *first = &sets->aggregate->runs.groups.at[set->groups.at[0]];
    described->folded_runs =
        (uint32_t)fmax(0, fmin(fact_of(first, PMU_FACT_REPEATS, 0), UINT32_MAX));
    struct pmu_amount *defaults =
        pmu_arena_alloc(&readings->arena, (set->events.count + 1) * sizeof(*defaults));
    size_t count = 0;
    if (find_members(sets, set, series_of_event, &readings->arena)) {
        defaults[0] = pmu_elapsed_amount(&readings->series, 1);
        defaults[0].spread = defaults[0].value * fact_of(first, PMU_FACT_ELAPSED_SPREAD, 0) / 100;
        count++;
    }
    // A row without samples of an event has none of it, unless the row may have been cut.
    for (size_t i = 0; !(set->flags & PMU_RUNS_LACK_ROWS) && i < set->events.count; i++) {
        struct pmu_amount none = pmu_amount_of(series_of_event[set->events.at[i]], 0);
        none.period = pmu_set_period(sets, number, set->events.at[i]);
        defaults[count++] = none;
    }
    qsort(defaults, count, sizeof(*defaults), compare_series);
    described->defaults = (struct pmu_amount_range){defaults, count};
}

// ---- Constants ----

static void add_constant(struct pmu_list *constants, const char *name, const char *value)
{
    double number;
    if (value && pmu_parse_real(pmu_span_of(value), &number))
        pmu_vec_push(constants, pmu_format("%s=%s", name, value));
}

static uint64_t count_sockets(const char *socket_of_cpu)
{
    uint64_t count = 0, socket = 0;
    for (struct pmu_span rest = pmu_span_of(socket_of_cpu ? socket_of_cpu : ""), item; rest.size;) {
        pmu_span_cut(rest, ',', &item, &rest);
        if (pmu_parse_u64(item, &socket))
            count = PMU_MAX(count, socket + 1);
    }
    return count;
}

void pmu_list_constants(const struct pmu_run_group *group,
                        const struct pmu_definitions *definitions, struct pmu_list *constants)
{
    add_constant(constants, "threads_per_core", pmu_run_property(&group->facts, PMU_FACT_SMT));
    add_constant(constants, "core_wide", pmu_run_property(&group->facts, PMU_FACT_SYSTEM_WIDE));
    add_constant(constants, "num_cpus_online", pmu_run_property(&group->facts, PMU_FACT_CPUS));
    uint64_t sockets = count_sockets(pmu_run_property(&group->facts, PMU_FACT_SOCKET_OF_CPU));
    if (sockets)
        pmu_vec_push(constants, pmu_format("num_packages=%" PRIu64, sockets));
    pmu_each (tag, &group->tags)
        if (pmu_look_up_name(definitions, pmu_span_of(tag->key)).may_be_constant)
            add_constant(constants, tag->key, tag->value);
}
