#include "libtrace/reports/metrics/collect.h"

#include "libtrace/aggregate/cost_columns.h"
#include "libtrace/aggregate/from_counts.h"
#include "libtrace/aggregate/from_samples.h"
#include "libtrace/aggregate/from_table.h"
#include "libtrace/aggregate/inclusive.h"
#include "libtrace/aggregate/merge.h"
#include "libtrace/aggregate/slices.h"
#include "libtrace/reports/metrics/pooling.h"

struct collector {
    struct pmu_sink sink;
    const struct pmu_collect_options *options;
    struct pmu_readings *readings;
    struct pmu_notes *notes;
    struct pmu_aggregate aggregate;
    struct pmu_list keys; // the aggregate's
    struct pmu_pooling pooling;
    bool are_keys_fixed, has_table_keys;
    bool has_part_with_children;
    struct pmu_strings known_keys; // the tags and columns that were seen

    // Of the run at hand.
    struct pmu_sample_sums *samples;
    struct pmu_count_sums counts;
    bool has_table;
    // A table is merged only once its sender has freed it, as three copies of a large one would be
    // the peak of memory.
    struct pmu_aggregate waiting; // zeroed if there is none
    bool is_of_means;             // it is pmu-ratio's own, which has left out the runs that failed
};

static struct collector *collector_of(struct pmu_sink *sink)
{
    return PMU_OWNER(sink, struct collector, sink);
}

// ---- Keys ----

static void add_key(struct collector *collector, struct pmu_key key)
{
    if (pmu_list_has(&collector->keys, key.name))
        return;
    pmu_list_add(&collector->keys, pmu_span_of(key.name));
    pmu_tuples_add_key(&collector->aggregate.tuples, key);
}

// `pmu` needs no key: the names of the events already give each kind of core its own rows.
static void add_key_or_core(struct collector *collector, const char *key)
{
    if (strcmp(key, "pmu") == 0)
        collector->readings->shows_cores = true;
    else
        add_key(collector, pmu_key_named(key));
}

// Without -s, the keys are those of the first table. With --by, one of ours gives up the key `run`,
// so that each variant has its runs as repeats.
static void adopt_key(struct collector *collector, struct pmu_key key, bool is_of_samples)
{
    if (collector->are_keys_fixed || (collector->pooling.by && strcmp(key.name, PMU_TAG_RUN) == 0))
        return;
    if (is_of_samples)
        add_key_or_core(collector, key.name);
    else
        add_key(collector, key);
    collector->has_table_keys = true;
}

static void add_column(struct collector *collector, const char *key)
{
    if (!pmu_list_has(&collector->pooling.columns, key))
        pmu_list_add(&collector->pooling.columns, pmu_span_of(key));
}

// Returns the column's name if it may number repeats, or else NULL. Should its values say
// otherwise, pmu_pool_runs() makes it a key.
static const char *take_users_key(struct collector *collector, const struct pmu_table *table,
                                  size_t column, const char *key)
{
    if (strcmp(key, PMU_TAG_EXIT) == 0) // failed runs belong to the row of the good ones
        return NULL;
    bool is_repeat = pmu_list_has_name(collector->pooling.repeats, key);
    enum pmu_run_part part = pmu_part_of_column(table, column);
    if (part && !is_repeat)
        pmu_notes_merge_text(collector->notes, "table_parts", key);
    else
        add_column(collector, key);
    // -s may have taken it for a part of a run by its name, as with a `cpu` of "zen4".
    struct pmu_tuples *tuples = &collector->aggregate.tuples;
    size_t position;
    if (!part && !collector->aggregate.rows.count && pmu_tuples_find_key(tuples, key, &position))
        pmu_tuples_set_dimension(tuples, position, PMU_DIMENSION_TAG);
    if (is_repeat || pmu_names_repeats(pmu_span_of(key)))
        return table->columns.at[column].name;
    adopt_key(collector, part ? pmu_key_named(key) : pmu_tag_key(key), false);
    return NULL;
}

// ---- Tables and partial results ----

static struct pmu_error *check_keys_of_part(const struct collector *collector,
                                            const struct pmu_aggregate *part)
{
    pmu_each (key, &collector->keys) {
        size_t position;
        if (key == collector->keys.at || pmu_tuples_find_key(&part->tuples, *key, &position) ||
            (!pmu_is_builtin_key(*key) &&
             (!part->runs.groups.count || pmu_run_table_has_tag(&part->runs, *key))))
            continue;
        struct pmu_suggestion suggestion = {.typed = *key};
        pmu_each (known, &collector->known_keys)
            pmu_suggestion_offer(&suggestion, known->at);
        PMU_AUTO_FREE char *hint = pmu_suggestion_text(&suggestion);
        return pmu_misuse("the table has no column '%s'%s", *key,
                          *hint || !part->events.count ? hint : "; add it to pmu-agg's -s");
    }
    if (collector->options->interval && !part->interval)
        return pmu_fail(
            "--interval cannot apply: the table does not say how long its slices are; use -s time");
    return NULL;
}

static bool has_key(const struct pmu_aggregate *aggregate, const char *name)
{
    size_t key;
    return pmu_tuples_find_key(&aggregate->tuples, name, &key);
}

// A profile lists its costliest rows first. In the order of their runs, they give the variants in
// the same order as the recordings do.
static void sort_rows_by_run(struct pmu_aggregate *part)
{
    size_t key;
    if (!part->events.count || !pmu_tuples_find_key(&part->tuples, PMU_TAG_RUN, &key))
        return;
    PMU_AUTO(pmu_free_at) pmu_u32_vec rows = part->rows;
    PMU_AUTO(pmu_free_at) pmu_u64_vec order = {0}; // pairs of a run and a position
    for (uint32_t i = 0; i < rows.count; i++) {
        uint32_t run = 0;
        pmu_parse_u32(pmu_span_of(pmu_tuple_text(&part->tuples, rows.at[i], key)), &run);
        pmu_vec_push(&order, pmu_pair(run, i));
    }
    pmu_vec_sort(&order, pmu_compare_u64);
    part->rows = (pmu_u32_vec){0};
    pmu_each (pair, &order)
        pmu_vec_push(&part->rows, rows.at[(uint32_t)*pair]);
}

static struct pmu_error *add_part(struct collector *collector, struct pmu_aggregate *part)
{
    struct pmu_aggregate *aggregate = &collector->aggregate;
    collector->are_keys_fixed = collector->has_table = true;
    PMU_TRY(check_keys_of_part(collector, part));
    if (collector->options->readings.by || !has_key(aggregate, PMU_TAG_RUN))
        sort_rows_by_run(part);
    // A filter on code has only picked rows here, and each still has the cost of all its callees.
    if (part->children.events.count && collector->options->children != PMU_WITHOUT_CHILDREN)
        part->has_children = collector->has_part_with_children = true;
    size_t first_group = aggregate->runs.groups.count;
    PMU_TRY(pmu_aggregate_merge(aggregate, part, NULL));
    for (size_t i = first_group; i < aggregate->runs.groups.count; i++)
        pmu_aggregate_add_row(aggregate, aggregate->runs.groups.at[i].tuple);

    pmu_notes_merge_warnings(collector->notes, &part->notes);
    const struct pmu_note *failed = pmu_notes_find(&part->notes, PMU_FAILED_RUNS_NOTE);
    if (part->runs.is_inferred && failed && failed->total && !collector->is_of_means &&
        !has_key(part, PMU_TAG_EXIT))
        pmu_notes_warn(collector->notes,
                       "a table includes runs whose workload failed, and does not "
                       "tell them apart; make it with --where exit=0");
    bool joins_rows = collector->options->has_keys || collector->options->readings.by ||
                      has_key(part, PMU_TAG_RUN);
    if (joins_rows && part->runs.groups.count && part->runs.groups.at[0].flags & PMU_RUNS_LACK_ROWS)
        pmu_notes_warn(collector->notes, "rows were cut from a table that was read, so sums may be "
                                         "too low, and means and changes biased or missing");
    return NULL;
}

static struct pmu_error *add_waiting_table(struct collector *collector)
{
    PMU_AUTO_AGGREGATE part = collector->waiting;
    collector->waiting = (struct pmu_aggregate){0};
    return part.tuples.all.count ? add_part(collector, &part) : NULL;
}

// Warnings name a run by its tag `run`.
static void number_runs_by(struct pmu_run_table *runs, const char *tag)
{
    pmu_each (group, &runs->groups)
        pmu_run_table_set(runs, &group->tags, pmu_span_of(PMU_TAG_RUN),
                          pmu_span_of(pmu_run_property(&group->tags, tag) ?: ""));
}

// As from pmu-cat. Its csv has no notes that say so, and each sample would pass for a run.
static bool is_list_of_samples(const struct pmu_table *table)
{
    size_t column;
    if (table->kind)
        return strcmp(table->kind, "samples") == 0;
    return pmu_table_find_column(table, "time", &column) &&
           pmu_table_find_column(table, "period", &column) &&
           (pmu_table_find_column(table, "tid", &column) ||
            pmu_table_find_column(table, "addr", &column) ||
            pmu_table_find_column(table, "sym", &column));
}

static struct pmu_error *take_table(struct pmu_sink *sink, struct pmu_run *run,
                                    const struct pmu_table *table)
{
    struct collector *collector = collector_of(sink);
    if (is_list_of_samples(table))
        return pmu_fail("a list of samples cannot be added up; give the recording, or a profile "
                        "from pmu-agg");
    PMU_TRY(add_waiting_table(collector));
    bool is_profile = pmu_is_profile_table(table);
    const char *repeats = NULL;
    for (size_t i = 0; i < table->columns.count; i++) {
        const struct pmu_column *column = &table->columns.at[i];
        const char *key = pmu_strings_keep(&collector->known_keys, pmu_key_of_column(column->name));
        if (column->role != PMU_COLUMN_KEY || column->flags & PMU_COLUMN_HIDDEN)
            continue;
        if (table->kind || is_profile)
            adopt_key(collector, pmu_key_named(key), is_profile);
        else
            repeats = take_users_key(collector, table, i, key) ?: repeats;
    }
    size_t elapsed;
    if (pmu_find_elapsed_column(table, &elapsed) &&
        strcmp(table->columns.at[elapsed].name, PMU_ELAPSED_EVENT) != 0)
        pmu_notes_set(collector->notes, "table_elapsed", "%s, in %s",
                      table->columns.at[elapsed].name, pmu_unit_of_column(table, elapsed) ?: "s");
    struct pmu_aggregate *part = &collector->waiting;
    PMU_TRY(pmu_aggregate_of_table(
        part, table, run, (struct pmu_table_use){&collector->keys, .is_for_metrics = true}));
    if (repeats && !has_key(part, PMU_TAG_RUN))
        number_runs_by(&part->runs, repeats);
    collector->is_of_means = table->kind && strcmp(table->kind, PMU_RATIO_TABLE) == 0;
    return NULL;
}

static struct pmu_error *take_aggregate(struct pmu_sink *sink, struct pmu_run *run,
                                        struct pmu_aggregate *part)
{
    (void)run;
    struct collector *collector = collector_of(sink);
    PMU_TRY(add_waiting_table(collector));
    collector->is_of_means = false;
    pmu_each (key, &part->tuples.keys) {
        pmu_strings_intern(&collector->known_keys, pmu_span_of(key->name));
        adopt_key(collector, *key, true);
    }
    return add_part(collector, part);
}

// ---- Runs ----

static struct pmu_error *take_samples(struct pmu_sink *sink, struct pmu_run *run,
                                      const struct pmu_batch *batch)
{
    struct collector *collector = collector_of(sink);
    if (collector->has_table_keys)
        return pmu_misuse("samples follow a table; say with -s which keys they share");
    if (!collector->samples)
        collector->samples = pmu_sample_sums_create(&collector->aggregate, run);
    collector->are_keys_fixed = true;
    pmu_sample_sums_add(collector->samples, batch);
    return NULL;
}

static struct pmu_error *take_counts(struct pmu_sink *sink, struct pmu_run *run,
                                     const struct pmu_count *counts, size_t count)
{
    (void)run;
    struct collector *collector = collector_of(sink);
    for (size_t i = 0; i < count; i++)
        pmu_count_sums_add(&collector->counts, &collector->aggregate, &counts[i]);
    return NULL;
}

// Text may name an event without its periods. A recording that lacks them warns of that itself, and
// a tracepoint's are 1.
static void warn_of_unprinted_periods(struct collector *collector, const struct pmu_run *run)
{
    for (pmu_id id = 1; id < run->catalog.events.count; id++) {
        const struct pmu_event *event = &run->catalog.events.at[id];
        const char *name = pmu_text(&run->catalog, event->name);
        if (event->kind == PMU_EVENT_SAMPLED && !(event->fields & PMU_FIELD(PERIOD)) &&
            !event->attr && strcmp(name, "samples") != 0 &&
            !pmu_event_is_tracepoint(pmu_span_of(name)) && !pmu_run_lacks_event(run, id))
            pmu_notes_warn(collector->notes,
                           "the samples of %s have no periods, so its total is their number; "
                           "print them with perf script -F +period",
                           name);
    }
}

static struct pmu_error *add_run(struct collector *collector, struct pmu_run *run)
{
    struct pmu_aggregate *aggregate = &collector->aggregate;
    pmu_tuple set = pmu_aggregate_add_run(aggregate, run);
    aggregate->runs.groups.at[aggregate->runs.groups.count - 1].counted_ns =
        collector->counts.longest_ns;
    size_t first_row = aggregate->rows.count;
    if (!collector->samples)
        collector->samples = pmu_sample_sums_create(aggregate, run);
    PMU_TRY(pmu_sample_sums_finish(collector->samples, set));
    if (aggregate->chains.tree.nodes.count) {
        pmu_sum_children(aggregate);
        pmu_call_tree_deinit(&aggregate->chains.tree); // the next run has rows of its own
        pmu_costs_deinit(&aggregate->chains.costs);
    }
    if (first_row < aggregate->rows.count)
        pmu_sort_rows(aggregate,
                      aggregate->chains.are_kept ? &aggregate->children : &aggregate->own, NULL,
                      aggregate->rows.at + first_row, aggregate->rows.count - first_row);
    warn_of_unprinted_periods(collector, run);
    PMU_TRY(pmu_count_sums_finish(&collector->counts, aggregate, run, set,
                                  collector->options->interval));
    // A run without samples keeps its place in the order.
    pmu_aggregate_add_row(aggregate, set);
    return NULL;
}

static struct pmu_error *end_run(struct pmu_sink *sink, struct pmu_run *run)
{
    struct collector *collector = collector_of(sink);
    PMU_TRY(add_waiting_table(collector));
    collector->are_keys_fixed = true;
    // The keys of a table whose rows are events come as tags.
    bool is_of_rows =
        collector->counts.sites.count && !strcmp(pmu_run_fact(run, PMU_FACT_SOURCE) ?: "", "table");
    pmu_each (remark, &run->catalog.remarks) {
        if (remark->kind != PMU_REMARK_TAG)
            continue;
        const char *tag = pmu_strings_keep(&collector->known_keys,
                                           pmu_strings_get(&run->catalog.strings, remark->key));
        if (is_of_rows &&
            !pmu_span_is_one_of(pmu_span_of(tag), PMU_TAG_RUN " " PMU_TAG_FILE " " PMU_TAG_EXIT))
            add_column(collector, tag);
    }
    bool is_only_carrier = (collector->has_table || pmu_run_fact(run, PMU_FACT_PLACEHOLDER)) &&
                           !collector->samples && !collector->counts.sites.count;
    struct pmu_error *error = is_only_carrier ? NULL : add_run(collector, run);
    pmu_sample_sums_destroy(PMU_TAKE(collector->samples));
    pmu_count_sums_deinit(&collector->counts);
    collector->has_table = false;
    return error;
}

static struct pmu_error *choose_costs(struct collector *collector)
{
    struct pmu_aggregate *aggregate = &collector->aggregate;
    enum pmu_children_choice choice = collector->options->children;
    if (!(aggregate->tuples.dimensions & PMU_CODE_DIMENSIONS) || !aggregate->events.count ||
        choice == PMU_WITHOUT_CHILDREN ||
        (choice == PMU_CHILDREN_AS_INPUT && !collector->has_part_with_children))
        return NULL;
    if (!aggregate->has_children || (aggregate->sampled_runs && !aggregate->chains.are_kept))
        return pmu_fail("for the cost of callees, give recordings and --children, or tables of "
                        "pmu-agg --children with the same keys of code; --no-children gives each "
                        "function's own cost");
    if ((aggregate->sampled_runs || !aggregate->parts) && collector->options->filters_code)
        return pmu_misuse("-S and -d leave out the samples in callees, so they do not go with "
                          "--children; use --focus");
    pmu_warn_of_no_callers(aggregate, collector->notes);
    pmu_take_children_for_own(aggregate);
    pmu_notes_set(collector->notes, "costs", "with callees");
    return NULL;
}

static struct pmu_error *finish(struct pmu_sink *sink)
{
    struct collector *collector = collector_of(sink);
    pmu_each (key, &collector->aggregate.tuples.keys)
        if (key->dimension == PMU_DIMENSION_FIELD)
            pmu_strings_intern(&collector->known_keys, pmu_span_of(key->name));
    for (size_t i = 1; i < collector->keys.count; i++)
        PMU_TRY(pmu_check_key(collector->keys.at[i], &collector->known_keys,
                              "label runs with --tag, or use 'file'"));
    pmu_aggregate_finish(&collector->aggregate);
    pmu_join_slices(&collector->aggregate);
    pmu_notes_merge(collector->notes, &collector->aggregate.notes);
    PMU_TRY(choose_costs(collector));
    PMU_TRY(pmu_pool_runs(&collector->aggregate, &collector->pooling, collector->notes));
    PMU_AUTO_AGGREGATE complete = collector->aggregate;
    collector->aggregate = (struct pmu_aggregate){0};
    return pmu_readings_finish(collector->readings, &complete, &collector->options->readings,
                               collector->notes);
}

static void destroy(struct pmu_sink *sink)
{
    struct collector *collector = collector_of(sink);
    pmu_sample_sums_destroy(collector->samples);
    pmu_aggregate_deinit(&collector->aggregate);
    pmu_aggregate_deinit(&collector->waiting);
    pmu_count_sums_deinit(&collector->counts);
    pmu_list_deinit(&collector->keys);
    pmu_list_deinit(&collector->pooling.columns);
    pmu_strings_deinit(&collector->known_keys);
    free(collector);
}

struct pmu_error *pmu_collector_create(const struct pmu_collect_options *options,
                                       struct pmu_readings *readings, struct pmu_notes *notes,
                                       struct pmu_sink **sink)
{
    static const struct pmu_sink_ops ops = {.samples = take_samples,
                                            .counts = take_counts,
                                            .table = take_table,
                                            .aggregate = take_aggregate,
                                            .end = end_run,
                                            .finish = finish,
                                            .destroy = destroy};
    const char *by = options->readings.by;
    if (by && strcmp(by, "pmu") == 0)
        return pmu_misuse("--by pmu: each kind of core has rows of its own already");
    struct collector *collector = PMU_NEW(struct collector);
    *collector =
        (struct collector){{&ops}, options, readings, notes, .are_keys_fixed = options->has_keys};
    readings->has_given_keys = options->has_keys;
    collector->pooling =
        (struct pmu_pooling){by, &options->table_keys, &options->repeats, options->has_keys,
                             options->readings.keeps_failed_runs};
    pmu_aggregate_init(&collector->aggregate);
    collector->aggregate.interval = options->interval;
    add_key(collector, pmu_tag_key(PMU_RUN_SET_KEY));
    if (by)
        add_key(collector, pmu_key_named(by));
    if (options->interval && !pmu_list_has(&options->keys, "time"))
        add_key(collector, pmu_key_named("time"));
    pmu_each (key, &options->keys) {
        PMU_AUTO_FREE char *name = pmu_span_copy(pmu_key_of_column(*key));
        add_key_or_core(collector, name);
    }
    if (options->children == PMU_WITH_CHILDREN && !options->has_keys)
        add_key(collector, pmu_key_named("sym"));
    collector->aggregate.chains.are_kept = options->children == PMU_WITH_CHILDREN;
    collector->sink.wants = pmu_sample_sums_wants(&collector->aggregate);
    *sink = &collector->sink;
    return NULL;
}
