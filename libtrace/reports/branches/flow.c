#include "libtrace/reports/branches/flow.h"

#include "libtrace/base/search.h"
#include "libtrace/base/sort.h"
#include "libtrace/model/names.h"
#include "libtrace/reports/branches/validate.h"

enum {
    WORD_BITS = 64
};

struct builder {
    struct pmu_flow *flow;
    PMU_SET(uint64_t) range_keys;   // beside the flow's ranges
    uint32_t *last_range;           // by edge: the one that it last led into
    uint32_t slowest;               // of all timings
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

static struct pmu_flow_range *range_of(struct builder *builder, struct pmu_tally_key step)
{
    struct pmu_flow *flow = builder->flow;
    const struct pmu_edge *edges = flow->run->catalog.edges.at;
    pmu_id start = edges[step.other].to, end = edges[step.edge].from;
    uint64_t key = pmu_pair(start, end);
    uint32_t *id = &builder->last_range[step.other];
    if (!flow->ranges.count || builder->range_keys.at[*id] != key)
        *id = pmu_set_intern(&builder->range_keys, &key);
    if (*id == flow->ranges.count) {
        pmu_vec_push(&flow->ranges, (struct pmu_flow_range){start, end});
        pmu_validate_range(flow->code, &flow->ranges.at[*id]);
    }
    return &flow->ranges.at[*id];
}

static struct pmu_outcomes outcomes_of(uint32_t marks, uint64_t count)
{
    unsigned outcome = marks >> PMU_STEP_OUTCOME_SHIFT & PMU_STEP_OUTCOME_MASK;
    return (struct pmu_outcomes){count, outcome ? count : 0,
                                 outcome & PMU_BRANCH_MISPREDICTED ? count : 0};
}

static void count_range(struct builder *builder, struct pmu_flow_range *range,
                        struct pmu_tally_key step, uint64_t count)
{
    struct pmu_flow *flow = builder->flow;
    uint16_t cycles = step.value & PMU_STEP_CYCLES_MASK;
    pmu_outcomes_add(&range->taken, outcomes_of(step.value, count));
    const struct pmu_transfer *entry = &flow->transfers.at[step.other];
    if (entry->kind == PMU_KIND_RETURN ||
        flow->run->catalog.locations.at[entry->from].module != range->module)
        range->resumed += count;
    if (!cycles || range->has_syscall)
        return;
    if (cycles == PMU_BRANCH_CYCLES_SATURATED) {
        range->saturated += count;
        return;
    }
    range->timed += count;
    range->cycles += cycles * count;
    builder->slowest = PMU_MAX(builder->slowest, cycles);
    struct pmu_timing timing = {count & (PMU_BIT(48) - 1), cycles, step.other % (1U << 30),
                                step.value >> PMU_STEP_ENTRY_OUTCOME_SHIFT & PMU_STEP_OUTCOME_MASK,
                                range->first_timing};
    if (timing.entry_outcome == PMU_STEP_OUTCOME_MASK)
        timing.entry_outcome = PMU_BRANCH_MISPREDICTED;
    range->first_timing = (uint32_t)flow->timings.count;
    pmu_vec_push(&flow->timings, timing);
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
        struct pmu_flow_range *range = range_of(builder, step);
        if (is_doubled(range, step.value))
            drop = PMU_DROP_DOUBLED;
        enum pmu_drop range_drop = drop ? drop : range->drop;
        if (range_drop)
            flow->ranges_dropped[range_drop] += count;
        else if (flow->has_ranges)
            count_range(builder, range, step, count);
    }
    if (!drop && (!transfer->from || !transfer->to))
        drop = PMU_DROP_HIDDEN;
    if (drop)
        flow->entries_dropped[drop] += count;
    else
        count_entry(builder, step, count);
}

static int compare_locations(pmu_id module_a, uint64_t a, pmu_id module_b, uint64_t b)
{
    return module_a != module_b ? PMU_COMPARE(module_a, module_b) : PMU_COMPARE(a, b);
}

static void order_ranges(struct pmu_flow *flow)
{
    size_t kept = 0;
    pmu_each (range, &flow->ranges)
        if (range->taken.count)
            flow->ranges.at[kept++] = *range;
    flow->ranges.count = kept;
    pmu_vec_sort_by(&flow->ranges, end_offset);
    pmu_vec_sort_by(&flow->ranges, start_offset);
    pmu_vec_sort_by(&flow->ranges, module);

    // First the changes in coverage, and then their running sum.
    pmu_each (range, &flow->ranges) {
        uint64_t count = range->taken.count;
        pmu_vec_push(&flow->coverage,
                     (struct pmu_coverage){range->start_offset, count, range->module});
        pmu_vec_push(&flow->coverage,
                     (struct pmu_coverage){range->end_offset + 1, -count, range->module});
    }
    pmu_vec_sort_by(&flow->coverage, offset);
    pmu_vec_sort_by(&flow->coverage, module);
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
    pmu_vec_reserve(&builder->flow->timings, builder->flow->has_ranges ? steps->keys.count : 0);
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
    PMU_AUTO_FREE uint32_t *last_range = pmu_alloc(flow->transfers.count, sizeof(*last_range));
    struct builder builder = {flow, .last_range = last_range};
    pmu_vec_extend_to(&flow->timings, 1);
    pmu_each (source, &flow->sources) {
        uint32_t event = (*source)->source.event;
        flow->is_by_execution &=
            pmu_event_samples_executions(profile->aggregate.events.at[event].name);
        if (detail == PMU_DETAIL_OUTCOMES && has_branches_not_taken(*source))
            pmu_map_slot(&builder.events_with_all, event);
    }
    pmu_each (source, &flow->sources)
        count_source(&builder, *source);
    pmu_vec_extend_to(&flow->bins, (size_t)builder.slowest + 1);
    pmu_vec_extend_to(&flow->used_bins, (size_t)builder.slowest / WORD_BITS + 1);
    order_ranges(flow);
    pmu_set_deinit(&builder.range_keys);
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
    pmu_vec_deinit(&flow->timings);
    pmu_vec_deinit(&flow->bins);
    pmu_vec_deinit(&flow->used_bins);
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

void pmu_range_histograms(const struct pmu_flow *flow, const struct pmu_flow_range *range,
                          struct pmu_histogram histograms[PMU_OUTCOMES])
{
    size_t last_word = 0;
    for (uint32_t at = range->first_timing; at; at = flow->timings.at[at].next) {
        struct pmu_timing timing = flow->timings.at[at];
        size_t cycles = timing.cycles;
        flow->bins.at[cycles].of[timing.entry_outcome] += timing.count;
        flow->used_bins.at[cycles / WORD_BITS] |= PMU_BIT(cycles % WORD_BITS);
        last_word = PMU_MAX(last_word, cycles / WORD_BITS);
    }
    for (size_t outcome = 0; outcome < PMU_OUTCOMES; outcome++)
        pmu_histogram_clear(&histograms[outcome]);
    for (size_t word = 0; word <= last_word; word++) {
        for (uint64_t *bits = &flow->used_bins.at[word]; *bits; *bits &= *bits - 1) {
            size_t cycles = word * WORD_BITS + (size_t)__builtin_ctzll(*bits);
            uint64_t *counts = flow->bins.at[cycles].of;
            counts[0] += counts[PMU_BRANCH_MISPREDICTED] + counts[PMU_BRANCH_PREDICTED];
            for (size_t outcome = 0; outcome < PMU_OUTCOMES; counts[outcome++] = 0)
                if (counts[outcome])
                    pmu_histogram_add(&histograms[outcome], cycles, counts[outcome]);
        }
    }
}

uint64_t pmu_range_quantile(const struct pmu_flow *flow, const struct pmu_flow_range *range,
                            unsigned percent)
{
    struct pmu_histogram histograms[PMU_OUTCOMES] = {0};
    pmu_range_histograms(flow, range, histograms);
    uint64_t cycles = pmu_histogram_quantile(histograms, percent);
    for (size_t outcome = 0; outcome < PMU_OUTCOMES; outcome++)
        pmu_vec_deinit(&histograms[outcome]);
    return cycles;
}
