#include "libtrace/reports/branches/stacks.h"

#include <linux/perf_event.h>

#include "libtrace/reports/branches/loop_tracker.h"

enum {
    ENTRY_OUTCOME = PMU_STEP_OUTCOME_MASK << PMU_STEP_ENTRY_OUTCOME_SHIFT,
    // Two more flags of a step, which no tally has. The second is only for PMU_DETAIL_EDGES.
    WRONG_PATH = 1 << 28,
    IS_TIMED = 1 << 18,
    BLOCK = 64, // of entries: compilers vectorize a loop of a fixed length
};

// A sum is one word, so that an entry costs one comparison and one addition. From the lowest bit
// up, it has the flags of its entries, their cycles and their count.
enum {
    SUM_FLAGS = 0xff,
    SUM_CYCLES_SHIFT = 8,
    SUM_COUNT_SHIFT = 44,
};

#define SUM_IS_FULL PMU_BIT(63)

void pmu_stack_reducer_deinit(struct pmu_stack_reducer *reducer)
{
    for (size_t kind = 0; kind < PMU_COUNT_OF(reducer->tallies); kind++)
        pmu_tally_counter_deinit(&reducer->tallies[kind]);
    pmu_vec_deinit(&reducer->sums);
    pmu_vec_deinit(&reducer->full_sums);
    pmu_loop_tracker_destroy(reducer->loops);
    pmu_vec_deinit(&reducer->edges);
    pmu_vec_deinit(&reducer->steps);
}

// ---- Entries into steps ----

// Returns whether any entry may need mark_odd_steps().
static inline bool fill_steps(uint32_t *restrict steps, const struct pmu_batch *batch, size_t at,
                              size_t count)
{
    _Static_assert((int)PMU_STEP_TYPE_SHIFT == (int)PMU_BRANCH_TYPE_SHIFT, "the type stays put");
    const pmu_id *edges = batch->branch_edge + at;
    const uint32_t *cycles = batch->branch_cycles + at;
    const uint64_t *flags = batch->branch_flags + at;
    uint64_t all_flags = 0;
    uint32_t all_cycles = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t low = (uint32_t)flags[i];
        steps[i] = (cycles[i] & PMU_STEP_CYCLES_MASK) |
                   (low & (PMU_STEP_OUTCOME_MASK | PMU_BRANCH_ABORT)) << PMU_STEP_OUTCOME_SHIFT |
                   (low & PMU_STEP_TYPE_MASK << PMU_STEP_TYPE_SHIFT);
        all_flags |= flags[i];
        all_cycles |= cycles[i] | (edges[i] ? 0 : UINT32_MAX);
    }
    return all_cycles > PMU_BRANCH_CYCLES_SATURATED ||
           all_flags & (PMU_BIT(PMU_BRANCH_SPECULATION_SHIFT) | PMU_BRANCH_NOT_TAKEN);
}

// Returns whether any entry is no taken branch.
static bool mark_odd_steps(uint32_t *steps, const struct pmu_batch *batch, size_t at, size_t end)
{
    bool has_any = false;
    for (; at < end; at++) {
        uint64_t flags = batch->branch_flags[at];
        uint32_t odd = ((flags >> PMU_BRANCH_SPECULATION_SHIFT & 3) == 1 ? WRONG_PATH : 0) |
                       (flags & PMU_BRANCH_NOT_TAKEN ? PMU_STEP_NOT_TAKEN : 0);
        bool is_saturated = batch->branch_cycles[at] > PMU_BRANCH_CYCLES_SATURATED;
        steps[at] |= odd | (is_saturated ? PMU_BRANCH_CYCLES_SATURATED : 0);
        has_any |= odd || !batch->branch_edge[at];
    }
    return has_any;
}

static inline uint32_t as_entry_outcome(uint32_t step)
{
    return step << (PMU_STEP_ENTRY_OUTCOME_SHIFT - PMU_STEP_OUTCOME_SHIFT) & ENTRY_OUTCOME;
}

// None for cycles that are 0 or saturated.
static inline uint32_t timed_flag(uint32_t step)
{
    return (step + 1) & (PMU_STEP_CYCLES_MASK - 1) ? IS_TIMED : 0;
}

bool pmu_steps_of_batch(const struct pmu_batch *batch, enum pmu_branch_detail detail,
                        bool drops_timing, pmu_u32_vec *steps)
{
    size_t total = batch->branch_total;
    pmu_vec_extend_to(steps, total + BLOCK);
    bool is_odd = false;
    for (size_t at = 0; at < total; at += BLOCK) {
        if (at + BLOCK <= total ? fill_steps(steps->at + at, batch, at, BLOCK)
                                : fill_steps(steps->at + at, batch, at, total - at))
            is_odd |= mark_odd_steps(steps->at, batch, at, PMU_MIN(at + BLOCK, total));
    }
    for (uint32_t *at = steps->at, *end = at + total; at < end; at += BLOCK) {
        if (drops_timing)
            for (size_t i = 0; i < BLOCK; i++)
                at[i] &= ~(uint32_t)PMU_STEP_CYCLES_MASK;
        else if (detail == PMU_DETAIL_EDGES)
            for (size_t i = 0; i < BLOCK; i++)
                at[i] |= timed_flag(at[i]);
        else
            for (size_t i = 0; i < BLOCK; i++)
                at[i] |= as_entry_outcome(at[i + 1]);
    }
    return !is_odd;
}

// ---- Steps into tallies ----

static void add_lone_step(struct pmu_stack_reducer *reducer, pmu_id edge, uint32_t step)
{
    pmu_tally_add(&reducer->tallies[PMU_TALLY_STEP],
                  (struct pmu_tally_key){edge, 0, step & ~(uint32_t)(ENTRY_OUTCOME | IS_TIMED)});
}

static inline uint64_t *sum_of(uint64_t *sums, pmu_id edge, uint32_t step)
{
    return &sums[2 * (size_t)edge + (step >> PMU_STEP_OUTCOME_SHIFT & PMU_BRANCH_MISPREDICTED)];
}

static inline uint64_t sum_flags(uint32_t step)
{
    return step >> PMU_STEP_OUTCOME_SHIFT & SUM_FLAGS;
}

// Stops at the first entry whose sum is full, or has other flags. It calls nothing, and so keeps
// all in registers.
__attribute__((noinline)) static size_t
add_while_alike(uint64_t *sums, const pmu_id *edges, const uint32_t *steps, size_t at, size_t end)
{
    for (; at < end; at++) {
        uint64_t *sum = sum_of(sums, edges[at], steps[at]);
        if ((*sum & (SUM_IS_FULL | SUM_FLAGS)) != sum_flags(steps[at]))
            break;
        *sum += ((uint64_t)(uint16_t)steps[at] << SUM_CYCLES_SHIFT) + PMU_BIT(SUM_COUNT_SHIFT);
    }
    return at;
}

// An entry whose sum has other flags becomes a tally of its own.
static void add_to_sums(struct pmu_stack_reducer *reducer, struct pmu_stack chain)
{
    uint64_t *sums = reducer->sums.at;
    size_t at = 0;
    while ((at = add_while_alike(sums, chain.edges, chain.steps, at, chain.depth)) < chain.depth) {
        uint64_t *sum = sum_of(sums, chain.edges[at], chain.steps[at]);
        if (*sum & SUM_IS_FULL)
            pmu_vec_push(&reducer->full_sums, (struct pmu_edge_sum){*sum, chain.edges[at]});
        if (!*sum || *sum & SUM_IS_FULL) {
            *sum = sum_flags(chain.steps[at]);
        } else {
            add_lone_step(reducer, chain.edges[at], chain.steps[at]);
            at++;
        }
    }
}

// A chain is a stretch of a stack that holds only taken branches, with none known to be missing.
static void reduce_chain(struct pmu_stack_reducer *reducer, const struct pmu_run *run,
                         struct pmu_stack chain, bool has_newest, bool is_plain)
{
    struct pmu_tally_counter *steps = &reducer->tallies[PMU_TALLY_STEP];
    size_t oldest = chain.depth - 1;
    bool is_start = !is_plain && !run->catalog.edges.at[chain.edges[oldest]].from;
    reducer->counters[PMU_ENTRIES_OF_STARTS] += is_start;
    // Even edge counts need this one range, which tells whether the newest entry was doubled.
    bool repeats = has_newest && oldest && chain.edges[0] == chain.edges[1];
    if (repeats) {
        uint32_t step = (chain.steps[0] & ~(uint32_t)IS_TIMED) | PMU_STEP_REPEATS_NEWEST;
        pmu_tally_add(steps, (struct pmu_tally_key){chain.edges[0], chain.edges[1], step});
    }
    // A doubled back edge looks like one more iteration, so loops never believe a repeat.
    struct pmu_stack rest = {chain.edges + repeats, chain.steps + repeats, chain.depth - repeats};
    if (reducer->detail == PMU_DETAIL_LOOPS) {
        if (!reducer->loops)
            reducer->loops = pmu_loop_tracker_create(reducer->tallies);
        pmu_track_loops(reducer->loops, run, rest);
    }
    size_t paired = reducer->detail > PMU_DETAIL_EDGE_CYCLES ? rest.depth - 1 : 0;
    if (paired)
        pmu_tally_add_pairs(steps, rest.edges, rest.steps, paired);
    rest.depth -= is_start;
    if (reducer->sums_by_edge) {
        pmu_vec_extend_to(&reducer->sums, 2 * run->catalog.edges.count);
        add_to_sums(reducer, rest);
    } else {
        for (size_t i = paired; i < rest.depth; i++)
            add_lone_step(reducer, rest.edges[i], rest.steps[i]);
    }
}

static void end_gathered_chain(struct pmu_stack_reducer *reducer, const struct pmu_run *run,
                               bool has_newest)
{
    struct pmu_stack chain = {reducer->edges.at, reducer->steps.at, reducer->edges.count};
    for (size_t i = 1; i < chain.depth; i++)
        reducer->steps.at[i - 1] |= as_entry_outcome(chain.steps[i]);
    if (chain.depth)
        reduce_chain(reducer, run, chain, has_newest, false);
    reducer->edges.count = reducer->steps.count = 0;
}

// A branch that was not taken lies within the range that the next taken one ends.
static void add_not_taken(struct pmu_stack_reducer *reducer, pmu_id edge, uint32_t step)
{
    uint32_t own = step & PMU_STEP_CYCLES_MASK;
    add_lone_step(reducer, edge, step - own);
    if (!reducer->steps.count)
        return;
    uint32_t *taken = &reducer->steps.at[reducer->steps.count - 1];
    uint32_t cycles = *taken & PMU_STEP_CYCLES_MASK;
    cycles = cycles && own ? PMU_MIN(cycles + own, (uint32_t)PMU_BRANCH_CYCLES_SATURATED) : 0;
    *taken = (*taken & ~(uint32_t)PMU_STEP_CYCLES_MASK) | cycles;
    if (!timed_flag(cycles))
        *taken &= ~(uint32_t)IS_TIMED;
}

static void reduce_odd_stack(struct pmu_stack_reducer *reducer, const struct pmu_run *run,
                             struct pmu_stack stack)
{
    bool has_newest = true;
    for (size_t i = 0; i < stack.depth; i++) {
        if (stack.steps[i] & WRONG_PATH) {
            reducer->counters[PMU_ENTRIES_WRONG_PATH]++;
        } else if (!stack.edges[i]) {
            reducer->counters[PMU_ENTRIES_UNFILLED]++;
            end_gathered_chain(reducer, run, has_newest);
            has_newest = false;
        } else if (stack.steps[i] & PMU_STEP_NOT_TAKEN) {
            add_not_taken(reducer, stack.edges[i], stack.steps[i]);
        } else {
            pmu_vec_push(&reducer->edges, stack.edges[i]);
            pmu_vec_push(&reducer->steps, stack.steps[i] & ~(uint32_t)ENTRY_OUTCOME);
        }
    }
    end_gathered_chain(reducer, run, has_newest);
}

void pmu_reduce_stack(struct pmu_stack_reducer *reducer, const struct pmu_run *run,
                      struct pmu_stack stack, bool is_plain)
{
    reducer->counters[PMU_STACKS]++;
    size_t taken = is_plain ? stack.depth : 0;
    while (taken < stack.depth && stack.edges[taken] &&
           !(stack.steps[taken] & (WRONG_PATH | PMU_STEP_NOT_TAKEN)))
        taken++;
    if (taken < stack.depth)
        reduce_odd_stack(reducer, run, stack);
    else
        reduce_chain(reducer, run, stack, true, is_plain);
}

// The cycles are shared out evenly.
static void add_sum(struct pmu_tally_target target, pmu_id edge, uint64_t sum)
{
    uint64_t count = sum >> SUM_COUNT_SHIFT;
    if (!count)
        return;
    uint32_t flags = (uint32_t)(sum & SUM_FLAGS) << PMU_STEP_OUTCOME_SHIFT;
    uint64_t cycles = flags & IS_TIMED ? sum % PMU_BIT(SUM_COUNT_SHIFT) >> SUM_CYCLES_SHIFT : 0;
    uint64_t longer = cycles % count;
    struct pmu_tally_key key = {edge, 0,
                                (flags & ~(uint32_t)IS_TIMED) | (uint32_t)(cycles / count)};
    pmu_add_tally(target.branches, target.source, target.run, PMU_TALLY_STEP, key, count - longer);
    key.value++;
    if (longer)
        pmu_add_tally(target.branches, target.source, target.run, PMU_TALLY_STEP, key, longer);
}

void pmu_stack_reducer_finish(struct pmu_stack_reducer *reducer, struct pmu_tally_target target)
{
    for (size_t i = 0; i < reducer->sums.count; i++)
        add_sum(target, (pmu_id)(i / 2), reducer->sums.at[i]);
    pmu_each (full, &reducer->full_sums)
        add_sum(target, full->edge, full->word);
    for (enum pmu_tally_kind kind = 0; kind < PMU_TALLY_KINDS; kind++)
        pmu_tally_counter_finish(&reducer->tallies[kind], kind, target);
    for (uint32_t counter = 0; counter < PMU_STACK_COUNTERS; counter++)
        if (reducer->counters[counter])
            pmu_add_tally(target.branches, target.source, target.run, PMU_TALLY_COUNTER,
                          (struct pmu_tally_key){.value = counter}, reducer->counters[counter]);
}

// ---- Filters ----

enum {
    CALL_FILTERS =
        PERF_SAMPLE_BRANCH_ANY_CALL | PERF_SAMPLE_BRANCH_IND_CALL | PERF_SAMPLE_BRANCH_CALL,
    TYPE_FILTERS = CALL_FILTERS | PERF_SAMPLE_BRANCH_ANY_RETURN | PERF_SAMPLE_BRANCH_ABORT_TX |
                   PERF_SAMPLE_BRANCH_COND | PERF_SAMPLE_BRANCH_IND_JUMP,
    TRANSACTION_FILTERS = PERF_SAMPLE_BRANCH_IN_TX | PERF_SAMPLE_BRANCH_NO_TX,
};

bool pmu_filter_is_call_stack(uint64_t filter)
{
    return filter & PERF_SAMPLE_BRANCH_CALL_STACK;
}

bool pmu_filter_skips_branches(uint64_t filter)
{
    return filter & TRANSACTION_FILTERS ||
           (filter & TYPE_FILTERS && !(filter & PERF_SAMPLE_BRANCH_ANY));
}

bool pmu_filter_keeps_only_calls(uint64_t filter)
{
    return filter & CALL_FILTERS &&
           !(filter & (PERF_SAMPLE_BRANCH_ANY | (TYPE_FILTERS & ~CALL_FILTERS)));
}

bool pmu_filter_saves_types(uint64_t filter)
{
    return !filter || filter & PERF_SAMPLE_BRANCH_TYPE_SAVE;
}

void pmu_put_filter(struct pmu_buffer *text, uint64_t filter)
{
    static const char *const names[] = {"u",       "k",        "hv",       "any",   "any_call",
                                        "any_ret", "ind_call", "abort_tx", "in_tx", "no_tx",
                                        "cond",    "stack",    "ind_jmp",  "call"};
    const char *separator = "";
    for (size_t bit = 0; bit < PMU_COUNT_OF(names); bit++) {
        if (filter & PMU_BIT(bit)) {
            pmu_putf(text, "%s%s", separator, names[bit]);
            separator = ",";
        }
    }
}
