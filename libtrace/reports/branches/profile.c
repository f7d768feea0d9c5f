#include "libtrace/reports/branches/profile.h"

enum {
    // Each of these reducers has two sums for every edge of the run.
    MOST_WITH_SUMS = 8,
    // Neighbouring stacks may overlap, so this many go into a fold together.
    STACKS_DEALT_TOGETHER = 4,
};

void pmu_branch_profile_init(struct pmu_branch_profile *profile, enum pmu_branch_detail detail,
                             enum pmu_source_detail lines)
{
    *profile = (struct pmu_branch_profile){.detail = detail};
    pmu_merged_catalog_init(&profile->merged, lines);
    pmu_aggregate_init(&profile->aggregate);
    profile->aggregate.has_children = false;
    profile->aggregate.branches = (struct pmu_branch_tallies){true, &profile->merged};
}

static void forget_run(struct pmu_branch_profile *profile)
{
    pmu_each (reducer, &profile->reducers) {
        pmu_stack_reducer_deinit(*reducer);
        free(*reducer);
    }
    pmu_vec_deinit(&profile->reducers);
    pmu_set_deinit(&profile->reducer_keys);
    pmu_vec_deinit(&profile->context_of_row);
    pmu_vec_deinit(&profile->steps);
    pmu_context_tuples_deinit(&profile->contexts);
    profile->contexts = (struct pmu_context_tuples){0};
    profile->samples = profile->edges_with_source = 0;
}

void pmu_branch_profile_deinit(struct pmu_branch_profile *profile)
{
    forget_run(profile);
    pmu_aggregate_deinit(&profile->aggregate);
    pmu_merged_catalog_deinit(&profile->merged);
}

// The order looks random, so that no rhythm of the program can fall in with it.
static uint32_t next_fold(struct pmu_branch_profile *profile)
{
    if (!profile->aggregate.branches.keeps_folds)
        return 0;
    uint64_t bits = profile->samples++ / STACKS_DEALT_TOGETHER * 0x9e3779b97f4a7c15U;
    bits = (bits ^ bits >> 32) * 0xc2b2ae3d27d4eb4fU;
    return (uint32_t)(bits >> 32) % PMU_FOLDS;
}

static struct pmu_stack_reducer *reducer_of(struct pmu_branch_profile *profile,
                                            const struct pmu_run *run, pmu_id event,
                                            pmu_tuple context)
{
    uint64_t key = pmu_pair(event * PMU_FOLDS + next_fold(profile), context);
    uint32_t at = pmu_set_intern(&profile->reducer_keys, &key);
    if (at == profile->reducers.count) {
        struct pmu_stack_reducer *reducer = PMU_NEW(struct pmu_stack_reducer);
        bool has_ranges = !pmu_filter_skips_branches(run->catalog.events.at[event].branch_filter);
        reducer->detail = has_ranges ? profile->detail : PMU_DETAIL_EDGES;
        reducer->sums_by_edge = profile->detail == PMU_DETAIL_EDGES && at < MOST_WITH_SUMS;
        pmu_vec_push(&profile->reducers, reducer);
    }
    return profile->reducers.at[at];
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
    profile->contexts.aggregate = &profile->aggregate;
    profile->contexts.run = run;
    pmu_vec_extend_to(&profile->context_of_row, batch->count);
    pmu_tuples_of_contexts(&profile->contexts, batch, profile->context_of_row.at);
    size_t *last = &profile->edges_with_source, edges = run->catalog.edges.count - 1;
    while (*last < edges && run->catalog.edges.at[*last + 1].from)
        ++*last;
    bool is_plain =
        pmu_steps_of_batch(batch, profile->detail, profile->drops_timing, &profile->steps) &&
        *last == edges;
    struct pmu_stack_reducer *reducer = NULL;
    const pmu_tuple *contexts = profile->context_of_row.at;
    for (size_t row = 0, first = 0; row < batch->count; first += batch->branch_count[row++]) {
        pmu_id event = batch->event[row];
        size_t depth = batch->branch_count[row];
        if (!depth && !pmu_event_has(&run->catalog, event, PMU_FIELD_BRANCH_COUNT)) {
            stackless++;
            reducer = NULL;
            continue;
        }
        if (!reducer || event != batch->event[row - 1] || contexts[row] != contexts[row - 1] ||
            profile->aggregate.branches.keeps_folds)
            reducer = reducer_of(profile, run, event, contexts[row]);
        if (pmu_filter_is_call_stack(run->catalog.events.at[event].branch_filter))
            reducer->counters[PMU_STACKS_OF_CALLS]++;
        else if (shares_stack_with_row_before(run, batch, row, first))
            reducer->counters[PMU_STACKS_SHARED]++;
        else if (!depth)
            reducer->counters[PMU_STACKS_EMPTY]++;
        else
            pmu_reduce_stack(
                reducer, run,
                (struct pmu_stack){batch->branch_edge + first, profile->steps.at + first, depth},
                is_plain);
    }
    return stackless;
}

struct pmu_error *pmu_branch_profile_end_run(struct pmu_branch_profile *profile,
                                             const struct pmu_run *run, pmu_tuple tags)
{
    struct pmu_aggregate *aggregate = &profile->aggregate;
    for (size_t i = 0; i < profile->reducers.count; i++) {
        uint64_t key = profile->reducer_keys.at[i];
        const struct pmu_event *event = &run->catalog.events.at[(key >> 32) / PMU_FOLDS];
        struct pmu_stack_source source = {event->branch_filter,
                                          pmu_tuples_join(&aggregate->tuples, tags, (pmu_tuple)key),
                                          .fold = (key >> 32) % PMU_FOLDS};
        struct pmu_event_total no_samples = {pmu_text(&run->catalog, event->name), "", SIZE_MAX};
        PMU_TRY(pmu_event_totals_add(&aggregate->events, no_samples, &source.event));
        pmu_aggregate_add_row(aggregate, source.row);
        struct pmu_tally_target target = {&aggregate->branches,
                                          pmu_open_source(&aggregate->branches, source), run};
        pmu_stack_reducer_finish(profile->reducers.at[i], target);
    }
    aggregate->branches.inputs++;
    forget_run(profile);
    pmu_merged_catalog_end_run(&profile->merged, run);
    return NULL;
}
