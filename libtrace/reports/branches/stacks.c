#include "libtrace/reports/branches/stacks.h"

#include <linux/perf_event.h>

#include "libtrace/reports/branches/loop_tracker.h"

enum {
    SPECULATION_MASK = 3,
    WRONG_PATH = 1,
};

// A slot is one word, so that a step costs one comparison and one addition. From the lowest bit up,
// it has the flags of its entries, their count, and the sum of their cycles.
enum {
    SLOT_FLAGS =
        PMU_STEP_OUTCOME_MASK | PMU_BRANCH_ABORT | PMU_STEP_TYPE_MASK << PMU_BRANCH_TYPE_SHIFT,
    SLOT_IS_TIMED = 1 << 4,
    SLOT_COUNT_SHIFT = 24,
    SLOT_MOST_STEPS = 1 << 11,
    SLOT_CYCLES_SHIFT = 36,
};

#define SPECULATION_LOW_BIT PMU_BIT(PMU_BRANCH_SPECULATION_SHIFT)

void pmu_stack_reducer_deinit(struct pmu_stack_reducer *reducer)
{
    for (size_t kind = 0; kind < PMU_COUNT_OF(reducer->tallies); kind++)
        pmu_tally_counter_deinit(&reducer->tallies[kind]);
    pmu_vec_deinit(&reducer->slots);
    pmu_vec_deinit(&reducer->spilled);
    pmu_loop_tracker_destroy(reducer->loops);
    pmu_vec_deinit(&reducer->edges);
    pmu_vec_deinit(&reducer->cycles);
    pmu_vec_deinit(&reducer->flags);
}

static inline uint32_t step_flags(uint64_t flags)
{
    _Static_assert((int)PMU_STEP_TYPE_SHIFT == (int)PMU_BRANCH_TYPE_SHIFT, "the type stays put");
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
                             size_t end, bool drops_timing)
{
    const uint32_t timing = PMU_STEP_CYCLES_MASK | PMU_STEP_OUTCOME_MASK
                                                       << PMU_STEP_ENTRY_OUTCOME_SHIFT;
    uint32_t kept = drops_timing ? ~timing : UINT32_MAX;
    while (at < end) {
        size_t count = PMU_MIN(end - at, (size_t)PMU_TALLY_QUEUE);
        struct pmu_tally_key *keys = pmu_tally_claim(steps, count);
        for (size_t i = 0; i < count; i++) {
            struct pmu_tally_key key = step_at(chain, at++);
            key.value &= kept;
            keys[i] = key;
        }
    }
}

static void spill(struct pmu_stack_reducer *reducer, size_t slot)
{
    uint64_t word = reducer->slots.at[slot];
    pmu_vec_extend_to(&reducer->spilled, slot + 1);
    reducer->spilled.at[slot].count += word >> SLOT_COUNT_SHIFT & (2 * SLOT_MOST_STEPS - 1);
    reducer->spilled.at[slot].cycles += word & SLOT_IS_TIMED ? word >> SLOT_CYCLES_SHIFT : 0;
}

static inline size_t slot_at(struct pmu_stack chain, size_t at)
{
    return 2 * (size_t)chain.edges[at] + (chain.flags[at] & PMU_BRANCH_MISPREDICTED);
}

static inline uint64_t slot_flags_at(struct pmu_stack chain, size_t at)
{
    bool is_timed = chain.cycles[at] - 1 < PMU_BRANCH_CYCLES_SATURATED - 1;
    return (chain.flags[at] & SLOT_FLAGS) + (uint64_t)is_timed * SLOT_IS_TIMED;
}

static inline uint64_t slot_step_at(struct pmu_stack chain, size_t at)
{
    return ((uint64_t)chain.cycles[at] << SLOT_CYCLES_SHIFT) + PMU_BIT(SLOT_COUNT_SHIFT);
}

// Stops at the first entry whose slot is full, or has other flags. It calls nothing, and so keeps
// all in registers.
__attribute__((noinline)) static size_t add_to_slots(uint64_t *slots, struct pmu_stack chain,
                                                     size_t at)
{
    const uint64_t flags_and_full = PMU_BIT(SLOT_COUNT_SHIFT) * (SLOT_MOST_STEPS + 1) - 1;
    for (; at < chain.depth; at++) {
        uint64_t *slot = &slots[slot_at(chain, at)];
        if ((*slot & flags_and_full) != slot_flags_at(chain, at))
            break;
        *slot += slot_step_at(chain, at);
    }
    return at;
}

static void add_lone_steps(struct pmu_stack_reducer *reducer, struct pmu_stack chain, size_t at)
{
    uint64_t *slots = reducer->slots.at;
    for (; (at = slots ? add_to_slots(slots, chain, at) : at) < chain.depth; at++) {
        size_t slot = slot_at(chain, at);
        uint64_t flags = slot_flags_at(chain, at);
        if (slots && (!slots[slot] || slots[slot] % PMU_BIT(SLOT_COUNT_SHIFT) == flags)) {
            spill(reducer, slot);
            slots[slot] = flags + slot_step_at(chain, at);
        } else {
            pmu_tally_add(&reducer->tallies[PMU_TALLY_STEP], lone_step_at(chain, at));
        }
    }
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
            pmu_vec_extend_to(&reducer->slots, 2 * run->catalog.edges.count);
        chain.depth -= is_start;
        add_lone_steps(reducer, chain, repeats);
        return;
    }
    add_paired_steps(steps, chain, repeats, oldest, reducer->drops_timing);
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
static void add_sum(struct pmu_tally_target target, struct pmu_tally_key key,
                    struct pmu_step_sum sum)
{
    uint64_t longer = sum.cycles % sum.count;
    key.value |= (uint32_t)(sum.cycles / sum.count);
    pmu_add_tally(target.branches, target.source, target.run, PMU_TALLY_STEP, key,
                  sum.count - longer);
    key.value++;
    if (longer)
        pmu_add_tally(target.branches, target.source, target.run, PMU_TALLY_STEP, key, longer);
}

void pmu_stack_reducer_finish(struct pmu_stack_reducer *reducer, struct pmu_tally_target target)
{
    for (size_t slot = 0; slot < reducer->slots.count; slot++) {
        if (!reducer->slots.at[slot])
            continue;
        spill(reducer, slot);
        add_sum(target,
                (struct pmu_tally_key){(pmu_id)(slot / 2), 0, step_flags(reducer->slots.at[slot])},
                reducer->spilled.at[slot]);
    }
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
