#include "libtrace/reports/branches/stacks.h"

#include <linux/perf_event.h>

#include "libtrace/reports/branches/loop_tracker.h"

enum {
    ENTRY_OUTCOME = PMU_STEP_OUTCOME_MASK << PMU_STEP_ENTRY_OUTCOME_SHIFT,
    WRONG_PATH = 1 << 28, // one more flag of a step, which no tally has
    BLOCK = 16,           // of entries: compilers vectorize a loop of a fixed length
};

// A sum is one word, so that an entry costs one comparison and one addition. From the lowest bit
// up, it has the flags of its entries, their cycles and their count.
enum {
    SUM_FLAGS = 0xff,
    SUM_IS_TIMED = PMU_BRANCH_IN_TRANSACTION, // which no step keeps
    SUM_CYCLES_SHIFT = 8,
    SUM_COUNT_SHIFT = 44,
};

void pmu_stack_reducer_deinit(struct pmu_stack_reducer *reducer)
{
    for (size_t kind = 0; kind < PMU_COUNT_OF(reducer->tallies); kind++)
        pmu_tally_counter_deinit(&reducer->tallies[kind]);
    pmu_vec_deinit(&reducer->sums[0]);
    pmu_vec_deinit(&reducer->sums[1]);
    pmu_vec_deinit(&reducer->full_sums);
    pmu_loop_tracker_destroy(reducer->loops);
    pmu_vec_deinit(&reducer->edges);
    pmu_vec_deinit(&reducer->steps);
}

// ---- Entries into steps ----

static inline uint32_t step_of(uint64_t all_flags, uint32_t cycles)
{
    _Static_assert((int)PMU_STEP_TYPE_SHIFT == (int)PMU_BRANCH_TYPE_SHIFT, "the type stays put");
    uint32_t flags = (uint32_t)all_flags, speculation = flags >> PMU_BRANCH_SPECULATION_SHIFT & 3;
    return PMU_MIN(cycles, (uint32_t)PMU_BRANCH_CYCLES_SATURATED) |
           (flags & (PMU_STEP_OUTCOME_MASK | PMU_BRANCH_ABORT)) << PMU_STEP_OUTCOME_SHIFT |
           (flags & PMU_STEP_TYPE_MASK << PMU_STEP_TYPE_SHIFT) |
           (speculation == 1 ? WRONG_PATH : 0) |
           (all_flags & PMU_BRANCH_NOT_TAKEN ? PMU_STEP_NOT_TAKEN : 0);
}

// Returns whether any entry is no taken branch.
static inline bool fill_steps(uint32_t *restrict steps, const struct pmu_batch *batch, size_t at,
                              size_t count, uint32_t kept)
{
    const pmu_id *edges = batch->branch_edge + at;
    const uint32_t *cycles = batch->branch_cycles + at;
    const uint64_t *flags = batch->branch_flags + at;
    uint32_t odd = 0;
    for (size_t i = 0; i < count; i++) {
        steps[i] = step_of(flags[i], cycles[i]) & kept;
        odd |= edges[i] ? steps[i] : WRONG_PATH;
    }
    return odd & (WRONG_PATH | PMU_STEP_NOT_TAKEN);
}

static inline uint32_t as_entry_outcome(uint32_t step)
{
    return step << (PMU_STEP_ENTRY_OUTCOME_SHIFT - PMU_STEP_OUTCOME_SHIFT) & ENTRY_OUTCOME;
}

bool pmu_steps_of_batch(const struct pmu_batch *batch, bool drops_timing, pmu_u32_vec *steps)
{
    size_t total = batch->branch_total, whole = total - total % BLOCK;
    pmu_vec_extend_to(steps, whole + BLOCK + 1);
    uint32_t kept = drops_timing ? ~(uint32_t)PMU_STEP_CYCLES_MASK : UINT32_MAX;
    bool is_odd = false;
    for (size_t at = 0; at < whole; at += BLOCK)
        is_odd |= fill_steps(steps->at + at, batch, at, BLOCK, kept);
    if (whole < total)
        is_odd |= fill_steps(steps->at + whole, batch, whole, total - whole, kept);
    for (uint32_t *at = steps->at, *end = at + total; at < end && !drops_timing; at += BLOCK)
        for (size_t i = 0; i < BLOCK; i++)
            at[i] |= as_entry_outcome(at[i + 1]);
    return !is_odd;
}

// ---- Steps into tallies ----

static void add_lone_step(struct pmu_stack_reducer *reducer, pmu_id edge, uint32_t step)
{
    pmu_tally_add(&reducer->tallies[PMU_TALLY_STEP],
                  (struct pmu_tally_key){edge, 0, step & ~(uint32_t)ENTRY_OUTCOME});
}

// An entry whose sum has other flags becomes a tally of its own.
static void add_to_sums(struct pmu_stack_reducer *reducer, struct pmu_stack chain, size_t at)
{
    for (; at < chain.depth; at++) {
        uint32_t step = chain.steps[at];
        uint64_t cycles = step & PMU_STEP_CYCLES_MASK;
        uint64_t flags = (step >> PMU_STEP_OUTCOME_SHIFT & SUM_FLAGS) +
                         (cycles - 1 < PMU_BRANCH_CYCLES_SATURATED - 1 ? SUM_IS_TIMED : 0);
        uint64_t *sum = &reducer->sums[flags & PMU_BRANCH_MISPREDICTED].at[chain.edges[at]];
        if (__builtin_expect((*sum & SUM_FLAGS) != flags || *sum >> 63, 0)) {
            if (*sum >> 63) {
                pmu_vec_push(&reducer->full_sums, (struct pmu_edge_sum){*sum, chain.edges[at]});
            } else if (*sum) {
                add_lone_step(reducer, chain.edges[at], step);
                continue;
            }
            *sum = flags;
        }
        *sum += (cycles << SUM_CYCLES_SHIFT) + PMU_BIT(SUM_COUNT_SHIFT);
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
    if (repeats)
        pmu_tally_add(steps, (struct pmu_tally_key){chain.edges[0], chain.edges[1],
                                                    chain.steps[0] | PMU_STEP_REPEATS_NEWEST});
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
        pmu_vec_extend_to(&reducer->sums[0], run->catalog.edges.count);
        pmu_vec_extend_to(&reducer->sums[1], run->catalog.edges.count);
        add_to_sums(reducer, rest, paired);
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
    *taken -= cycles;
    *taken += cycles && own ? PMU_MIN(cycles + own, (uint32_t)PMU_BRANCH_CYCLES_SATURATED) : 0;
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
    uint64_t count = sum >> SUM_COUNT_SHIFT, flags = sum & (SUM_FLAGS & ~SUM_IS_TIMED);
    if (!count)
        return;
    uint64_t cycles = sum & SUM_IS_TIMED ? sum % PMU_BIT(SUM_COUNT_SHIFT) >> SUM_CYCLES_SHIFT : 0;
    uint64_t longer = cycles % count;
    struct pmu_tally_key key = {edge, 0,
                                (uint32_t)(flags << PMU_STEP_OUTCOME_SHIFT | cycles / count)};
    pmu_add_tally(target.branches, target.source, target.run, PMU_TALLY_STEP, key, count - longer);
    key.value++;
    if (longer)
        pmu_add_tally(target.branches, target.source, target.run, PMU_TALLY_STEP, key, longer);
}

void pmu_stack_reducer_finish(struct pmu_stack_reducer *reducer, struct pmu_tally_target target)
{
    for (pmu_id edge = 0; edge < reducer->sums[0].count; edge++) {
        add_sum(target, edge, reducer->sums[0].at[edge]);
        add_sum(target, edge, reducer->sums[1].at[edge]);
    }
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
