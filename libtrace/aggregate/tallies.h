// Branch stacks are reduced to tallies: how often each distinct pair of branches, with its cycles
// and flags, was seen. Every tally comes from a single stack and nothing in it has been checked
// against the code, so tallies add up exactly, in any order. pmu-format(5) specifies their numbers.
#pragma once

#include "libtrace/aggregate/tuples.h"
#include "libtrace/base/map.h"

enum pmu_tally_kind {
    // An entry of a stack. `edge` is its branch, `other` the branch before it, if that is known,
    // and `value` its cycles and flags. So `other` and `edge` bound a range.
    PMU_TALLY_STEP,
    // From one visit to the next of a probe: a jump's target, which may be a loop's head. `edge`
    // leads there, `other` is the jump that brought the second visit, if one did, and `value` has
    // the cycles.
    PMU_TALLY_ITERATION,
    // `value` is an enum pmu_stack_counter.
    PMU_TALLY_COUNTER = 3,
    // The visits to a probe in one stack that came in one way. `edge` leads there, `other` is the
    // jump that brought them, if one did.
    PMU_TALLY_VISITS = 5,
    PMU_TALLY_KINDS,
};

// Files may hold these kinds, which no report uses.
static inline bool pmu_tally_is_retired(uint32_t kind)
{
    return kind == 2 || kind == 4;
}

// The value of a step.
enum {
    PMU_STEP_CYCLES_MASK = 0xffff,
    PMU_STEP_OUTCOME_SHIFT = 16, // PMU_BRANCH_MISPREDICTED and PMU_BRANCH_PREDICTED
    PMU_STEP_OUTCOME_MASK = PMU_BRANCH_MISPREDICTED | PMU_BRANCH_PREDICTED,
    PMU_STEP_ABORT = PMU_BRANCH_ABORT << PMU_STEP_OUTCOME_SHIFT,
    PMU_STEP_TYPE_SHIFT = 20, // perf's type of branch
    PMU_STEP_TYPE_MASK = 0xf,
    PMU_STEP_ENTRY_OUTCOME_SHIFT = 24, // the outcome of the branch before
    PMU_STEP_REPEATS_NEWEST = 1 << 26, // the newest entry, and the same branch as the one before
    PMU_STEP_NOT_TAKEN = 1 << 27,      // it has no `other` and no cycles
};

// The value of an iteration. It is timed between the starts of the ranges that hold its visits.
enum {
    PMU_ITERATION_CYCLES_MASK = (1 << 29) - 1,
    PMU_ITERATION_STARTS_EARLY = 1 << 29, // the first visit is not at the start of its range
    PMU_ITERATION_ENDS_EARLY = 1 << 30,   // the second is not
};

// No forward jump passed over the probe between the two visits.
#define PMU_ITERATION_NOT_SKIPPED 0x80000000U

// The value of visits is three bytes: their number, that of all the probe's visits, and the pace.
// That is 1 + 4 log2 of the cycles of a range from the first of them on, or 0 if it is unknown.
enum {
    PMU_VISITS_MASK = 0xff,
    PMU_ALL_VISITS_SHIFT = 8,
    PMU_PACE_SHIFT = 16,
    PMU_PACES_IN_AN_OCTAVE = 4,
};

enum pmu_stack_counter {
    PMU_STACKS,
    PMU_STACKS_EMPTY,
    PMU_STACKS_OF_CALLS, // recorded in call-stack mode
    PMU_STACKS_SHARED,   // copies that the members of a sampled group carry
    PMU_ENTRIES_UNFILLED,
    PMU_ENTRIES_WRONG_PATH,
    PMU_ENTRIES_NOT_TAKEN, // only format 1.0 dropped them
    PMU_ENTRIES_OF_STARTS, // oldest entries that have only a target, where a range starts
    PMU_STACK_COUNTERS,
};

struct pmu_tally_key {
    pmu_id edge, other;
    uint32_t value;
};

// The tallies of one kind. A key may be there more than once.
struct pmu_tallies {
    PMU_SET(struct pmu_tally_key) keys;
    pmu_u64_vec counts; // by key
};

// To measure noise, the stacks of an event and row can be kept in folds. Those of its first run are
// dealt out among the folds below PMU_FOLDS. Each later run goes whole into one of as many more.
enum {
    PMU_FOLDS = 10
};

// The samples of one event in one row of an aggregate.
struct pmu_stack_source {
    uint64_t filter; // perf's branch_sample_type
    pmu_tuple row;
    uint32_t event;
    uint64_t fold; // is never stored
};

struct pmu_source_tallies {
    struct pmu_stack_source source;
    struct pmu_tallies of_kind[PMU_TALLY_KINDS];
    size_t additions; // how many runs or parts it adds up
};

// A zeroed one is empty.
struct pmu_branch_tallies {
    bool are_kept; // the aggregate is one of branch stacks
    // The edges are those of this catalog, or without one, of the run that carries the aggregate.
    struct pmu_merged_catalog *merged;
    const struct pmu_run *carrier;
    PMU_SET(struct pmu_stack_source) sources;
    PMU_VEC(struct pmu_source_tallies) of_source;
    uint64_t total; // of all counts
    bool keeps_folds;
    uint32_t inputs;        // the runs and parts that have been added; whoever adds one counts it
    struct pmu_map history; // with folds, by row and event: its last input, and how many it had
};

void pmu_branch_tallies_deinit(struct pmu_branch_tallies *branches);

// Starts to add a run or a part to a source, which may be new. The result holds until the next
// call.
struct pmu_source_tallies *pmu_open_source(struct pmu_branch_tallies *branches,
                                           struct pmu_stack_source source);

// The key's edges are those of `run`.
void pmu_add_tally(struct pmu_branch_tallies *branches, struct pmu_source_tallies *source,
                   const struct pmu_run *run, enum pmu_tally_kind kind, struct pmu_tally_key key,
                   uint64_t count);

// Fails unless that many more can be counted without a sum of cycles overflowing.
PMU_MUST_CHECK struct pmu_error *pmu_check_tally_room(const struct pmu_branch_tallies *branches,
                                                      uint64_t count);

uint64_t pmu_stack_counter_of(const struct pmu_source_tallies *source,
                              enum pmu_stack_counter counter);
