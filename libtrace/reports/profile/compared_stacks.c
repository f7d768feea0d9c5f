// The cost per run of each call path, compared between variants as pmu-ratio compares an event.
#include <inttypes.h>

#include "libtrace/aggregate/compare.h"
#include "libtrace/reports/profile/call_stacks.h"
#include "libtrace/reports/profile/focus.h"

// What the runs of a variant have at a node and below it.
struct sums {
    double period, squares, samples; // the squares are of each run's period
};

// One variant's part of one event.
struct side {
    uint64_t runs;
    struct pmu_cost all;
    struct pmu_costs ends; // by node of the merged tree
    struct sums *sums;     // likewise; the root's are of all frames
};

// Each run has a tree of its own below its contexts. These are merged into one.
struct merger {
    struct pmu_aggregate *aggregate;
    struct pmu_comparison comparison;
    struct pmu_focused_tree source;
    struct pmu_costs inclusive; // by node of the source
    struct pmu_call_tree tree;
    pmu_u32_vec merged, run;    // by node of the source
    pmu_u32_vec variant_of_run; // PMU_NOT_FOUND for a run that is left out
};

static void merger_deinit(struct merger *merger)
{
    pmu_comparison_deinit(&merger->comparison);
    pmu_focused_tree_deinit(&merger->source);
    pmu_costs_deinit(&merger->inclusive);
    pmu_call_tree_deinit(&merger->tree);
    pmu_vec_deinit(&merger->merged);
    pmu_vec_deinit(&merger->run);
    pmu_vec_deinit(&merger->variant_of_run);
}

static void side_deinit(struct side *side)
{
    pmu_costs_deinit(&side->ends);
    free(side->sums);
}

static struct pmu_error *check_keys(const struct pmu_comparison *comparison)
{
    const struct pmu_tuples *tuples = &comparison->aggregate->tuples;
    for (size_t i = 0; i < tuples->keys.count; i++) {
        bool is_tag = tuples->keys.at[i].dimension == PMU_DIMENSION_TAG;
        if (i == comparison->by && !is_tag)
            return pmu_misuse("--by takes a tag of runs, and '%s' is none",
                              tuples->keys.at[i].name);
        if (i != comparison->by && i != comparison->run_set && is_tag)
            return pmu_misuse("with --by, -s takes no tag; pick a value of '%s' with --where",
                              tuples->keys.at[i].name);
    }
    return NULL;
}

static void find_variants(struct merger *merger)
{
    struct pmu_aggregate *aggregate = merger->aggregate;
    uint64_t left_out = 0;
    pmu_each (group, &aggregate->runs.groups) {
        bool is_used = !pmu_run_group_has_failed(group) &&
                       pmu_tuple_values(&aggregate->tuples, group->tuple)[merger->comparison.by];
        left_out += is_used ? 0 : group->runs;
        pmu_vec_push(&merger->variant_of_run,
                     is_used ? pmu_comparison_variant(&merger->comparison, group->tuple)
                             : PMU_NOT_FOUND);
    }
    if (left_out)
        pmu_notes_warn(&aggregate->notes,
                       "%" PRIu64 " of the runs failed or lack the tag '%s', and are left out",
                       left_out, aggregate->tuples.keys.at[merger->comparison.by].name);
}

static struct pmu_error *merge_runs(struct merger *merger)
{
    const struct pmu_run_table *runs = &merger->aggregate->runs;
    const struct pmu_call_tree *source = merger->source.tree;
    pmu_vec_extend_to(&merger->merged, source->nodes.count);
    pmu_vec_extend_to(&merger->run, source->nodes.count);
    for (pmu_node id = 1; id < source->nodes.count; id++) {
        struct pmu_tree_node node = source->nodes.at[id];
        uint32_t run = merger->run.at[node.parent];
        if (!node.parent) {
            pmu_tuple tags = pmu_run_set_of_row(merger->aggregate, node.tuple);
            while (run < runs->groups.count && runs->groups.at[run].tuple != tags)
                run++;
            if (run == runs->groups.count)
                return pmu_fail("several slices of one run cannot be compared; give it whole");
            uint32_t row = pmu_comparison_row(&merger->comparison, node.tuple);
            node.tuple = merger->comparison.rows.at[row];
        }
        merger->run.at[id] = run;
        merger->merged.at[id] =
            pmu_call_tree_child(&merger->tree, merger->merged.at[node.parent], node.tuple);
    }
    pmu_sum_subtrees(source, merger->source.ends, &merger->inclusive);
    return NULL;
}

static void add_run(struct sums *sums, struct pmu_cost cost)
{
    sums->period += (double)cost.period;
    sums->squares += (double)cost.period * (double)cost.period;
    sums->samples += (double)cost.samples;
}

static bool has_sampled(const struct pmu_run_table *runs, size_t run, const char *event)
{
    pmu_each (id, &runs->groups.at[run].events)
        if (pmu_span_is(pmu_strings_get(&runs->texts, *id), event))
            return true;
    return false;
}

static struct side side_of(const struct merger *merger, uint32_t variant, uint32_t event)
{
    const struct pmu_aggregate *aggregate = merger->aggregate;
    struct side side = {.sums = pmu_alloc(merger->tree.nodes.count + 1, sizeof(struct sums))};
    PMU_AUTO_FREE struct pmu_cost *of_run =
        pmu_alloc(aggregate->runs.groups.count, sizeof(*of_run));
    for (pmu_node id = 1; id < merger->merged.count; id++) {
        if (merger->variant_of_run.at[merger->run.at[id]] != variant)
            continue;
        struct pmu_cost end = pmu_cost_of(merger->source.ends, event, id);
        pmu_cost_add(pmu_cost_at(&side.ends, event, merger->merged.at[id]), end);
        pmu_cost_add(&of_run[merger->run.at[id]], end);
        pmu_cost_add(&side.all, end);
        add_run(&side.sums[merger->merged.at[id]], pmu_cost_of(&merger->inclusive, event, id));
    }
    for (size_t run = 0; run < aggregate->runs.groups.count; run++) {
        add_run(&side.sums[0], of_run[run]);
        side.runs += merger->variant_of_run.at[run] == variant &&
                     has_sampled(&aggregate->runs, run, aggregate->events.at[event].name);
    }
    return side;
}

// The noise is that between runs. One run, or runs that do not differ, leave that of a Poisson
// count of samples, where even none allows for a few of `usual_period`.
static struct pmu_estimate estimate_of(const struct side *side, pmu_node node, double usual_period)
{
    struct sums sums = side->sums[node];
    double runs = (double)side->runs, mean = sums.period / runs;
    if (sums.period == 0) {
        double unseen = -log((1 - PMU_STACKS_CONFIDENCE) / 2);
        return (struct pmu_estimate){0, NAN, INFINITY, {0, unseen * usual_period / runs}};
    }
    double deviations = sums.squares - sums.period * mean;
    struct pmu_estimate estimate = {mean, mean * mean / sums.samples, INFINITY,
                                    .is_positive = true};
    if (runs > 1 && deviations > 1e-12 * sums.squares) {
        estimate.variance = deviations / (runs - 1) / runs;
        estimate.freedom = runs - 1;
    }
    estimate.interval = pmu_interval_of(estimate, PMU_STACKS_CONFIDENCE);
    return estimate;
}

static void set_change(struct pmu_stack_frame *frame, const struct side pair[2],
                       struct pmu_cost all)
{
    double usual_period = (double)all.period / (double)all.samples;
    struct pmu_estimate before = estimate_of(&pair[0], frame->node, usual_period);
    struct pmu_estimate after = estimate_of(&pair[1], frame->node, usual_period);
    frame->change = after.value / before.value;
    frame->change_interval = pmu_bounds_of_ratio(after, before, PMU_STACKS_CONFIDENCE);
}

static void add_pair(const struct merger *merger, const struct pmu_named_tree *named,
                     uint32_t event, const uint32_t variants[2], struct pmu_stack_sets *sets)
{
    const struct pmu_event_total *total = &merger->aggregate->events.at[event];
    const char *by = named->tuples->keys.at[merger->comparison.by].name;
    struct side pair[] = {side_of(merger, variants[0], event), side_of(merger, variants[1], event)};
    for (size_t i = 0; i < 2; i++) {
        pmu_value_id value = merger->comparison.variants.at[variants[i]];
        PMU_AUTO_FREE char *name =
            pmu_format("%s=%s", by, pmu_value_parts(named->tuples, value).name);
        if (!pair[i].runs)
            pmu_notes_warn(&merger->aggregate->notes, "%s has no run that sampled %s", name,
                           total->name);
        if (!pair[0].runs || !pair[1].runs || (!pair[0].all.period && !pair[1].all.period))
            continue;
        struct pmu_stacks stacks = {total->name, total->unit, pair[i].all, .runs = pair[i].runs,
                                    .variant = pmu_strings_keep(&sets->names, pmu_span_of(name))};
        pmu_fill_stacks(&stacks, named, &pair[i].ends, event);
        set_change(&stacks.root, pair, total->cost);
        pmu_each (frame, &stacks.frames)
            set_change(frame, pair, total->cost);
        pmu_vec_push(sets, stacks);
    }
    side_deinit(&pair[0]);
    side_deinit(&pair[1]);
}

struct pmu_error *pmu_compare_stacks(struct pmu_aggregate *aggregate,
                                     const struct pmu_graph_query *query, const char *by,
                                     const char *baseline, struct pmu_stack_sets *sets)
{
    PMU_TRY(pmu_check_graph(aggregate));
    PMU_AUTO(merger_deinit) struct merger merger = {aggregate, pmu_comparison_of(aggregate, by)};
    PMU_TRY(check_keys(&merger.comparison));
    find_variants(&merger);
    PMU_AUTO_TABLE rows = {0};
    PMU_AUTO_TABLE variants = {0};
    size_t base = 0;
    pmu_comparison_tables(&merger.comparison, &rows, &variants);
    PMU_TRY(pmu_find_baseline(&variants, baseline, &base));
    if (variants.row_count < 2)
        return pmu_fail("every run that can be used has %s=%s, so there is nothing to compare", by,
                        baseline);
    PMU_TRY(pmu_focus_tree(aggregate, query, &merger.source));
    PMU_TRY(merge_runs(&merger));

    PMU_AUTO(pmu_named_tree_deinit)
    struct pmu_named_tree named = pmu_name_tree(&aggregate->tuples, &merger.tree, &sets->names);
    pmu_each (event, &aggregate->events.order)
        for (uint32_t variant = 0; variant < variants.row_count; variant++)
            if (variant != base)
                add_pair(&merger, &named, *event, (uint32_t[]){(uint32_t)base, variant}, sets);
    return NULL;
}
