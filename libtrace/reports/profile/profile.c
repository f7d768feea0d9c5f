#include "libtrace/reports/profile/profile.h"

#include "libtrace/aggregate/cost_columns.h"
#include "libtrace/aggregate/from_samples.h"
#include "libtrace/aggregate/from_table.h"
#include "libtrace/aggregate/inclusive.h"
#include "libtrace/aggregate/merge.h"
#include "libtrace/aggregate/slices.h"
#include "libtrace/reports/profile/call_stacks.h"

struct profile {
    struct pmu_sink sink;
    const struct pmu_profile_options *options;
    struct pmu_aggregate aggregate;
    struct pmu_strings known_keys; // every tag, and every key of a table
    size_t parts_by_run;           // partial results with the key `run`, if this has it too
    bool has_counts;
    // Of the run at hand.
    struct pmu_sample_sums *samples;
    bool has_part;
};

static struct profile *profile_of(struct pmu_sink *sink)
{
    return PMU_OWNER(sink, struct profile, sink);
}

// Call it before the first row. Runs without samples may have been added already.
static struct pmu_error *set_keys(struct profile *profile, const struct pmu_list *given)
{
    struct pmu_aggregate *aggregate = &profile->aggregate;
    PMU_AUTO(pmu_list_deinit) struct pmu_list keys = {0};
    const char *default_keys = profile->options->default_keys;
    if (profile->options->interval && !pmu_list_has(given, "time"))
        pmu_list_add(&keys, pmu_span_of("time"));
    if (!given->count)
        pmu_list_add_split(&keys, pmu_span_of(default_keys ? default_keys : "comm,dso,sym"));
    pmu_each (key, given)
        pmu_list_add(&keys, pmu_key_of_column(*key));
    if (profile->options->by && !pmu_list_has(&keys, profile->options->by))
        pmu_list_add(&keys, pmu_span_of(profile->options->by));
    pmu_tuples_deinit(&aggregate->tuples);
    pmu_tuples_init(&aggregate->tuples);
    PMU_TRY(pmu_aggregate_add_keys(aggregate, &keys));
    size_t hidden = aggregate->tuples.keys.count;
    if (profile->options->by)
        pmu_tuples_add_key(&aggregate->tuples, pmu_key_named(PMU_RUN_SET_KEY));
    if (profile->options->has_frame_kinds)
        pmu_add_frame_kind_key(&aggregate->tuples);
    for (; hidden < aggregate->tuples.keys.count; hidden++)
        pmu_strings_intern(&profile->known_keys,
                           pmu_span_of(aggregate->tuples.keys.at[hidden].name));
    pmu_each (group, &aggregate->runs.groups)
        pmu_set_tuple_of_group(aggregate, group);
    return NULL;
}

static struct pmu_error *take_samples(struct pmu_sink *sink, struct pmu_run *run,
                                      const struct pmu_batch *batch)
{
    struct profile *profile = profile_of(sink);
    pmu_wants provided =
        sink->wants | (batch->samples.count ? 0 : PMU_CORE_FIELDS | PMU_WANT_ADDRESSES);
    if (!pmu_tuples_have(&profile->aggregate.tuples, PMU_DIMENSION_FIELD))
        provided |= PMU_FIELD(RAW);
    if (pmu_sample_sums_wants(&profile->aggregate) & ~provided)
        return pmu_misuse("name the keys with -s to add samples to this table");
    if (!profile->samples)
        profile->samples = pmu_sample_sums_create(&profile->aggregate, run);
    pmu_sample_sums_add(profile->samples, batch);
    return NULL;
}

static struct pmu_error *take_counts(struct pmu_sink *sink, struct pmu_run *run,
                                     const struct pmu_count *counts, size_t count)
{
    (void)counts, (void)count;
    profile_of(sink)->has_counts |= pmu_run_only_counts(run);
    return NULL;
}

static struct pmu_error *take_aggregate(struct pmu_sink *sink, struct pmu_run *run,
                                        struct pmu_aggregate *part)
{
    (void)run;
    struct profile *profile = profile_of(sink);
    struct pmu_aggregate *aggregate = &profile->aggregate;
    if (profile->options->has_frame_kinds)
        return pmu_fail(PMU_TABLE_HAS_NO_CHAINS);
    PMU_AUTO(pmu_list_deinit) struct pmu_list keys = {0};
    pmu_each (key, &part->tuples.keys) {
        pmu_list_add(&keys, pmu_span_of(key->name));
        pmu_strings_intern(&profile->known_keys, pmu_span_of(key->name));
    }
    if (!profile->options->keys.count && !aggregate->parts && !aggregate->sampled_runs &&
        !profile->samples)
        PMU_TRY(set_keys(profile, &keys));
    size_t key;
    profile->parts_by_run += pmu_list_has(&keys, PMU_TAG_RUN) &&
                             pmu_tuples_find_key(&aggregate->tuples, PMU_TAG_RUN, &key);
    profile->has_part = true;
    PMU_TRY(pmu_aggregate_merge(aggregate, part, NULL));
    if (profile->options->has_children && !aggregate->has_children)
        return pmu_fail("--children needs a table that was made with --children, with all of its "
                        "keys that describe code and no filter on them; filter where it is made");
    return NULL;
}

static struct pmu_error *take_table(struct pmu_sink *sink, struct pmu_run *run,
                                    const struct pmu_table *table)
{
    PMU_TRY(pmu_check_profile_table(table));
    PMU_AUTO_AGGREGATE part = {0};
    PMU_TRY(pmu_aggregate_of_table(&part, table, run, (struct pmu_table_use){0}));
    return take_aggregate(sink, run, &part);
}

static struct pmu_error *end_run(struct pmu_sink *sink, struct pmu_run *run)
{
    struct profile *profile = profile_of(sink);
    pmu_each (remark, &run->catalog.remarks) {
        if (remark->kind == PMU_REMARK_TAG)
            pmu_strings_intern(&profile->known_keys, run->catalog.strings.at[remark->key]);
    }
    if (!profile->samples && !profile->has_part && !pmu_run_fact(run, PMU_FACT_PLACEHOLDER))
        profile->samples = pmu_sample_sums_create(&profile->aggregate, run);
    profile->has_part = false;
    if (!profile->samples)
        return NULL;
    struct pmu_error *error =
        pmu_sample_sums_finish(profile->samples, pmu_aggregate_add_run(&profile->aggregate, run));
    pmu_sample_sums_destroy(PMU_TAKE(profile->samples));
    return error;
}

static void warn_of_parts(const struct profile *profile, struct pmu_notes *notes)
{
    pmu_each (group, &profile->aggregate.runs.groups)
        if (group->flags & PMU_RUNS_LACK_ROWS)
            pmu_notes_warn(notes,
                           "rows were cut from a table that was read, so sums may be too low");
    if (profile->parts_by_run && profile->parts_by_run + profile->aggregate.sampled_runs > 1)
        pmu_notes_warn(notes, "each table numbers its own runs, and runs of one number are added "
                              "together; use the key 'file', or a tag");
}

static struct pmu_error *finish(struct pmu_sink *sink)
{
    struct profile *profile = profile_of(sink);
    struct pmu_aggregate *aggregate = &profile->aggregate;
    pmu_each (key, &aggregate->tuples.keys)
        if (key->dimension != PMU_DIMENSION_FIELD &&
            !pmu_run_table_has_tag(&aggregate->runs, key->name))
            PMU_TRY(pmu_check_key(key->name, &profile->known_keys, "see pmu-agg --help"));
    if (!aggregate->interval && !aggregate->parts) // there were no samples
        aggregate->interval = PMU_DEFAULT_INTERVAL;
    pmu_aggregate_finish(aggregate);
    pmu_join_slices(aggregate);
    if (profile->has_counts)
        PMU_TRY(pmu_account_for_counts(&aggregate->events, &aggregate->notes));
    if (profile->options->has_children) {
        pmu_warn_of_no_callers(aggregate, &aggregate->notes);
        if (!aggregate->chains.omit_rows)
            pmu_sum_children(aggregate);
    } else { // parts that all came with them keep them
        aggregate->has_children &=
            aggregate->parts && aggregate->events.count && !aggregate->sampled_runs;
    }
    warn_of_parts(profile, &aggregate->notes);
    return NULL;
}

static void destroy(struct pmu_sink *sink)
{
    struct profile *profile = profile_of(sink);
    pmu_sample_sums_destroy(profile->samples);
    pmu_strings_deinit(&profile->known_keys);
    pmu_aggregate_deinit(&profile->aggregate);
    free(profile);
}

struct pmu_error *pmu_profile_create(const struct pmu_profile_options *options,
                                     struct pmu_sink **sink)
{
    static const struct pmu_sink_ops ops = {.samples = take_samples,
                                            .counts = take_counts,
                                            .table = take_table,
                                            .aggregate = take_aggregate,
                                            .end = end_run,
                                            .finish = finish,
                                            .destroy = destroy};
    struct profile *profile = PMU_NEW(struct profile);
    PMU_AUTO_SINK *created = &profile->sink;
    profile->sink.ops = &ops;
    profile->options = options;
    pmu_aggregate_init(&profile->aggregate);
    profile->aggregate.interval = options->interval;
    profile->aggregate.chains =
        (struct pmu_call_chains){options->has_children || options->has_graph,
                                 options->keeps_printed_inlining, options->omits_rows};
    PMU_TRY(set_keys(profile, &options->keys));
    profile->sink.wants =
        pmu_sample_sums_wants(&profile->aggregate) | (options->has_source ? PMU_WANT_SOURCE : 0);
    if (options->may_follow_table && !options->keys.count)
        profile->sink.wants |= PMU_FIELD(THREAD);
    *sink = PMU_TAKE(created);
    return NULL;
}

struct pmu_aggregate *pmu_profile_aggregate(struct pmu_sink *sink)
{
    return &profile_of(sink)->aggregate;
}
