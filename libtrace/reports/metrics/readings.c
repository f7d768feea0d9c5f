#include "libtrace/reports/metrics/readings.h"

#include <inttypes.h>

#include "libtrace/aggregate/matching.h"
#include "libtrace/metrics/event.h"

struct builder {
    struct pmu_readings *readings;
    struct pmu_aggregate *aggregate;
    const struct pmu_readings_options *options;
    struct pmu_notes *notes;
    struct pmu_comparison comparison;
    uint32_t first_failure;  // the repeats that first had a failed run, plus one
    uint64_t *cell_of_tuple; // by tuple: the pair of its row and run, plus one; 0 if left out
};

static void builder_deinit(struct builder *builder)
{
    pmu_comparison_deinit(&builder->comparison);
    free(builder->cell_of_tuple);
}

void pmu_readings_drop_runs(struct pmu_readings *readings)
{
    pmu_each (repeats, &readings->repeats) {
        pmu_vec_deinit(&repeats->runs);
        pmu_list_deinit(&repeats->constants);
    }
    pmu_run_table_deinit(&readings->run_table);
    pmu_run_sets_deinit(&readings->sets);
    pmu_vec_deinit(&readings->tags_of_row);
    pmu_set_deinit(&readings->repeats_keys);
    pmu_vec_deinit(&readings->repeats);
    pmu_set_deinit(&readings->runs);
    pmu_vec_deinit(&readings->amounts);
    readings->run_table = (struct pmu_run_table){0};
    readings->sets = (struct pmu_run_sets){0};
}

void pmu_readings_deinit(struct pmu_readings *readings)
{
    pmu_readings_drop_runs(readings);
    pmu_table_deinit(&readings->rows);
    pmu_table_deinit(&readings->variants);
    pmu_series_table_deinit(&readings->series);
}

// ---- Repeats ----

static void add_constant(struct pmu_list *constants, const char *name, const char *value)
{
    double number;
    if (value && pmu_parse_real(pmu_span_of(value), &number))
        pmu_vec_push(constants, pmu_format("%s=%s", name, value));
}

static uint64_t count_sockets(const char *socket_of_cpu)
{
    uint64_t count = 0, socket = 0;
    pmu_each_part (item, pmu_span_of(socket_of_cpu ? socket_of_cpu : ""), ',')
        if (pmu_parse_u64(item, &socket))
            count = PMU_MAX(count, socket + 1);
    return count;
}

// Appends NAME=VALUE for each constant that a group's tags and facts give to formulas.
static void list_constants(const struct pmu_run_group *group,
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

static void join_repeats(struct builder *builder, struct pmu_repeats *repeats,
                         const struct pmu_run_group *group)
{
    PMU_AUTO(pmu_list_deinit) struct pmu_list constants = {0};
    list_constants(group, builder->options->definitions,
                   repeats->first ? &constants : &repeats->constants);
    if (repeats->first)
        keep_common(&repeats->constants, &constants);
    else
        repeats->first = group;
    const char *cpuid = pmu_run_property(&group->facts, PMU_FACT_CPUID);
    if (!cpuid || !*cpuid)
        return;
    // The note of a table lists all of its CPUs.
    repeats->has_several_cpus |= strchr(cpuid, ';') || (repeats->cpuid && cpuid != repeats->cpuid);
    repeats->cpuid = cpuid;
}

// The id of the repeats that a tuple of the aggregate belongs to. They are added if they are new.
static uint32_t repeats_of(struct builder *builder, pmu_tuple tuple)
{
    struct pmu_readings *readings = builder->readings;
    struct pmu_repeats_key key = {pmu_comparison_tags(&builder->comparison, tuple),
                                  pmu_comparison_variant(&builder->comparison, tuple)};
    uint32_t id = pmu_set_intern(&readings->repeats_keys, &key);
    if (id == readings->repeats.count)
        pmu_vec_push(&readings->repeats, (struct pmu_repeats){key});
    return id;
}

// Puts a set among some repeats, unless it is there already. Returns its id there.
static uint32_t add_run(struct builder *builder, uint32_t repeats, uint32_t set)
{
    struct pmu_readings *readings = builder->readings;
    size_t known = readings->runs.count;
    uint32_t id = pmu_set_intern(&readings->runs, &(struct pmu_repeat){repeats, set});
    if (id == known) {
        pmu_vec_push(&readings->repeats.at[repeats].runs, id);
        pmu_each (member, &readings->sets.at[set].members)
            join_repeats(builder, &readings->repeats.at[repeats], member->group);
    }
    return id;
}

// ---- Rows ----

// Whether each run is in one variant, and not divided among them by a key such as `sym`.
static bool are_variants_of_runs(const struct builder *builder)
{
    const struct pmu_tuples *tuples = &builder->aggregate->tuples;
    size_t by = builder->comparison.by;
    return by >= tuples->keys.count || tuples->keys.at[by].dimension == PMU_DIMENSION_TAG;
}

// A set without rows of its own counts where its tags put it: with 0 samples, or as a failure.
static void assign_empty_set(struct builder *builder, uint32_t number)
{
    struct pmu_readings *readings = builder->readings;
    const struct pmu_run_set *set = &readings->sets.at[number];
    if (!are_variants_of_runs(builder) || (!set->has_failed && !set->is_sampled))
        return;
    if (readings->has_only_tags)
        pmu_comparison_row(&builder->comparison, set->tuple);
    uint32_t repeats = repeats_of(builder, set->tuple);
    if (!set->has_failed) {
        add_run(builder, repeats, number);
        return;
    }
    const struct pmu_tuples *tuples = &builder->aggregate->tuples;
    PMU_AUTO_BUFFER tags = {0};
    for (size_t key = 0; key < tuples->keys.count; key++) {
        const char *tag = pmu_tuple_text(tuples, readings->repeats.at[repeats].key.tags, key);
        if (*tag)
            pmu_putf(&tags, "%s%s", tags.count ? ", " : " in ", tag);
    }
    readings->repeats.at[repeats].failed_in =
        pmu_table_keep(&readings->rows, pmu_buffer_span(&tags));
    builder->first_failure = builder->first_failure ?: repeats + 1;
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
    const struct pmu_run_sets *sets = &builder->readings->sets;
    builder->cell_of_tuple =
        pmu_alloc(aggregate->tuples.all.count, sizeof(*builder->cell_of_tuple));
    PMU_AUTO_FREE bool *has_data = find_rows_with_data(aggregate);
    PMU_AUTO_FREE bool *has_rows = pmu_alloc(sets->count, sizeof(*has_rows));
    PMU_AUTO(pmu_free_at) pmu_u32_vec used = {0};
    PMU_AUTO(pmu_free_at) pmu_u32_vec matched = {0};
    pmu_each (row, &aggregate->rows) {
        uint32_t set = pmu_set_of_row(sets, *row);
        if (!has_data[*row] || sets->at[set].has_failed)
            continue;
        has_rows[set] = true;
        pmu_vec_push(&used, *row);
        pmu_vec_push(&matched, *row);
    }
    pmu_match_functions(&builder->comparison, &used, matched.at, builder->notes);
    size_t next = 0;
    pmu_each (row, &aggregate->rows) {
        uint32_t set = pmu_set_of_row(sets, *row);
        if (!has_rows[set]) {
            assign_empty_set(builder, set);
        } else if (next < used.count && used.at[next] == *row) {
            uint32_t position = pmu_comparison_row(&builder->comparison, matched.at[next++]);
            builder->cell_of_tuple[*row] =
                pmu_pair(position, add_run(builder, repeats_of(builder, *row), set)) + 1;
        }
    }
}

// Where a key divides each run among the variants, a run without samples in one has 0 there.
static void complete_variants(struct builder *builder)
{
    struct pmu_readings *readings = builder->readings;
    for (uint32_t number = 0; number < readings->sets.count; number++) {
        const struct pmu_run_set *set = &readings->sets.at[number];
        if (!set->is_sampled || set->has_failed)
            continue;
        struct pmu_repeats_key key = {pmu_comparison_tags(&builder->comparison, set->tuple)};
        for (; key.variant < builder->comparison.variants.count; key.variant++) {
            uint32_t repeats = pmu_set_find(&readings->repeats_keys, &key);
            if (repeats != PMU_NOT_FOUND)
                add_run(builder, repeats, number);
        }
    }
}

// ---- Amounts ----

// Gives an amount of a tuple its row and run.
static void place_amount(const struct builder *builder, pmu_tuple tuple, struct pmu_amount *amount)
{
    amount->row = (uint32_t)((builder->cell_of_tuple[tuple] - 1) >> 32);
    amount->run = (uint32_t)(builder->cell_of_tuple[tuple] - 1);
}

// Moves the counts here from the aggregate. Only what the runs that are used have becomes a series.
static struct pmu_error *take_counts(struct builder *builder)
{
    struct pmu_readings *readings = builder->readings;
    struct pmu_aggregate *aggregate = builder->aggregate;
    readings->amounts = aggregate->amounts;
    aggregate->amounts = (pmu_amount_vec){0};
    PMU_AUTO_FREE bool *is_used = pmu_alloc(aggregate->series.count, sizeof(*is_used));
    size_t kept = 0;
    pmu_each (amount, &readings->amounts) {
        if (builder->cell_of_tuple[amount->row]) {
            is_used[amount->series] = true;
            readings->amounts.at[kept++] = *amount;
        }
    }
    readings->amounts.count = kept;
    PMU_AUTO_FREE uint32_t *ids = pmu_alloc(aggregate->series.count, sizeof(*ids));
    for (size_t i = 0; i < aggregate->series.count; i++)
        if (is_used[i])
            PMU_TRY(pmu_series_table_add(&readings->series, aggregate->series.at[i], &ids[i],
                                         &(double){1}));
    pmu_each (amount, &readings->amounts) {
        amount->series = ids[amount->series];
        place_amount(builder, amount->row, amount);
    }
    return NULL;
}

static void add_costs(struct builder *builder)
{
    struct pmu_readings *readings = builder->readings;
    pmu_each (row, &builder->aggregate->rows) {
        size_t first = readings->amounts.count;
        if (builder->cell_of_tuple[*row])
            pmu_add_costs_of_row(&readings->sets, *row, &readings->amounts);
        for (size_t i = first; i < readings->amounts.count; i++)
            place_amount(builder, *row, &readings->amounts.at[i]);
    }
}

static void scale_amounts(pmu_amount_vec *amounts, const double *scales)
{
    pmu_each (amount, amounts) {
        amount->value *= scales[amount->series];
        amount->period *= scales[amount->series];
        amount->spread *= scales[amount->series];
    }
}

// One clock may be several series, as when it is sampled in ns in one run and counted in msec in
// another. Formulas take them for one event, so all get the unit of the first.
static void unify_units(struct pmu_readings *readings, const struct pmu_definitions *definitions)
{
    PMU_AUTO_IDENTITY identity = {0};
    PMU_AUTO(pmu_strings_deinit) struct pmu_strings clocks = {0};
    PMU_AUTO_FREE const char **units = pmu_alloc(readings->series.count + 1, sizeof(*units));
    PMU_AUTO_FREE double *scales = pmu_alloc(readings->series.count, sizeof(*scales));
    for (size_t i = 0; i < readings->series.count; i++) {
        struct pmu_event_series *series = &readings->series.at[i];
        scales[i] = 1;
        if (pmu_seconds_in(series->unit) == 0)
            continue;
        pmu_identify_event(definitions, NULL, false, pmu_span_of(series->name), &identity);
        const char **unit = &units[pmu_strings_intern(&clocks, pmu_buffer_span(&identity.key))];
        *unit = *unit ? *unit : series->unit;
        scales[i] = pmu_seconds_in(series->unit) / pmu_seconds_in(*unit);
        series->unit = *unit;
    }
    scale_amounts(&readings->amounts, scales);
    pmu_each (set, &readings->sets)
        scale_amounts(&set->defaults, scales);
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

// A sum that lacks one of its parts is no total. Printed values give the mean of those that are
// there.
static void void_sums_with_holes(struct pmu_readings *readings)
{
    pmu_each (amount, &readings->amounts) {
        if (!amount->parts || !amount->status || amount->is_idle ||
            readings->series.at[amount->series].kind == PMU_SERIES_PRINTED)
            continue;
        amount->has_hole = true;
        amount->parts = 0;
        amount->value = amount->running_pct = amount->spread = 0;
    }
}

// ---- The whole ----

static struct pmu_error *account_for_failures(const struct builder *builder)
{
    const struct pmu_readings *readings = builder->readings;
    uint64_t runs = readings->sets.failed_runs;
    const char *status = readings->sets.failed_status;
    if (runs && !readings->runs.count)
        return pmu_fail("the workload failed in every run; --where exit=%s takes such runs",
                        status);
    if (readings->sets.are_interrupted && pmu_notes_find(builder->notes, PMU_FAILED_RUNS_NOTE))
        pmu_notes_warn(builder->notes,
                       "the command was interrupted, so the figures are of part of its work");
    if (!runs)
        return NULL;
    PMU_AUTO_BUFFER example = {0};
    if (builder->options->by && builder->first_failure) {
        uint32_t variant = readings->repeats.at[builder->first_failure - 1].key.variant;
        pmu_putf(&example, ", as in %s=", builder->options->by);
        pmu_put_cell(&example, *pmu_table_row(&readings->variants, variant));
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

struct pmu_error *pmu_readings_finish(struct pmu_readings *readings,
                                      struct pmu_aggregate *aggregate,
                                      const struct pmu_readings_options *options,
                                      struct pmu_notes *notes)
{
    PMU_AUTO(builder_deinit)
    struct builder builder = {readings, aggregate, options, notes,
                              pmu_comparison_of(aggregate, options->by)};
    readings->has_only_tags = aggregate->tuples.dimensions == PMU_BIT(PMU_DIMENSION_TAG);
    PMU_TRY(pmu_run_sets_init(&readings->sets, aggregate, options->keeps_failed_runs,
                              &readings->series));
    assign_rows(&builder);
    if (!are_variants_of_runs(&builder))
        complete_variants(&builder);
    describe_rows(&builder);
    PMU_TRY(take_counts(&builder));
    pmu_describe_run_sets(&readings->sets, &readings->series);
    add_costs(&builder);
    unify_units(readings, options->definitions);
    sum_amounts(&readings->amounts);
    void_sums_with_holes(readings);
    readings->run_table = aggregate->runs;
    aggregate->runs = (struct pmu_run_table){0};
    return account_for_failures(&builder);
}

// ---- Questions ----

const struct pmu_repeats *pmu_readings_repeats(const struct pmu_readings *readings, uint32_t row,
                                               uint32_t variant)
{
    // Looking up may index a set, which changes nothing that it holds.
    struct pmu_repeats_key key = {readings->tags_of_row.at[row], variant};
    uint32_t id = pmu_set_find(&((struct pmu_readings *)readings)->repeats_keys, &key);
    return id == PMU_NOT_FOUND ? NULL : &readings->repeats.at[id];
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
