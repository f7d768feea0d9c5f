#include "libtrace/reports/annotate/annotation.h"

#include "libtrace/reports/branches/report.h"

struct annotator {
    struct pmu_sink sink, branch_stage;
    struct pmu_annotation annotation;
    bool has_counts;

    // Of the run at hand, by its own ids.
    pmu_run_events events, all_events;
    struct pmu_costs costs;
    struct pmu_histograms latencies;
};

static struct annotator *annotator_of(struct pmu_sink *sink)
{
    return PMU_OWNER(sink, struct annotator, sink);
}

static void forget_run(struct annotator *annotator)
{
    pmu_vec_deinit(&annotator->events);
    pmu_vec_deinit(&annotator->all_events);
    pmu_costs_deinit(&annotator->costs);
    pmu_histograms_deinit(&annotator->latencies);
}

static struct pmu_error *take_branches(struct pmu_sink *stage, struct pmu_run *run,
                                       const struct pmu_batch *batch)
{
    struct annotator *annotator = PMU_OWNER(stage, struct annotator, branch_stage);
    pmu_run_events_count(&annotator->all_events, run, batch);
    pmu_branch_profile_add(&annotator->annotation.branches, run, batch);
    return pmu_send_samples(stage->next, run, batch);
}

static struct pmu_error *take_samples(struct pmu_sink *sink, struct pmu_run *run,
                                      const struct pmu_batch *batch)
{
    struct annotator *annotator = annotator_of(sink);
    pmu_run_events_count(&annotator->events, run, batch);
    for (size_t row = 0; row < batch->count; row++) {
        pmu_id event = batch->event[row], location = batch->location[row];
        pmu_cost_add(pmu_cost_at(&annotator->costs, event, location),
                     (struct pmu_cost){1, batch->period[row], true});
        if (pmu_batch_has(batch, PMU_FIELD_LATENCY) && batch->latency[row])
            pmu_histograms_add(&annotator->latencies,
                               (struct pmu_bin_key){location, event, batch->latency[row]}, 1);
    }
    return NULL;
}

static struct pmu_error *take_counts(struct pmu_sink *sink, struct pmu_run *run,
                                     const struct pmu_count *counts, size_t count)
{
    (void)counts, (void)count;
    annotator_of(sink)->has_counts |= pmu_run_only_counts(run);
    return NULL;
}

static struct pmu_error *take_table(struct pmu_sink *sink, struct pmu_run *run,
                                    const struct pmu_table *table)
{
    (void)sink, (void)run, (void)table;
    return pmu_fail("a table has no code; give the recording that it was made from");
}

static struct pmu_error *take_aggregate(struct pmu_sink *sink, struct pmu_run *run,
                                        struct pmu_aggregate *aggregate)
{
    (void)aggregate;
    return take_table(sink, run, NULL);
}

static void merge_costs(struct annotator *annotator, const struct pmu_run *run)
{
    struct pmu_annotation *annotation = &annotator->annotation;
    struct pmu_merged_catalog *merged = &annotation->branches.merged;
    const pmu_run_events *events = &annotator->events;
    for (pmu_id location = 0; location < run->catalog.locations.count; location++) {
        if (!pmu_costs_have(&annotator->costs, location))
            continue;
        pmu_id kept = pmu_merged_location(merged, run, location);
        for (size_t id = 0; id < events->count; id++) {
            if (!events->at[id].cost.is_known)
                continue;
            struct pmu_cost *sum = pmu_cost_at(&annotation->costs, events->at[id].number, kept);
            pmu_cost_add(sum, pmu_cost_of(&annotator->costs, id, location));
            sum->is_known = true;
        }
    }
    for (size_t bin = 0; bin < annotator->latencies.keys.count; bin++) {
        struct pmu_bin_key key = annotator->latencies.keys.at[bin];
        key.item = pmu_merged_location(merged, run, key.item);
        key.series = PMU_HISTOGRAM_LATENCY + events->at[key.series].number;
        pmu_histograms_add(&annotation->latencies, key, annotator->latencies.counts.at[bin]);
    }
}

static struct pmu_error *end_run(struct pmu_sink *sink, struct pmu_run *run)
{
    struct annotator *annotator = annotator_of(sink);
    struct pmu_annotation *annotation = &annotator->annotation;
    PMU_TRY(pmu_event_totals_add_run(&annotation->events, run, &annotator->events));
    PMU_TRY(pmu_event_totals_add_run(&annotation->all_events, run, &annotator->all_events));
    pmu_vec_extend_to(&annotation->cause_of_event, annotation->events.count);
    for (pmu_id id = 0; id < annotator->events.count; id++) {
        if (annotator->events.at[id].cost.is_known)
            annotation->cause_of_event.at[annotator->events.at[id].number] = pmu_cause_of(run, id);
    }

    merge_costs(annotator, run);
    PMU_TRY(pmu_branch_profile_end_run(&annotation->branches, run, 0));
    forget_run(annotator);
    return NULL;
}

static void find_flow(struct pmu_annotation *annotation)
{
    struct pmu_branch_profile *branches = &annotation->branches;
    pmu_code_reader_init(&annotation->code, annotation->store);
    pmu_flow_init(&annotation->flow, branches, &annotation->code, NULL, PMU_DETAIL_RANGES);
    pmu_sites_init(&annotation->sites, &annotation->flow);
    // Where the stacks give no ranges, the listing just has no columns for them.
    pmu_error_destroy(pmu_check_branch_input(branches, PMU_DETAIL_RANGES, &annotation->notes));
    if (annotation->flow.counters[PMU_STACKS]) {
        pmu_flow_account(&annotation->flow, &annotation->notes);
        pmu_warn_of_dropped_ranges(&annotation->notes);
    }
}

static struct pmu_error *finish(struct pmu_sink *sink)
{
    struct annotator *annotator = annotator_of(sink);
    struct pmu_annotation *annotation = &annotator->annotation;
    uint64_t all = 0, kept = 0;
    pmu_each (event, &annotation->all_events)
        all += event->cost.samples;
    pmu_each (event, &annotation->events)
        kept += event->cost.samples;
    if (all > kept)
        pmu_notes_add(&annotation->notes, "samples_elsewhere", all - kept);
    find_flow(annotation);
    return annotator->has_counts ? pmu_account_for_counts(&annotation->events, &annotation->notes)
                                 : NULL;
}

static void destroy(struct pmu_sink *sink)
{
    struct annotator *annotator = annotator_of(sink);
    struct pmu_annotation *annotation = &annotator->annotation;
    forget_run(annotator);
    pmu_event_totals_deinit(&annotation->events);
    pmu_event_totals_deinit(&annotation->all_events);
    pmu_vec_deinit(&annotation->cause_of_event);
    pmu_costs_deinit(&annotation->costs);
    pmu_histograms_deinit(&annotation->latencies);
    pmu_sites_deinit(&annotation->sites);
    pmu_flow_deinit(&annotation->flow);
    pmu_code_reader_deinit(&annotation->code);
    pmu_branch_profile_deinit(&annotation->branches);
    pmu_notes_deinit(&annotation->notes);
    free(annotator);
}

struct pmu_sink *pmu_annotation_create(pmu_wants more_wants)
{
    static const struct pmu_sink_ops ops = {.samples = take_samples,
                                            .counts = take_counts,
                                            .table = take_table,
                                            .aggregate = take_aggregate,
                                            .end = end_run,
                                            .finish = finish,
                                            .destroy = destroy};
    struct annotator *annotator = PMU_NEW(struct annotator);
    annotator->sink.ops = &ops;
    annotator->sink.wants =
        PMU_FIELD(FLAGS) | PMU_FIELD(LATENCY) | PMU_WANT_NAMES | PMU_WANT_CODE | more_wants;
    pmu_branch_profile_init(&annotator->annotation.branches, PMU_DETAIL_RANGES, PMU_WHOLE_SOURCE);
    annotator->annotation.store = annotator->annotation.branches.merged.run;
    return &annotator->sink;
}

struct pmu_sink *pmu_annotation_branch_stage(struct pmu_sink *sink, struct pmu_sink *next)
{
    static const struct pmu_sink_ops ops = {.samples = take_branches};
    struct pmu_sink *stage = &annotator_of(sink)->branch_stage;
    *stage = (struct pmu_sink){&ops, next, next->wants | PMU_BRANCH_PROFILE_WANTS};
    return stage;
}

struct pmu_annotation *pmu_annotation_of(struct pmu_sink *sink)
{
    return &annotator_of(sink)->annotation;
}
