#include "libtrace/reports/branches/collector.h"

#include "libtrace/aggregate/from_samples.h"
#include "libtrace/aggregate/merge.h"
#include "libtrace/aggregate/slices.h"

#define FILTERED_PARTS_NOTE "partial_results_filtered_out"

struct collector {
    struct pmu_sink sink;
    struct pmu_branch_profile *profile;
    struct pmu_notes *notes;
    bool picks_events;
    // Of the run at hand.
    struct pmu_sample_sums *samples; // by row, so that a filter on a partial result can count them
    bool has_part;
};

static struct collector *collector_of(struct pmu_sink *sink)
{
    return PMU_OWNER(sink, struct collector, sink);
}

static struct pmu_error *take_samples(struct pmu_sink *sink, struct pmu_run *run,
                                      const struct pmu_batch *batch)
{
    struct collector *collector = collector_of(sink);
    if (!collector->samples)
        collector->samples = pmu_sample_sums_create(&collector->profile->aggregate, run);
    pmu_sample_sums_add(collector->samples, batch);
    size_t stackless = pmu_branch_profile_add(collector->profile, run, batch);
    if (stackless)
        pmu_notes_add(collector->notes, "stacks_dropped(not_recorded)", stackless);
    return NULL;
}

static struct pmu_error *refuse_table(void)
{
    return pmu_fail("a table holds no branch stacks; give a recording, or a partial result from "
                    "pmu-lbr -f pmu");
}

static struct pmu_error *take_aggregate(struct pmu_sink *sink, struct pmu_run *run,
                                        struct pmu_aggregate *part)
{
    (void)run;
    struct collector *collector = collector_of(sink);
    if (!part->branches.are_kept)
        return refuse_table();
    pmu_each (source, &part->branches.of_source)
        if (collector->picks_events && pmu_stack_counter_of(source, PMU_STACKS_SHARED))
            return pmu_fail("a partial result has the stacks of an event group under its first "
                            "member only; give -e where it is made");
    collector->has_part = true;
    pmu_notes_merge(collector->notes, &part->notes);
    if (!part->runs.groups.count)
        pmu_notes_add(collector->notes, FILTERED_PARTS_NOTE, 1);
    return pmu_aggregate_merge(&collector->profile->aggregate, part, NULL);
}

static struct pmu_error *take_table(struct pmu_sink *sink, struct pmu_run *run,
                                    const struct pmu_table *table)
{
    (void)run;
    struct collector *collector = collector_of(sink);
    if (collector->has_part)
        return NULL;
    // A filter leaves only this of a partial result of format 1.0.
    if (!table->kind || !pmu_span_starts(pmu_span_of(table->kind), "lbr-") || table->row_count)
        return refuse_table();
    pmu_notes_add(collector->notes, FILTERED_PARTS_NOTE, 1);
    collector->has_part = true;
    return NULL;
}

static struct pmu_error *end(struct pmu_sink *sink, struct pmu_run *run)
{
    struct collector *collector = collector_of(sink);
    struct pmu_aggregate *aggregate = &collector->profile->aggregate;
    if (!collector->samples && !collector->has_part)
        collector->samples = pmu_sample_sums_create(aggregate, run);
    collector->has_part = false;
    const char *trace = pmu_run_fact(run, PMU_FACT_TRACE);
    collector->profile->has_pt |= trace && strcmp(trace, "intel_pt") == 0;
    pmu_tuple tags = 0;
    if (collector->samples) {
        tags = pmu_aggregate_add_run(aggregate, run);
        PMU_TRY(pmu_sample_sums_finish(collector->samples, tags));
        pmu_sample_sums_destroy(PMU_TAKE(collector->samples));
    }
    return pmu_branch_profile_end_run(collector->profile, run, tags);
}

static struct pmu_error *finish(struct pmu_sink *sink)
{
    struct collector *collector = collector_of(sink);
    struct pmu_aggregate *aggregate = &collector->profile->aggregate;
    pmu_join_slices(aggregate);
    pmu_notes_merge(collector->notes, &aggregate->notes);
    pmu_count_whole_runs_once(collector->notes);
    const struct pmu_note *filtered = pmu_notes_find(collector->notes, PMU_LOSS_FILTERED);
    collector->profile->is_filtered = filtered && filtered->total;
    pmu_notes_deinit(&aggregate->notes);
    aggregate->notes = (struct pmu_notes){0};
    return NULL;
}

static void destroy(struct pmu_sink *sink)
{
    pmu_sample_sums_destroy(collector_of(sink)->samples);
    free(sink);
}

struct pmu_sink *pmu_branch_collector_create(struct pmu_branch_profile *profile,
                                             struct pmu_notes *notes, bool picks_events)
{
    static const struct pmu_sink_ops ops = {
        .samples = take_samples,
        .table = take_table,
        .aggregate = take_aggregate,
        .end = end,
        .finish = finish,
        .destroy = destroy,
    };
    struct collector *collector = PMU_NEW(struct collector);
    pmu_wants wants = PMU_BRANCH_PROFILE_WANTS | PMU_WANT_TALLIES | profile->aggregate.tuples.wants;
    if (profile->merged.detail != PMU_NO_LINES)
        wants |= PMU_WANT_LINES;
    if (profile->merged.detail < PMU_ALL_LINES)
        wants |= PMU_WANT_BARE_CODE;
    if (profile->merged.detail >= PMU_INLINE_CHAINS)
        wants |= PMU_WANT_FUNCTION_PARTS;
    *collector = (struct collector){{&ops, NULL, wants}, profile, notes, picks_events};
    return &collector->sink;
}

// The stored groups of runs keep only the tags that are keys, and inherit their carrier's.
static void keep_common_tags(const struct pmu_run_table *runs, struct pmu_run *carrier)
{
    for (size_t i = 0; runs->groups.count && i < runs->groups.at->tags.count; i++) {
        struct pmu_run_property tag = runs->groups.at->tags.at[i];
        bool is_common =
            strcmp(tag.key, PMU_RUN_SET_KEY) != 0 && strcmp(tag.key, PMU_SLICE_TAG) != 0;
        pmu_each (group, &runs->groups)
            is_common &= pmu_run_property(&group->tags, tag.key) == tag.value;
        if (is_common)
            pmu_run_set_tag(carrier, tag.key, tag.value);
    }
}

struct pmu_error *pmu_send_partial(struct pmu_branch_profile *profile,
                                   const struct pmu_table *table, struct pmu_sink *sink)
{
    struct pmu_run *run = profile->merged.run;
    keep_common_tags(&profile->aggregate.runs, run);
    pmu_run_set_fact(run, PMU_FACT_SYMBOLIZED, "code");
    PMU_TRY(pmu_send_begin(sink, run));
    PMU_TRY(pmu_send_aggregate(sink, run, &profile->aggregate));
    PMU_TRY(pmu_send_table(sink, run, table));
    PMU_TRY(pmu_send_end(sink, run));
    return pmu_send_finish(sink);
}
