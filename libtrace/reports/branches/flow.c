#include "libtrace/reports/branches/flow.h"

#include "libtrace/base/search.h"
#include "libtrace/model/names.h"
#include "libtrace/reports/branches/validate.h"

// Until all are known, and can be laid out range by range.
struct unsorted {
    struct pmu_timing timing;
    uint32_t range;
};

struct builder {
    struct pmu_flow *flow;
    PMU_SET(uint64_t) range_keys; // beside the flow's ranges
    PMU_VEC(struct unsorted) unsorted;
    struct pmu_map events_with_all; // those whose stacks also hold the branches not taken
    // Of the source at hand.
    bool has_all_branches, bounds_ranges;
};

// Marks the edges of a source's steps, and takes the types of branch that were recorded.
static void note_edges(struct pmu_flow *flow, const struct pmu_source_tallies *source,
                       bool *is_seen)
{
    bool has_types = pmu_filter_saves_types(source->source.filter);
    pmu_each (step, &source->of_kind[PMU_TALLY_STEP].keys) {
        is_seen[step->edge] = is_seen[step->other] = true;
        unsigned type = step->value >> PMU_STEP_TYPE_SHIFT & PMU_STEP_TYPE_MASK;
        struct pmu_transfer *transfer = &flow->transfers.at[step->edge];
        if (type && has_types)
            transfer->kind = PMU_MAX(transfer->kind, pmu_kind_of_type(type));
    }
}

// Moves an edge's source forward to its branch, and returns the edge that starts there.
static pmu_id move_source(struct pmu_flow *flow, struct pmu_run *run, pmu_id edge, uint32_t shift)
{
    struct pmu_transfer moved = flow->transfers.at[edge];
    struct pmu_location source = run->catalog.locations.at[moved.from];
    struct pmu_naming naming = pmu_naming_of(run, moved.from);
    naming.location = moved.from = pmu_intern_location(&run->catalog, source.module,
                                                       source.offset + shift, PMU_AT_INSTRUCTION);
    if (!pmu_naming_of(run, moved.from).location)
        pmu_vec_push(&run->catalog.namings, naming);
    pmu_id id = pmu_intern_edge(&run->catalog, moved.from, moved.to);
    pmu_vec_extend_to(&flow->transfers, (size_t)id + 1);
    flow->transfers.at[id] = moved;
    return id;
}

static void validate_transfers(struct pmu_flow *flow, struct pmu_run *run)
{
    size_t edge_count = run->catalog.edges.count;
    pmu_vec_extend_to(&flow->transfers, edge_count);
    pmu_vec_extend_to(&flow->true_edge, edge_count);
    // Validating reads code, so it is spared for the edges that only other variants have.
    PMU_AUTO_FREE bool *is_seen = pmu_alloc(edge_count, sizeof(*is_seen));
    pmu_each (source, &flow->sources)
        note_edges(flow, *source, is_seen);
    for (pmu_id edge = 1; edge < edge_count; edge++) {
        struct pmu_transfer *transfer = &flow->transfers.at[edge];
        transfer->from = run->catalog.edges.at[edge].from;
        transfer->to = run->catalog.edges.at[edge].to;
        uint32_t shift = is_seen[edge] ? pmu_validate_transfer(flow->code, transfer) : 0;
        flow->true_edge.at[edge] = shift ? move_source(flow, run, edge, shift) : edge;
    }
}

static uint32_t range_between(struct builder *builder, pmu_id start, pmu_id end)
{
    struct pmu_flow *flow = builder->flow;
    uint32_t id = pmu_set_intern(&builder->range_keys, &(uint64_t){pmu_pair(start, end)});
    if (id == flow->ranges.count) {
        pmu_vec_push(&flow->ranges, (struct pmu_flow_range){start, end});
        pmu_validate_range(flow->code, &flow->ranges.at[id]);
    }
    return id;
}

static struct pmu_outcomes outcomes_of(uint32_t marks, uint64_t count)
{
    unsigned outcome = marks >> PMU_STEP_OUTCOME_SHIFT & PMU_STEP_OUTCOME_MASK;
    return (struct pmu_outcomes){count, outcome ? count : 0,
                                 outcome & PMU_BRANCH_MISPREDICTED ? count : 0};
}

static void count_range(struct builder *builder, uint32_t id, struct pmu_tally_key step,
                        uint64_t count)
{
    struct pmu_flow_range *range = &builder->flow->ranges.at[id];
    uint16_t cycles = step.value & PMU_STEP_CYCLES_MASK;
    pmu_outcomes_add(&range->taken, outcomes_of(step.value, count));
    const struct pmu_transfer *entry = &builder->flow->transfers.at[step.other];
    if (entry->kind == PMU_KIND_RETURN ||
        builder->flow->run->catalog.locations.at[entry->from].module != range->module)
        range->resumed += count;
    if (!cycles || range->has_syscall)
        return;
    if (cycles == PMU_BRANCH_CYCLES_SATURATED) {
        range->saturated += count;
        return;
    }
    range->timed += count;
    range->cycles += cycles * count;
    range->timing_count++;
    uint8_t outcome = step.value >> PMU_STEP_ENTRY_OUTCOME_SHIFT & PMU_STEP_OUTCOME_MASK;
    if (outcome & PMU_BRANCH_MISPREDICTED)
        outcome = PMU_BRANCH_MISPREDICTED;
    pmu_vec_push(&builder->unsorted, (struct unsorted){{count, step.other, cycles, outcome}, id});
}

static bool is_doubled(const struct pmu_flow_range *range, uint32_t marks)
{
    return marks & PMU_STEP_REPEATS_NEWEST &&
           (range->drop ||
            (!range->insns && range->end_offset - range->start_offset > PMU_LONGEST_REPEAT));
}

static void count_entry(struct builder *builder, struct pmu_tally_key step, uint64_t count)
{
    struct pmu_flow *flow = builder->flow;
    struct pmu_transfer *transfer = &flow->transfers.at[step.edge];
    struct pmu_outcomes outcomes = outcomes_of(step.value, count);
    uint16_t cycles = step.value & PMU_STEP_CYCLES_MASK;
    cycles = cycles == PMU_BRANCH_CYCLES_SATURATED ? 0 : cycles;
    pmu_outcomes_add(&transfer->taken, outcomes);
    transfer->timed += cycles ? count : 0;
    transfer->cycles += cycles * count;
    if (builder->has_all_branches)
        pmu_outcomes_add(&transfer->taken_of_all, outcomes);
    if (flow->detail == PMU_DETAIL_EDGE_CYCLES)
        pmu_vec_push(&flow->timed_entries, (struct pmu_timed_entries){step.edge, cycles, outcomes});
}

static void count_step(struct builder *builder, struct pmu_tally_key step, uint64_t count)
{
    struct pmu_flow *flow = builder->flow;
    step.edge = flow->true_edge.at[step.edge];
    step.other = flow->true_edge.at[step.other];
    struct pmu_transfer *transfer = &flow->transfers.at[step.edge];
    if (step.value & PMU_STEP_NOT_TAKEN) {
        if (transfer->from)
            pmu_outcomes_add(&transfer->not_taken, outcomes_of(step.value, count));
        else
            flow->entries_dropped[PMU_DROP_HIDDEN] += count;
        return;
    }
    enum pmu_drop drop = step.value & PMU_STEP_ABORT            ? PMU_DROP_ABORTED
                         : transfer->kind == PMU_KIND_INTERRUPT ? PMU_DROP_INTERRUPTED
                                                                : PMU_KEPT;
    if (step.other && (flow->has_ranges || step.value & PMU_STEP_REPEATS_NEWEST) &&
        builder->bounds_ranges) {
        uint32_t id = range_between(builder, flow->transfers.at[step.other].to, transfer->from);
        if (is_doubled(&flow->ranges.at[id], step.value))
            drop = PMU_DROP_DOUBLED;
        enum pmu_drop range_drop = drop ? drop : flow->ranges.at[id].drop;
        if (range_drop)
            flow->ranges_dropped[range_drop] += count;
        else if (flow->has_ranges)
            count_range(builder, id, step, count);
    }
    if (!drop && (!transfer->from || !transfer->to))
        drop = PMU_DROP_HIDDEN;
    if (drop)
        flow->entries_dropped[drop] += count;
    else
        count_entry(builder, step, count);
}

// Gives each range its timings in order: a counting sort by cycles, and then one by range.
static void sort_timings(struct builder *builder)
{
    struct pmu_flow *flow = builder->flow;
    size_t count = builder->unsorted.count;
    uint32_t slowest = 0;
    pmu_each (item, &builder->unsorted)
        slowest = PMU_MAX(slowest, item->timing.cycles);
    PMU_AUTO_FREE uint32_t *next = pmu_alloc((size_t)slowest + 2, sizeof(*next));
    PMU_AUTO_FREE uint32_t *order = pmu_alloc(count, sizeof(*order));
    pmu_each (item, &builder->unsorted)
        next[item->timing.cycles + 1]++;
    for (uint32_t cycles = 0; cycles < slowest; cycles++)
        next[cycles + 1] += next[cycles];
    for (uint32_t i = 0; i < count; i++)
        order[next[builder->unsorted.at[i].timing.cycles]++] = i;

    struct pmu_timing *free_at = flow->timings = pmu_alloc(count, sizeof(*free_at));
    pmu_each (range, &flow->ranges) {
        range->timings = free_at;
        free_at += range->timing_count;
        range->timing_count = 0;
    }
    for (size_t i = 0; i < count; i++) {
        const struct unsorted *item = &builder->unsorted.at[order[i]];
        struct pmu_flow_range *range = &flow->ranges.at[item->range];
        range->timings[range->timing_count++] = item->timing;
    }
}

static int compare_locations(pmu_id module_a, uint64_t a, pmu_id module_b, uint64_t b)
{
    return module_a != module_b ? PMU_COMPARE(module_a, module_b) : PMU_COMPARE(a, b);
}

static int compare_ranges(const void *left, const void *right)
{
    const struct pmu_flow_range *a = left, *b = right;
    int order = compare_locations(a->module, a->start_offset, b->module, b->start_offset);
    return order ? order : PMU_COMPARE(a->end_offset, b->end_offset);
}

static int compare_coverage(const void *left, const void *right)
{
    const struct pmu_coverage *a = left, *b = right;
    return compare_locations(a->module, a->offset, b->module, b->offset);
}

static void order_ranges(struct pmu_flow *flow)
{
    size_t kept = 0;
    pmu_each (range, &flow->ranges)
        if (range->taken.count)
            flow->ranges.at[kept++] = *range;
    flow->ranges.count = kept;
    pmu_vec_sort(&flow->ranges, compare_ranges);

    // First the changes in coverage, and then their running sum.
    pmu_each (range, &flow->ranges) {
        uint64_t count = range->taken.count;
        pmu_vec_push(&flow->coverage,
                     (struct pmu_coverage){range->start_offset, count, range->module});
        pmu_vec_push(&flow->coverage,
                     (struct pmu_coverage){range->end_offset + 1, -count, range->module});
    }
    pmu_vec_sort(&flow->coverage, compare_coverage);
    for (size_t i = 1; i < flow->coverage.count; i++)
        flow->coverage.at[i].count += flow->coverage.at[i - 1].count;
}

static bool has_branches_not_taken(const struct pmu_source_tallies *source)
{
    pmu_each (step, &source->of_kind[PMU_TALLY_STEP].keys)
        if (step->value & PMU_STEP_NOT_TAKEN)
            return true;
    return false;
}

static void count_source(struct builder *builder, const struct pmu_source_tallies *source)
{
    bool is_filtered = pmu_filter_skips_branches(source->source.filter);
    builder->has_all_branches = pmu_map_find(&builder->events_with_all, source->source.event);
    builder->bounds_ranges = !is_filtered && !builder->has_all_branches;
    const struct pmu_tallies *steps = &source->of_kind[PMU_TALLY_STEP];
    pmu_vec_reserve(&builder->unsorted, builder->flow->has_ranges ? steps->keys.count : 0);
    // Branches without their ranges would be out of proportion to those of the other sources.
    if (!is_filtered || builder->flow->detail < PMU_DETAIL_RANGES)
        for (size_t i = 0; i < steps->keys.count; i++)
            count_step(builder, steps->keys.at[i], steps->counts.at[i]);
    for (enum pmu_stack_counter counter = 0; counter < PMU_STACK_COUNTERS; counter++)
        builder->flow->counters[counter] += pmu_stack_counter_of(source, counter);
    if (is_filtered)
        builder->flow->filtered_stacks += pmu_stack_counter_of(source, PMU_STACKS);
}

void pmu_flow_init(struct pmu_flow *flow, struct pmu_branch_profile *profile,
                   struct pmu_code_reader *code, const pmu_source_list *sources,
                   enum pmu_branch_detail detail)
{
    const struct pmu_branch_tallies *branches = &profile->aggregate.branches;
    *flow = (struct pmu_flow){.merged = &profile->merged,
                              .run = profile->merged.run,
                              .code = code,
                              .detail = detail,
                              .has_ranges = detail > PMU_DETAIL_EDGE_CYCLES,
                              .is_by_execution = true};
    for (size_t i = 0; i < (sources ? sources->count : branches->of_source.count); i++)
        pmu_vec_push(&flow->sources, sources ? sources->at[i] : &branches->of_source.at[i]);
    validate_transfers(flow, profile->merged.run);
    struct builder builder = {flow};
    pmu_each (source, &flow->sources) {
        uint32_t event = (*source)->source.event;
        flow->is_by_execution &=
            pmu_event_samples_executions(profile->aggregate.events.at[event].name);
        if (detail == PMU_DETAIL_OUTCOMES && has_branches_not_taken(*source))
            pmu_map_slot(&builder.events_with_all, event);
    }
    pmu_each (source, &flow->sources)
        count_source(&builder, *source);
    sort_timings(&builder);
    order_ranges(flow);
    pmu_set_deinit(&builder.range_keys);
    pmu_vec_deinit(&builder.unsorted);
    pmu_map_deinit(&builder.events_with_all);
}

void pmu_flow_deinit(struct pmu_flow *flow)
{
    pmu_vec_deinit(&flow->sources);
    pmu_vec_deinit(&flow->transfers);
    pmu_vec_deinit(&flow->true_edge);
    pmu_vec_deinit(&flow->ranges);
    pmu_vec_deinit(&flow->coverage);
    pmu_vec_deinit(&flow->timed_entries);
    free(flow->timings);
}

uint64_t pmu_flow_executed(const struct pmu_flow *flow, pmu_id module, uint64_t offset)
{
    const struct pmu_coverage *at = flow->coverage.at;
    size_t next = PMU_FIRST_WHERE(
        i, flow->coverage.count, compare_locations(at[i].module, at[i].offset, module, offset) > 0);
    return next ? at[next - 1].count : 0;
}

size_t pmu_flow_first_range(const struct pmu_flow *flow, pmu_id module, uint64_t offset)
{
    const struct pmu_flow_range *at = flow->ranges.at;
    return PMU_FIRST_WHERE(i, flow->ranges.count,
                           compare_locations(at[i].module, at[i].start_offset, module, offset) >=
                               0);
}

void pmu_range_histogram(const struct pmu_flow_range *range, unsigned entry_outcome,
                         struct pmu_histogram *histogram)
{
    pmu_histogram_clear(histogram);
    for (size_t i = 0; i < range->timing_count; i++) {
        const struct pmu_timing *timing = &range->timings[i];
        if (!entry_outcome || timing->entry_outcome == entry_outcome)
            pmu_histogram_add(histogram, timing->cycles, timing->count);
    }
}
