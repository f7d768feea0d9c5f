#include "libtrace/analysis/profile/profile.h"

#include <inttypes.h>

#include "libtrace/analysis/profile/adder.h"
#include "libtrace/analysis/profile/flat.h"
#include "libtrace/analysis/profile/inclusive.h"
#include "libtrace/analysis/profile/merge.h"

struct profile {
    struct pmu_sink sink;
    const struct pmu_profile_options *options;
    struct pmu_totals totals;
    struct pmu_adder *adder;       // of the run at hand, once it has samples
    struct pmu_strings known_keys; // every tag, and every key of a table
    bool has_counts;
};

static struct profile *profile_of(struct pmu_sink *sink)
{
    return PMU_OWNER(sink, struct profile, sink);
}

static struct pmu_error *set_keys(struct profile *profile, const struct pmu_list *given)
{
    PMU_AUTO(pmu_list_deinit) struct pmu_list keys = {0};
    const char *default_keys = profile->options->default_keys;
    if (profile->options->interval && !pmu_list_has(given, "time"))
        pmu_list_add(&keys, pmu_span_of("time"));
    if (!given->count)
        pmu_list_add_split(&keys, pmu_span_of(default_keys ? default_keys : "comm,dso,sym"));
    pmu_each (key, given)
        pmu_list_add(&keys, pmu_span_of(*key));
    pmu_labels_deinit(&profile->totals.labels);
    return pmu_labels_init(&profile->totals.labels, &keys);
}

static struct pmu_error *start_adder(struct profile *profile, const struct pmu_run *run)
{
    if (pmu_adder_wants(&profile->totals) & ~profile->sink.wants)
        return pmu_misuse("name the keys with -s to add samples to this table");
    profile->adder = pmu_adder_create(&profile->totals, run);
    return NULL;
}

static struct pmu_error *take_samples(struct pmu_sink *sink, struct pmu_run *run,
                                      const struct pmu_batch *batch)
{
    struct profile *profile = profile_of(sink);
    if (!profile->adder)
        PMU_TRY(start_adder(profile, run));
    if (!profile->totals.interval)
        profile->totals.interval = PMU_DEFAULT_INTERVAL;
    pmu_adder_add(profile->adder, batch);
    return NULL;
}

static struct pmu_error *take_counts(struct pmu_sink *sink, struct pmu_run *run,
                                     const struct pmu_count *counts, size_t count)
{
    (void)counts, (void)count;
    profile_of(sink)->has_counts |= pmu_run_only_counts(run);
    return NULL;
}

static struct pmu_error *take_table(struct pmu_sink *sink, struct pmu_run *run,
                                    const struct pmu_table *table)
{
    struct profile *profile = profile_of(sink);
    const struct pmu_profile_options *options = profile->options;
    struct pmu_totals *totals = &profile->totals;
    if (!pmu_is_profile_table(table))
        return pmu_fail("this table is not a flat profile from pmu-agg, so it cannot be added up; "
                        "pmu-ratio and pmu-cat read any table");

    PMU_AUTO(pmu_list_deinit) struct pmu_list keys = {0};
    pmu_list_table_keys(table, &keys);
    pmu_each (key, &keys)
        pmu_strings_intern(&profile->known_keys, pmu_span_of(*key));
    if (!options->keys.count && !totals->tables && !totals->sampled_runs && !profile->adder)
        PMU_TRY(set_keys(profile, &keys));
    PMU_TRY(pmu_totals_merge(totals, run, table));
    if (options->has_children && totals->tables_with_children < totals->tables)
        return pmu_fail("--children needs a table that was made with --children, with all of its "
                        "keys that describe code and no filter on them; filter where it is made");
    return NULL;
}

static struct pmu_error *end_run(struct pmu_sink *sink, struct pmu_run *run)
{
    struct profile *profile = profile_of(sink);
    pmu_each (remark, &run->catalog.remarks) {
        if (remark->kind == PMU_REMARK_TAG)
            pmu_strings_intern(&profile->known_keys, run->catalog.strings.at[remark->key]);
    }
    if (!profile->adder)
        profile->adder = pmu_adder_create(&profile->totals, run);
    struct pmu_error *error = pmu_adder_settle(profile->adder);
    pmu_adder_destroy(PMU_TAKE(profile->adder));
    return error;
}

static void destroy(struct pmu_sink *sink)
{
    struct profile *profile = profile_of(sink);
    struct pmu_totals *totals = &profile->totals;
    pmu_adder_destroy(profile->adder);
    pmu_strings_deinit(&profile->known_keys);
    pmu_labels_deinit(&totals->labels);
    pmu_event_totals_deinit(&totals->events);
    pmu_line_texts_deinit(&totals->line_texts);
    pmu_costs_deinit(&totals->own);
    pmu_costs_deinit(&totals->merged_children);
    pmu_histograms_deinit(&totals->histograms);
    pmu_call_tree_deinit(&totals->tree);
    pmu_costs_deinit(&totals->tree_costs);
    pmu_vec_deinit(&totals->chainless_samples);
    pmu_notes_deinit(&totals->merged_notes);
    pmu_notes_deinit(&totals->notes);
    free(profile);
}

struct pmu_error *pmu_profile_create(const struct pmu_profile_options *options,
                                     struct pmu_sink **sink)
{
    static const struct pmu_sink_ops ops = {.samples = take_samples,
                                            .counts = take_counts,
                                            .table = take_table,
                                            .end = end_run,
                                            .destroy = destroy};
    struct profile *profile = PMU_NEW(struct profile);
    PMU_AUTO_SINK *created = &profile->sink;
    profile->sink.ops = &ops;
    profile->options = options;
    profile->totals.interval = options->interval;
    profile->totals.has_chains = options->has_children || options->has_graph;
    profile->totals.omits_rows = options->omits_rows;
    profile->totals.keeps_printed_inlining = options->keeps_printed_inlining;
    PMU_TRY(set_keys(profile, &options->keys));
    profile->sink.wants =
        pmu_adder_wants(&profile->totals) | (options->has_source ? PMU_WANT_SOURCE : 0);
    *sink = PMU_TAKE(created);
    return NULL;
}

static struct pmu_error *check_key(const struct profile *profile, const char *name)
{
    if (pmu_is_builtin_key(name) ||
        pmu_strings_find(&profile->known_keys, pmu_span_of(name)) != PMU_NOT_FOUND)
        return NULL;
    struct pmu_suggestion suggestion = {name};
    pmu_offer_builtin_keys(&suggestion);
    pmu_each (known, &profile->known_keys)
        pmu_suggestion_offer(&suggestion, known->at);
    PMU_AUTO_FREE char *hint = pmu_suggestion_text(&suggestion);
    return pmu_misuse("unknown key '%s': it is not built in, and no run has such a tag%s", name,
                      *hint ? hint : "; see pmu-agg --help");
}

struct pmu_error *pmu_profile_totals(struct pmu_sink *sink, struct pmu_totals **result)
{
    struct profile *profile = profile_of(sink);
    struct pmu_totals *totals = &profile->totals;
    for (size_t key = 0; key < totals->labels.key_count; key++)
        PMU_TRY(check_key(profile, totals->labels.keys[key].name));

    struct pmu_notes *notes = &totals->notes;
    pmu_totals_settle_notes(totals);
    if (profile->has_counts)
        PMU_TRY(pmu_account_for_counts(&totals->events, notes));
    if (profile->options->has_children)
        pmu_warn_of_no_callers(totals, notes);
    if (totals->has_cut_table)
        pmu_notes_warn(notes, "rows were cut from a table that was read, so sums may be too low");
    if (totals->tables_with_runs && totals->tables_with_runs + totals->sampled_runs > 1)
        pmu_notes_warn(notes, "each table numbers its own runs, and runs of one number are added "
                              "together; use the key 'file', or a tag");
    if (totals->labels.facets & PMU_BIT(PMU_FACET_TIME) && totals->interval)
        pmu_notes_set(notes, PMU_INTERVAL_NOTE, "%" PRIu64 " ns", totals->interval);
    *result = totals;
    return NULL;
}

struct pmu_error *pmu_profile_table(struct pmu_sink *sink, struct pmu_table *table)
{
    const struct pmu_profile_options *options = profile_of(sink)->options;
    struct pmu_totals *totals = NULL;
    PMU_TRY(pmu_profile_totals(sink, &totals));
    bool came_with_children = totals->tables && totals->tables_with_children == totals->tables &&
                              totals->events.count && !totals->sampled_runs;
    PMU_AUTO_COSTS children = {0};
    struct pmu_flat_view view = {PMU_PROFILE_KIND, &totals->own, .histograms = &totals->histograms,
                                 .is_mergeable = !options->is_for_people};
    if (options->has_children || came_with_children) {
        pmu_sum_children(totals, &children);
        view.children = &children;
    }
    return pmu_flat_table(totals, &view, table);
}
