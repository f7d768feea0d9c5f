#include "libtrace/reports/branches/stacks.h"

#include <linux/perf_event.h>

#include "libtrace/reports/branches/loop_tracker.h"

enum {
    SPECULATION_MASK = 3,
    WRONG_PATH = 1,
    SLOT_IS_TIMED = 1 << 15,
};

#define SPECULATION_LOW_BIT PMU_BIT(PMU_BRANCH_SPECULATION_SHIFT)

void pmu_stack_reducer_deinit(struct pmu_stack_reducer *reducer)
{
    for (size_t kind = 0; kind < PMU_COUNT_OF(reducer->tallies); kind++)
        pmu_tally_counter_deinit(&reducer->tallies[kind]);
    pmu_vec_deinit(&reducer->lone_steps);
    pmu_vec_deinit(&reducer->full_slots);
    pmu_loop_tracker_destroy(reducer->loops);
    pmu_vec_deinit(&reducer->edges);
    pmu_vec_deinit(&reducer->cycles);
    pmu_vec_deinit(&reducer->flags);
}

static inline uint32_t step_flags(uint64_t flags)
{
    _Static_assert((int)PMU_STEP_TYPE_SHIFT == (int)PMU_BRANCH_TYPE_SHIFT,
                   "the type sequences put");
    return (uint32_t)((flags & (PMU_STEP_OUTCOME_MASK | PMU_BRANCH_ABORT))
                          << PMU_STEP_OUTCOME_SHIFT |
                      (flags & PMU_STEP_TYPE_MASK << PMU_STEP_TYPE_SHIFT));
}

static inline struct pmu_tally_key lone_step_at(struct pmu_stack chain, size_t at)
{
    uint32_t cycles = PMU_MIN(chain.cycles[at], (uint32_t)PMU_BRANCH_CYCLES_SATURATED);
    return (struct pmu_tally_key){chain.edges[at], 0, step_flags(chain.flags[at]) | cycles};
}

static inline struct pmu_tally_key step_at(struct pmu_stack chain, size_t at)
{
    uint32_t entry_outcome = chain.flags[at + 1] & PMU_STEP_OUTCOME_MASK;
    return (struct pmu_tally_key){chain.edges[at], chain.edges[at + 1],
                                  lone_step_at(chain, at).value |
                                      entry_outcome << PMU_STEP_ENTRY_OUTCOME_SHIFT};
}

static void add_paired_steps(struct pmu_tally_counter *steps, struct pmu_stack chain, size_t at,
                             size_t end)
{
    while (at < end) {
        size_t count = PMU_MIN(end - at, (size_t)PMU_TALLY_QUEUE);
        struct pmu_tally_key *keys = pmu_tally_claim(steps, count);
        for (size_t i = 0; i < count; i++)
            keys[i] = step_at(chain, at++);
    }
}

static void add_lone_steps(struct pmu_stack_reducer *reducer, struct pmu_stack chain, size_t at)
{
    struct pmu_tally_counter *steps = &reducer->tallies[PMU_TALLY_STEP];
    struct pmu_lone_step *slots = reducer->lone_steps.at;
    for (; slots && at < chain.depth; at++) {
        uint32_t cycles = chain.cycles[at];
        bool is_timed = cycles - 1 < PMU_BRANCH_CYCLES_SATURATED - 1;
        uint16_t flags = (uint16_t)(step_flags(chain.flags[at]) >> PMU_STEP_OUTCOME_SHIFT |
                                    (is_timed ? SLOT_IS_TIMED : 0));
        struct pmu_lone_step *slot =
            &slots[2 * (size_t)chain.edges[at] + (chain.flags[at] & PMU_BRANCH_MISPREDICTED)];
        if (__builtin_expect(slot->flags == flags && slot->count < UINT16_MAX, 1)) {
            slot->count++;
            slot->cycles += cycles;
        } else if (!slot->count || slot->flags == flags) {
            if (slot->count)
                pmu_vec_push(&reducer->full_slots, (struct pmu_full_slot){chain.edges[at], *slot});
            *slot = (struct pmu_lone_step){flags, 1, cycles};
        } else {
            pmu_tally_add(steps, lone_step_at(chain, at));
        }
    }
    for (; at < chain.depth; at++)
        pmu_tally_add(steps, lone_step_at(chain, at));
}

// A chain is a stretch of a stack that holds only taken branches, with none known to be missing.
static void reduce_chain(struct pmu_stack_reducer *reducer, const struct pmu_run *run,
                         struct pmu_stack chain, bool has_newest)
{
    struct pmu_tally_counter *steps = &reducer->tallies[PMU_TALLY_STEP];
    bool repeats = has_newest && chain.depth > 1 && chain.edges[0] == chain.edges[1];
    if (repeats) {
        struct pmu_tally_key step = step_at(chain, 0);
        step.value |= PMU_STEP_REPEATS_NEWEST;
        pmu_tally_add(steps, step);
    }
    size_t oldest = chain.depth - 1;
    bool is_start = !run->catalog.edges.at[chain.edges[oldest]].from;
    reducer->counters[PMU_ENTRIES_OF_STARTS] += is_start;
    // Edge counts need only the one range that tells whether the newest entry was doubled.
    if (reducer->detail <= PMU_DETAIL_EDGE_CYCLES) {
        if (reducer->has_slots_by_edge)
            pmu_vec_extend_to(&reducer->lone_steps, 2 * run->catalog.edges.count);
        chain.depth -= is_start;
        add_lone_steps(reducer, chain, repeats);
        return;
    }
    add_paired_steps(steps, chain, repeats, oldest);
    if (!is_start)
        pmu_tally_add(steps, lone_step_at(chain, oldest));

    if (reducer->detail == PMU_DETAIL_LOOPS) {
        if (!reducer->loops)
            reducer->loops = pmu_loop_tracker_create(reducer->tallies);
        // A doubled back edge looks like one more iteration, so a repeat is never believed.
        pmu_track_loops(reducer->loops, run,
                        (struct pmu_stack){chain.edges + repeats, chain.cycles + repeats,
                                           chain.flags + repeats, chain.depth - repeats});
    }
}

static void end_gathered_chain(struct pmu_stack_reducer *reducer, const struct pmu_run *run,
                               bool has_newest)
{
    struct pmu_stack chain = {reducer->edges.at, reducer->cycles.at, reducer->flags.at,
                              reducer->edges.count};
    if (chain.depth)
        reduce_chain(reducer, run, chain, has_newest);
    reducer->edges.count = reducer->cycles.count = reducer->flags.count = 0;
}

// A branch that was not taken lies within the range that the next taken one ends.
static void add_not_taken(struct pmu_stack_reducer *reducer, struct pmu_stack stack, size_t at)
{
    pmu_tally_add(&reducer->tallies[PMU_TALLY_STEP],
                  (struct pmu_tally_key){stack.edges[at], 0,
                                         step_flags(stack.flags[at]) | PMU_STEP_NOT_TAKEN});
    if (!reducer->cycles.count)
        return;
    uint32_t *cycles = &reducer->cycles.at[reducer->cycles.count - 1];
    uint64_t sum = *cycles && stack.cycles[at] ? (uint64_t)*cycles + stack.cycles[at] : 0;
    *cycles = (uint32_t)PMU_MIN(sum, (uint64_t)PMU_BRANCH_CYCLES_SATURATED);
}

static void reduce_odd_stack(struct pmu_stack_reducer *reducer, const struct pmu_run *run,
                             struct pmu_stack stack)
{
    bool has_newest = true;
    for (size_t i = 0; i < stack.depth; i++) {
        if ((stack.flags[i] >> PMU_BRANCH_SPECULATION_SHIFT & SPECULATION_MASK) == WRONG_PATH) {
            reducer->counters[PMU_ENTRIES_WRONG_PATH]++;
        } else if (stack.edges[i] && stack.flags[i] & PMU_BRANCH_NOT_TAKEN) {
            add_not_taken(reducer, stack, i);
        } else if (!stack.edges[i]) {
            reducer->counters[PMU_ENTRIES_UNFILLED]++;
            end_gathered_chain(reducer, run, has_newest);
            has_newest = false;
        } else {
            pmu_vec_push(&reducer->edges, stack.edges[i]);
            pmu_vec_push(&reducer->cycles, stack.cycles[i]);
            pmu_vec_push(&reducer->flags, stack.flags[i]);
        }
    }
    end_gathered_chain(reducer, run, has_newest);
}

// Whether some entry is not a taken branch. The inner loop has a fixed length, to be vectorized.
static bool is_odd(struct pmu_stack stack)
{
    enum {
        BLOCK = 16
    };
    uint64_t flags = 0;
    uint32_t gaps = 0;
    size_t at = 0;
    for (; at + BLOCK <= stack.depth; at += BLOCK) {
        for (size_t i = 0; i < BLOCK; i++) {
            flags |= stack.flags[at + i];
            gaps += !stack.edges[at + i];
        }
    }
    for (; at < stack.depth; at++) {
        flags |= stack.flags[at];
        gaps += !stack.edges[at];
    }
    return gaps || flags & (SPECULATION_LOW_BIT | PMU_BRANCH_NOT_TAKEN);
}

void pmu_reduce_stack(struct pmu_stack_reducer *reducer, const struct pmu_run *run,
                      struct pmu_stack stack)
{
    reducer->counters[PMU_STACKS]++;
    if (is_odd(stack))
        reduce_odd_stack(reducer, run, stack);
    else
        reduce_chain(reducer, run, stack, true);
}

// The cycles are shared out evenly.
static void add_slot(struct pmu_tally_target target, pmu_id edge, struct pmu_lone_step step)
{
    if (!step.count)
        return;
    uint32_t cycles = step.flags & SLOT_IS_TIMED ? step.cycles : 0;
    uint32_t value =
        (uint32_t)(step.flags & ~SLOT_IS_TIMED) << PMU_STEP_OUTCOME_SHIFT | cycles / step.count;
    uint32_t longer = cycles % step.count;
    pmu_add_tally(target.branches, target.source, target.run, PMU_TALLY_STEP,
                  (struct pmu_tally_key){edge, 0, value}, step.count - longer);
    if (longer)
        pmu_add_tally(target.branches, target.source, target.run, PMU_TALLY_STEP,
                      (struct pmu_tally_key){edge, 0, value + 1}, longer);
}

void pmu_stack_reducer_finish(struct pmu_stack_reducer *reducer, struct pmu_tally_target target)
{
    for (size_t slot = 0; slot < reducer->lone_steps.count; slot++)
        add_slot(target, (pmu_id)(slot / 2), reducer->lone_steps.at[slot]);
    pmu_each (full, &reducer->full_slots)
        add_slot(target, full->edge, full->step);
    for (enum pmu_tally_kind kind = 0; kind < PMU_TALLY_KINDS; kind++)
        pmu_tally_counter_finish(&reducer->tallies[kind], kind, target);
    for (uint32_t counter = 0; counter < PMU_STACK_COUNTERS; counter++)
        if (reducer->counters[counter])
            pmu_add_tally(target.branches, target.source, target.run, PMU_TALLY_COUNTER,
                          (struct pmu_tally_key){.value = counter}, reducer->counters[counter]);
}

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
