// Branch stacks are reduced to tallies: how often each distinct small fact was seen. Tallies hold
// edge ids and raw numbers and pass no judgement, so they add up exactly, in any order.
#pragma once

#include "libtrace/model/catalog.h"

// The numbers here and the bits of values are stored in partial results: see partial.h.
enum pmu_tally_kind {
    // An entry of a stack. `edge` is its branch, `other` the branch before it, if that is known,
    // and `value` its marks. So `other` and `edge` bound a range.
    PMU_TALLY_STEP,
    // From one visit to the next of a place that may be a loop's head. `edge` leads there, `other`
    // is the local branch that brought the second visit, if one did, and `value` has the cycles.
    PMU_TALLY_ITERATION,
    // A stay at such a place. `edge` leads there, and `value` is a position among the profile's
    // stays. If the stack shows no later visit, `other` is the function's last branch.
    PMU_TALLY_TRIP,
    // `value` is an enum pmu_stack_counter.
    PMU_TALLY_COUNTER,
    PMU_TALLY_KINDS,
};

// The marks of a step.
enum {
    PMU_STEP_CYCLES_MASK = 0xffff,
    PMU_STEP_OUTCOME_SHIFT = 16, // PMU_BRANCH_MISPREDICTED and PMU_BRANCH_PREDICTED
    PMU_STEP_OUTCOME_MASK = PMU_BRANCH_MISPREDICTED | PMU_BRANCH_PREDICTED,
    PMU_STEP_ABORT = PMU_BRANCH_ABORT << PMU_STEP_OUTCOME_SHIFT,
    PMU_STEP_TYPE_SHIFT = 20, // perf's type of branch
    PMU_STEP_TYPE_MASK = 0xf,
    PMU_STEP_ENTRY_OUTCOME_SHIFT = 24, // the outcome of the branch before
    PMU_STEP_REPEATS_NEWEST = 1 << 26, // the newest entry, and the same branch as the one before
};

// The value of an iteration. It is timed between the starts of the ranges that hold its visits.
enum {
    PMU_ITERATION_CYCLES_MASK = (1 << 29) - 1,
    PMU_ITERATION_STARTS_EARLY = 1 << 29, // the first visit is not at the start of its range
    PMU_ITERATION_ENDS_EARLY = 1 << 30,   // the second is not
};

// How a place was reached: the offset of the local branch to it, less its own.
typedef int32_t pmu_way;

enum {
    PMU_WAY_ON = -1, // by falling through, or from another function
    PMU_NO_WAY = INT32_MIN,
    PMU_STAY_OTHERS = 3,
};

// Successive visits to one place in one stack.
struct pmu_stay {
    // The way of the first visit, which no other has. None for a stay from the start of the stack.
    pmu_way first;
    pmu_way next; // the way of the visit after the last; none if the stack shows none
    uint32_t visits;
    pmu_way others[PMU_STAY_OTHERS]; // the ways of the rest, in descending order
    uint32_t has_more;               // ways than those
};

typedef PMU_SET(struct pmu_stay) pmu_stay_set;

enum pmu_stack_counter {
    PMU_STACKS,
    PMU_STACKS_EMPTY,
    PMU_STACKS_OF_CALLS, // recorded in call-stack mode
    PMU_STACKS_SHARED,   // copies that the members of a sampled group carry
    PMU_ENTRIES_UNFILLED,
    PMU_ENTRIES_WRONG_PATH,
    PMU_ENTRIES_NOT_TAKEN,
    PMU_STACK_COUNTERS,
};

struct pmu_fact {
    pmu_id edge, other;
    uint32_t value;
};

struct pmu_fact_count {
    struct pmu_fact fact;
    uint32_t count; // 0 marks a free slot
};

enum {
    PMU_TALLY_QUEUE = 256
};

// Counts facts of one kind. Adding is the hot path of every report: facts wait in a queue while
// their slots are fetched into the cache. A zeroed tally is empty.
struct pmu_tally {
    struct pmu_fact_count *slots;
    size_t mask, used;
    PMU_VEC(struct pmu_fact_count) full; // counts that could grow no more
    size_t queued;
    struct pmu_fact queue[PMU_TALLY_QUEUE];
};

void pmu_tally_deinit(struct pmu_tally *tally);
void pmu_tally_flush(struct pmu_tally *tally);

// Room in the queue for `count` facts, at most PMU_TALLY_QUEUE, which the caller must write.
static inline struct pmu_fact *pmu_tally_claim(struct pmu_tally *tally, size_t count)
{
    if (tally->queued + count > PMU_TALLY_QUEUE)
        pmu_tally_flush(tally);
    tally->queued += count;
    return tally->queue + tally->queued - count;
}

static inline void pmu_tally_add(struct pmu_tally *tally, struct pmu_fact fact)
{
    *pmu_tally_claim(tally, 1) = fact;
}

typedef void pmu_tally_taker(void *context, enum pmu_tally_kind kind, struct pmu_fact fact,
                             uint64_t count);

// Passes on every count, as of this kind. A fact may come more than once.
void pmu_tally_yield(struct pmu_tally *tally, enum pmu_tally_kind kind, pmu_tally_taker *take,
                     void *context);
