#include "libtrace/reports/metrics/readings.h"

#include <inttypes.h>

#include "libtrace/aggregate/matching.h"
#include "libtrace/reports/metrics/run_sets.h"

// What the aggregate's ids become.
struct builder {
    struct pmu_readings *readings;
    struct pmu_aggregate *aggregate;
    const struct pmu_readings_options *options;
    struct pmu_notes *notes;
    struct pmu_run_sets sets;
    struct pmu_comparison comparison;
    uint32_t *series_of_event;
    struct pmu_map run_ids;   // by the pair of repeats and set; its positions are the ids
    pmu_u32_vec first_groups; // by repeats
    uint64_t *cell_of_tuple;  // by tuple: the pair of its row and run, plus one; 0 if left out
};

static void builder_deinit(struct builder *builder)
{
    pmu_run_sets_deinit(&builder->sets);
    pmu_comparison_deinit(&builder->comparison);
    free(builder->series_of_event);
    pmu_map_deinit(&builder->run_ids);
    pmu_vec_deinit(&builder->first_groups);
    free(builder->cell_of_tuple);
}

void pmu_readings_deinit(struct pmu_readings *readings)
{
    pmu_each (repeats, &readings->repeats) {
        pmu_vec_deinit(&repeats->runs);
        pmu_list_deinit(&repeats->constants);
    }
    pmu_table_deinit(&readings->rows);
    pmu_vec_deinit(&readings->tags_of_row);
    pmu_table_deinit(&readings->variants);
    pmu_map_deinit(&readings->repeats_ids);
    pmu_vec_deinit(&readings->repeats);
    pmu_map_deinit(&readings->failure_ids);
    pmu_vec_deinit(&readings->failures);
    pmu_vec_deinit(&readings->runs);
    pmu_series_table_deinit(&readings->series);
    pmu_vec_deinit(&readings->amounts);
    pmu_arena_deinit(&readings->arena);
}

// ---- Repeats ----

static void keep_common(struct pmu_list *list, const struct pmu_list *other)
{
    size_t kept = 0;
    pmu_each (item, list) {
        if (pmu_list_has(other, *item))
            list->at[kept++] = *item;
        else
            free(*item);
    }
    list->count = kept;
}

// Runs that are taken as repeats may differ in a tag, which is worth a note.
static void compare_tags(struct builder *builder, const struct pmu_run_group *first,
                         const struct pmu_run_group *group)
{
    pmu_each (tag, &group->tags) {
        if (strcmp(tag->key, PMU_TAG_RUN) == 0 || strcmp(tag->key, PMU_TAG_FILE) == 0 ||
            strcmp(tag->key, PMU_RUN_SET_KEY) == 0 || strcmp(tag->key, PMU_SLICE_TAG) == 0)
            continue;
        if (pmu_run_property(&first->tags, tag->key) != tag->value)
            pmu_notes_merge_text(builder->notes, "pooled_runs_differ_in", tag->key);
    }
}

static void join_repeats(struct builder *builder, uint32_t id, uint32_t number)
{
    const struct pmu_run_group *groups = builder->aggregate->runs.groups.at,
                               *group = &groups[number];
    struct pmu_repeats *repeats = &builder->readings->repeats.at[id];
    PMU_AUTO(pmu_list_deinit) struct pmu_list constants = {0};
    bool is_first = id == builder->first_groups.count;
    pmu_list_constants(group, builder->options->definitions,
                       is_first ? &repeats->constants : &constants);
    if (is_first)
        pmu_vec_push(&builder->first_groups, number);
    else
        keep_common(&repeats->constants, &constants);
    compare_tags(builder, &groups[builder->first_groups.at[id]], group);
    const char *cpuid = pmu_run_property(&group->facts, PMU_FACT_CPUID);
    if (!cpuid || !*cpuid)
        return;
    // The note of a table lists all of its CPUs.
    cpuid = pmu_table_keep(&builder->readings->rows, pmu_span_of(cpuid));
    repeats->has_several_cpus |= strchr(cpuid, ';') || (repeats->cpuid && cpuid != repeats->cpuid);
    repeats->cpuid = cpuid;
}

// The id of a set among some repeats. It is in several if a key such as `sym` gives the variants.
static uint32_t run_of(struct builder *builder, uint64_t tags_and_variant, uint32_t number)
{
    struct pmu_readings *readings = builder->readings;
    uint32_t repeats = (uint32_t)(pmu_map_slot(&readings->repeats_ids, tags_and_variant) -
                                  readings->repeats_ids.values.at);
    pmu_vec_extend_to(&readings->repeats, (size_t)repeats + 1);
    const uint64_t *slot = pmu_map_slot(&builder->run_ids, pmu_pair(repeats, number));
    uint32_t id = (uint32_t)(slot - builder->run_ids.values.at);
    if (id < readings->runs.count)
        return id;
    struct pmu_set_source *set = &builder->sets.at[number];
    if (!set->described.members)
        pmu_describe_run_set(&builder->sets, number, builder->series_of_event, readings);
    pmu_vec_push(&readings->runs, set->described);
    readings->runs.at[id].repeats = repeats;
    pmu_vec_push(&readings->repeats.at[repeats].runs, id);
    pmu_each (group, &set->groups)
        join_repeats(builder, repeats, *group);
    return id;
}

// ---- Rows ----

static bool is_tag(const struct builder *builder, size_t key)
{
    const struct pmu_tuples *tuples = &builder->aggregate->tuples;
    return key >= tuples->keys.count || tuples->keys.at[key].dimension == PMU_DIMENSION_TAG;
}

static uint64_t tags_and_variant_of(struct builder *builder, pmu_tuple tuple)
{
    pmu_tuple tags = pmu_comparison_tags(&builder->comparison, tuple);
    return pmu_pair(tags, pmu_comparison_variant(&builder->comparison, tuple));
}

// A set without rows of its own counts where its tags put it: with 0 samples, or as a failure.
static void assign_empty_set(struct builder *builder, uint32_t number)
{
    const struct pmu_set_source *set = &builder->sets.at[number];
    if (!is_tag(builder, builder->comparison.by) ||
        (!set->has_failed && (set->has_rows || !set->is_sampled)))
        return;
    if (builder->aggregate->tuples.dimensions == PMU_BIT(PMU_DIMENSION_TAG))
        pmu_comparison_row(&builder->comparison, set->tuple);
    if (set->has_failed)
        pmu_map_slot(&builder->readings->failure_ids, tags_and_variant_of(builder, set->tuple));
    else
        run_of(builder, tags_and_variant_of(builder, set->tuple), number);
}

// By tuple. The others stand for a run set, or for a caller in a profile. To be freed.
static bool *find_rows_with_data(const struct pmu_aggregate *aggregate)
{
    bool *has_data = pmu_alloc(aggregate->tuples.all.count, sizeof(*has_data));
    pmu_each (amount, &aggregate->amounts)
        has_data[amount->row] = true;
    pmu_each (row, &aggregate->rows)
        has_data[*row] |= pmu_costs_have(&aggregate->own, *row);
    return has_data;
}

static void assign_rows(struct builder *builder)
{
    const struct pmu_aggregate *aggregate = builder->aggregate;
    builder->cell_of_tuple =
        pmu_alloc(aggregate->tuples.all.count, sizeof(*builder->cell_of_tuple));
    PMU_AUTO_FREE bool *has_data = find_rows_with_data(aggregate);
    PMU_AUTO(pmu_free_at) pmu_u32_vec used = {0};
    PMU_AUTO(pmu_free_at) pmu_u32_vec matched = {0};
    pmu_each (row, &aggregate->rows) {
        struct pmu_set_source *set = &builder->sets.at[pmu_set_of_row(&builder->sets, *row)];
        if (!has_data[*row] || set->has_failed)
            continue;
        set->has_rows = true;
        pmu_vec_push(&used, *row);
        pmu_vec_push(&matched, *row);
    }
    pmu_match_functions(&builder->comparison, &used, matched.at, builder->notes);
    size_t next = 0;
    pmu_each (row, &aggregate->rows) {
        uint32_t set = pmu_set_of_row(&builder->sets, *row);
        if (next == used.count || used.at[next] != *row) {
            assign_empty_set(builder, set);
            continue;
        }
        uint32_t position = pmu_comparison_row(&builder->comparison, matched.at[next++]);
        builder->cell_of_tuple[*row] =
            pmu_pair(position, run_of(builder, tags_and_variant_of(builder, *row), set)) + 1;
    }
}

// Where a key divides each run among the variants, a run without samples in one has 0 there.
static void complete_variants(struct builder *builder)
{
    if (is_tag(builder, builder->comparison.by))
        return;
    size_t count = builder->readings->repeats.count;
    for (uint32_t number = 0; number < builder->sets.count; number++) {
        const struct pmu_set_source *set = &builder->sets.at[number];
        pmu_tuple tags = pmu_comparison_tags(&builder->comparison, set->tuple);
        for (size_t i = 0; set->is_sampled && !set->has_failed && i < count; i++)
            if (builder->readings->repeats_ids.keys.at[i] >> 32 == tags)
                run_of(builder, builder->readings->repeats_ids.keys.at[i], number);
    }
}

static void keep_failures(struct builder *builder)
{
    struct pmu_readings *readings = builder->readings;
    const struct pmu_tuples *tuples = &builder->aggregate->tuples;
    pmu_each (pair, &readings->failure_ids.keys) {
        PMU_AUTO_BUFFER tags = {0};
        for (size_t key = 0; key < tuples->keys.count; key++) {
            const char *value = pmu_tuple_text(tuples, (pmu_tuple)(*pair >> 32), key);
            pmu_putf(&tags, "%s%s", tags.count && *value ? ", " : "", value);
        }
        pmu_vec_push(&readings->failures,
                     (struct pmu_failure){(uint32_t)*pair,
                                          !pmu_map_find(&readings->repeats_ids, *pair),
                                          pmu_table_keep(&readings->rows, pmu_buffer_span(&tags))});
    }
}

// ---- Amounts ----

static struct pmu_error *add_series(struct builder *builder, struct pmu_event_series series,
                                    uint32_t *id)
{
    double scale = 1;
    return pmu_series_table_add(&builder->readings->series, series, id, &scale);
}

// Only what the runs that are used have becomes a series.
static struct pmu_error *find_series(struct builder *builder, uint32_t *series_of_series)
{
    const struct pmu_aggregate *aggregate = builder->aggregate;
    PMU_AUTO_FREE bool *is_sampled = pmu_alloc(aggregate->events.count, sizeof(*is_sampled));
    PMU_AUTO_FREE bool *is_counted = pmu_alloc(aggregate->series.count, sizeof(*is_counted));
    pmu_each (set, &builder->sets)
        for (size_t i = 0; !set->has_failed && i < set->events.count; i++)
            is_sampled[set->events.at[i]] = true;
    pmu_each (amount, &aggregate->amounts)
        is_counted[amount->series] |=
            !builder->sets.at[pmu_set_of_row(&builder->sets, amount->row)].has_failed;
    builder->series_of_event = pmu_alloc(aggregate->events.count, sizeof(uint32_t));
    for (size_t i = 0; i < aggregate->events.count; i++) {
        const struct pmu_event_total *event = &aggregate->events.at[i];
        if (is_sampled[i])
            PMU_TRY(add_series(
                builder, (struct pmu_event_series){event->name, event->unit, PMU_SERIES_SAMPLED},
                &builder->series_of_event[i]));
    }
    for (size_t i = 0; i < aggregate->series.count; i++)
        if (is_counted[i])
            PMU_TRY(add_series(builder, aggregate->series.at[i], &series_of_series[i]));
    return NULL;
}

static void add_amount(struct builder *builder, pmu_tuple row, struct pmu_amount amount)
{
    if (!builder->cell_of_tuple[row])
        return;
    amount.row = (uint32_t)((builder->cell_of_tuple[row] - 1) >> 32);
    amount.run = (uint32_t)(builder->cell_of_tuple[row] - 1);
    pmu_vec_push(&builder->readings->amounts, amount);
}

// The series MEASURE(EVENT), so that formulas can name those columns of a profile.
static struct pmu_error *add_measure(struct builder *builder, const char *measure, uint32_t event,
                                     uint32_t *id)
{
    PMU_AUTO_FREE char *name =
        pmu_format("%s(%s)", measure, builder->aggregate->events.at[event].name);
    return add_series(builder, (struct pmu_event_series){name, .is_incidental = true}, id);
}

static struct pmu_error *add_samples(struct builder *builder)
{
    const struct pmu_aggregate *aggregate = builder->aggregate;
    pmu_each (row, &aggregate->rows) {
        uint32_t set = pmu_set_of_row(&builder->sets, *row);
        for (size_t i = 0; builder->cell_of_tuple[*row] && i < builder->sets.at[set].events.count;
             i++) {
            uint32_t event = builder->sets.at[set].events.at[i];
            struct pmu_cost cost = pmu_cost_of(&aggregate->own, event, *row);
            if (!cost.is_known)
                continue;
            struct pmu_amount amount =
                pmu_amount_of(builder->series_of_event[event], (double)cost.period);
            amount.samples =
                builder->sets.at[set].flags & PMU_RUNS_LACK_SAMPLES ? NAN : (double)cost.samples;
            amount.period = pmu_set_period(&builder->sets, set, event);
            add_amount(builder, *row, amount);
        }
    }
    for (uint32_t event = 0; event < aggregate->events.count; event++) {
        uint32_t samples = 0, children = 0;
        bool has_children = aggregate->has_children && !aggregate->sampled_runs;
        PMU_TRY(add_measure(builder, "samples", event, &samples));
        PMU_TRY(has_children ? add_measure(builder, "children", event, &children) : NULL);
        pmu_each (row, &aggregate->rows) {
            struct pmu_cost own = pmu_cost_of(&aggregate->own, event, *row);
            struct pmu_cost inclusive = pmu_cost_of(&aggregate->children, event, *row);
            if (own.is_known)
                add_amount(builder, *row, pmu_amount_of(samples, (double)own.samples));
            if (has_children && inclusive.is_known)
                add_amount(builder, *row, pmu_amount_of(children, (double)inclusive.period));
        }
    }
    return NULL;
}

static int compare_cells(const struct pmu_amount *a, const struct pmu_amount *b)
{
    if (a->row != b->row)
        return PMU_COMPARE(a->row, b->row);
    if (a->run != b->run)
        return PMU_COMPARE(a->run, b->run);
    return a->series != b->series ? PMU_COMPARE(a->series, b->series)
                                  : PMU_COMPARE(a->group, b->group);
}

// The value settles the order in which parts are added, and so the last bit of their sum.
static int compare_amounts(const void *left, const void *right)
{
    const struct pmu_amount *a = left, *b = right;
    int order = compare_cells(a, b);
    return order ? order : PMU_COMPARE(a->value, b->value);
}

static void sum_amounts(pmu_amount_vec *all)
{
    pmu_vec_sort(all, compare_amounts);
    size_t kept = 0;
    pmu_each (amount, all) {
        if (kept && compare_cells(&all->at[kept - 1], amount) == 0)
            pmu_amount_add(&all->at[kept - 1], amount);
        else
            all->at[kept++] = *amount;
    }
    all->count = kept;
}

// ---- The whole ----

static struct pmu_error *account_for_failures(const struct builder *builder)
{
    const struct pmu_readings *readings = builder->readings;
    uint64_t runs = builder->sets.failed_runs;
    const char *status = builder->sets.failed_status;
    if (runs && !readings->runs.count)
        return pmu_fail("the workload failed in every run; --where exit=%s takes such runs",
                        status);
    if (builder->sets.are_interrupted && pmu_notes_find(builder->notes, PMU_FAILED_RUNS_NOTE))
        pmu_notes_warn(builder->notes,
                       "the command was interrupted, so the figures are of part of its work");
    if (!runs)
        return NULL;
    PMU_AUTO_BUFFER example = {0};
    if (builder->options->by && readings->failures.count) {
        pmu_putf(&example, ", as in %s=", builder->options->by);
        pmu_put_cell(&example,
                     *pmu_table_row(&readings->variants, readings->failures.at[0].variant));
    }
    pmu_notes_warn(builder->notes,
                   "%" PRIu64
                   " %s left out because the workload failed%s; --where exit=%s takes such runs",
                   runs, runs == 1 ? "run is" : "runs are", pmu_buffer_text(&example), status);
    return NULL;
}

static void describe_rows(struct builder *builder)
{
    struct pmu_readings *readings = builder->readings;
    const struct pmu_tuples *tuples = &builder->aggregate->tuples;
    pmu_comparison_tables(&builder->comparison, &readings->rows, &readings->variants);
    pmu_each (row, &builder->comparison.rows)
        pmu_vec_push(&readings->tags_of_row, pmu_comparison_tags(&builder->comparison, *row));
    for (size_t key = 0; key < tuples->keys.count; key++) {
        enum pmu_dimension dimension = tuples->keys.at[key].dimension;
        readings->splits_runs |= key != builder->comparison.by && dimension < PMU_DIMENSION_TAG &&
                                 dimension != PMU_DIMENSION_TIME && dimension != PMU_DIMENSION_CPU;
    }
}

struct pmu_error *pmu_readings_init(struct pmu_readings *readings, struct pmu_aggregate *aggregate,
                                    const struct pmu_readings_options *options,
                                    struct pmu_notes *notes)
{
    PMU_AUTO(builder_deinit) struct builder builder = {readings, aggregate, options, notes};
    builder.comparison = pmu_comparison_of(aggregate, options->by);
    PMU_TRY(pmu_run_sets_init(&builder.sets, aggregate, options->keeps_failed_runs));
    PMU_AUTO_FREE uint32_t *series = pmu_alloc(aggregate->series.count, sizeof(*series));
    PMU_TRY(find_series(&builder, series));
    assign_rows(&builder);
    complete_variants(&builder);
    keep_failures(&builder);
    describe_rows(&builder);
    PMU_TRY(add_samples(&builder));
    pmu_each (amount, &aggregate->amounts) {
        struct pmu_amount copy = *amount;
        copy.series = series[amount->series];
        add_amount(&builder, amount->row, copy);
    }
    sum_amounts(&readings->amounts);
    return account_for_failures(&builder);
}

// ---- Questions ----

// Looking up may index a map, which changes nothing that it holds.
static const uint64_t *find(const struct pmu_readings *readings, const struct pmu_map *map,
                            uint32_t row, uint32_t variant)
{
    return pmu_map_find((struct pmu_map *)map, pmu_pair(readings->tags_of_row.at[row], variant));
}

const struct pmu_repeats *pmu_readings_repeats(const struct pmu_readings *readings, uint32_t row,
                                               uint32_t variant)
{
    const uint64_t *slot = find(readings, &readings->repeats_ids, row, variant);
    return slot ? &readings->repeats.at[slot - readings->repeats_ids.values.at] : NULL;
}

bool pmu_readings_only_failed(const struct pmu_readings *readings, uint32_t row, uint32_t variant)
{
    return find(readings, &readings->failure_ids, row, variant) &&
           !pmu_readings_repeats(readings, row, variant);
}

double pmu_readings_time(const struct pmu_readings *readings, uint32_t row, uint32_t variant)
{
    double seconds = NAN;
    size_t column;
    if (pmu_table_find_column(&readings->rows, "time", &column))
        pmu_cell_number(pmu_table_row(&readings->rows, row)[column], &seconds);
    else if (pmu_table_find_column(&readings->variants, "time", &column))
        pmu_cell_number(pmu_table_row(&readings->variants, variant)[column], &seconds);
    return seconds;
}
