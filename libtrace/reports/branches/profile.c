#include "libtrace/reports/branches/profile.h"

void pmu_branch_profile_init(struct pmu_branch_profile *profile, struct pmu_branch_options options)
{
    *profile = (struct pmu_branch_profile){.options = options};
    pmu_merged_catalog_init(&profile->atlas, options.lines);
}

static void drop_reducers(struct pmu_branch_profile *profile)
{
    pmu_each (reducer, &profile->reducers) {
        if (*reducer)
            pmu_stack_reducer_deinit(*reducer);
        free(*reducer);
    }
    pmu_vec_deinit(&profile->reducers);
}

void pmu_branch_profile_deinit(struct pmu_branch_profile *profile)
{
    drop_reducers(profile);
    pmu_merged_catalog_deinit(&profile->atlas);
    pmu_set_deinit(&profile->sources);
    pmu_set_deinit(&profile->findings);
    pmu_vec_deinit(&profile->counts);
    pmu_set_deinit(&profile->stays);
    pmu_vec_deinit(&profile->spans);
    pmu_map_deinit(&profile->tags);
}

static struct pmu_stack_reducer *reducer_of(struct pmu_branch_profile *profile,
                                            const struct pmu_run *run, pmu_id event)
{
    struct pmu_stack_reducer **reducer = &profile->reducers.at[event];
    if (!*reducer) {
        *reducer = PMU_NEW(struct pmu_stack_reducer);
        bool has_ranges = !pmu_filter_skips_branches(run->catalog.events.at[event].branch_filter);
        (*reducer)->detail = has_ranges ? profile->options.detail : PMU_DETAIL_EDGES;
        (*reducer)->stays = &profile->stays;
    }
    return *reducer;
}

// One record of a sampled group becomes a row for each member, and each has the record's stack.
static bool shares_stack_with_row_before(const struct pmu_run *run, const struct pmu_batch *batch,
                                         size_t row, size_t first)
{
    const struct pmu_event *events = run->catalog.events.at;
    size_t depth = batch->branch_count[row];
    return row && batch->event[row] != batch->event[row - 1] && events[batch->event[row]].group &&
           events[batch->event[row]].group == events[batch->event[row - 1]].group &&
           batch->thread[row] == batch->thread[row - 1] && depth == batch->branch_count[row - 1] &&
           (!pmu_batch_has(batch, PMU_FIELD_TIME) || batch->time[row] == batch->time[row - 1]) &&
           (!depth || memcmp(batch->branch_edge + first, batch->branch_edge + first - depth,
                             depth * sizeof(pmu_id)) == 0);
}

size_t pmu_branch_profile_add(struct pmu_branch_profile *profile, const struct pmu_run *run,
                              const struct pmu_batch *batch)
{
    if (!pmu_batch_has(batch, PMU_FIELD_BRANCH_COUNT))
        return batch->count;
    size_t stackless = 0;
    pmu_vec_extend_to(&profile->reducers, run->catalog.events.count);
    for (size_t row = 0, first = 0; row < batch->count; first += batch->branch_count[row++]) {
        pmu_id event = batch->event[row];
        size_t depth = batch->branch_count[row];
        if (!depth && !pmu_event_has(&run->catalog, event, PMU_FIELD_BRANCH_COUNT)) {
            stackless++;
            continue;
        }
        struct pmu_stack_reducer *reducer = reducer_of(profile, run, event);
        if (pmu_filter_is_call_stack(run->catalog.events.at[event].branch_filter))
            reducer->counters[PMU_STACKS_OF_CALLS]++;
        else if (shares_stack_with_row_before(run, batch, row, first))
            reducer->counters[PMU_STACKS_SHARED]++;
        else if (!depth)
            reducer->counters[PMU_STACKS_EMPTY]++;
        else
            pmu_reduce_stack(reducer, run,
                             (struct pmu_stack){batch->branch_edge + first,
                                                batch->branch_cycles + first,
                                                batch->branch_flags + first, depth});
    }
    return stackless;
}

uint32_t pmu_branch_profile_source(struct pmu_branch_profile *profile, const char *event,
                                   uint64_t filter, const char *variant)
{
    struct pmu_catalog *catalog = &profile->atlas.run->catalog;
    if (profile->options.by && strcmp(profile->options.by, PMU_EVENT_KEY) == 0)
        variant = event;
    struct pmu_stack_source source = {.filter = filter, .event = pmu_intern_text(catalog, event)};
    source.variant = pmu_intern_text(catalog, variant ? variant : "");
    pmu_vec_extend_to(&profile->spans, (size_t)source.variant + 1);
    return pmu_set_intern(&profile->sources, &source);
}

void pmu_branch_profile_count(struct pmu_branch_profile *profile, const struct pmu_run *run,
                              struct pmu_finding finding, uint64_t count)
{
    finding.fact.edge = pmu_merged_edge(&profile->atlas, run, finding.fact.edge);
    finding.fact.other = pmu_merged_edge(&profile->atlas, run, finding.fact.other);
    // The first run has nothing to meet, and is often the only one: it is not indexed.
    size_t at = profile->findings.count;
    if (profile->runs)
        at = pmu_set_intern(&profile->findings, &finding);
    else
        pmu_vec_push(&profile->findings, finding);
    if (at == profile->counts.count) {
        struct pmu_finding_span *span =
            &profile->spans.at[profile->sources.at[finding.source].variant];
        *span = (struct pmu_finding_span){span->end ? span->first : at, at + 1};
        pmu_vec_push(&profile->counts, 0);
    }
    profile->counts.at[at] += count;
    profile->total += count;
}

struct harvest {
    struct pmu_branch_profile *profile;
    const struct pmu_run *run;
    uint32_t source;
};

static void take_fact(void *context, enum pmu_tally_kind kind, struct pmu_fact fact, uint64_t count)
{
    const struct harvest *harvest = context;
    pmu_branch_profile_count(harvest->profile, harvest->run,
                             (struct pmu_finding){harvest->source, kind, fact}, count);
}

static void take_reducer(struct pmu_branch_profile *profile, const struct pmu_run *run, pmu_id id)
{
    struct pmu_stack_reducer *reducer = profile->reducers.at[id];
    const struct pmu_event *event = &run->catalog.events.at[id];
    const char *variant = profile->options.by ? pmu_run_tag(run, profile->options.by) : NULL;
    struct harvest harvest = {profile, run,
                              pmu_branch_profile_source(profile,
                                                        pmu_text(&run->catalog, event->name),
                                                        event->branch_filter, variant)};
    pmu_stack_reducer_yield(reducer, take_fact, &harvest);
}

static void compare_tags(struct pmu_branch_profile *profile, const struct pmu_run *run)
{
    struct pmu_catalog *catalog = &profile->atlas.run->catalog;
    for (pmu_id id = 1; !profile->runs && id < run->catalog.remarks.count; id++) {
        const struct pmu_remark *tag = &run->catalog.remarks.at[id];
        if (tag->kind != PMU_REMARK_TAG)
            continue;
        pmu_id key = pmu_intern_text(catalog, pmu_text(&run->catalog, tag->key));
        *pmu_map_slot(&profile->tags, key) =
            pmu_intern_text(catalog, pmu_text(&run->catalog, tag->value));
    }
    for (size_t i = 0; i < profile->tags.values.count; i++) {
        uint64_t *kept = &profile->tags.values.at[i];
        const char *value = pmu_run_tag(run, pmu_text(catalog, (pmu_id)profile->tags.keys.at[i]));
        if (!value || pmu_strings_find(&catalog->strings, pmu_span_of(value)) != *kept)
            *kept = PMU_NOT_FOUND;
    }
}

void pmu_branch_profile_end_run(struct pmu_branch_profile *profile, const struct pmu_run *run)
{
    for (pmu_id event = 0; event < profile->reducers.count; event++)
        if (profile->reducers.at[event])
            take_reducer(profile, run, event);
    drop_reducers(profile);
    pmu_merged_catalog_end_run(&profile->atlas, run);
    compare_tags(profile, run);
    profile->runs++;
}

void pmu_branch_profile_keep_tags(struct pmu_branch_profile *profile)
{
    struct pmu_run *run = profile->atlas.run;
    for (size_t i = 0; i < profile->tags.values.count; i++)
        if (profile->tags.values.at[i] != PMU_NOT_FOUND)
            pmu_run_set_tag(run, pmu_text(&run->catalog, (pmu_id)profile->tags.keys.at[i]),
                            pmu_text(&run->catalog, (pmu_id)profile->tags.values.at[i]));
}
