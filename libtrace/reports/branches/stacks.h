// Reduces the branch stacks of one event of one run to tallies.
#pragma once

#include "libtrace/model/batch.h"
#include "libtrace/model/run.h"
#include "libtrace/reports/branches/tally.h"

// How much of a stack is kept. Each level includes those before it, and costs more.
enum pmu_branch_detail {
    PMU_DETAIL_EDGES,
    PMU_DETAIL_PENALTIES, // edges, and ranges if the recording allows
    PMU_DETAIL_RANGES,
    PMU_DETAIL_LOOPS,
};

// Entries, newest first.
struct pmu_stack {
    const pmu_id *edges;
    const uint32_t *cycles;
    const uint64_t *flags;
    size_t depth;
};

struct pmu_lone_step {
    uint32_t marks, count;
};

// Set `detail` and `stays`, and zero the rest.
struct pmu_stack_reducer {
    enum pmu_branch_detail detail;
    pmu_stay_set *stays;
    uint64_t counters[PMU_STACK_COUNTERS];
    struct pmu_tally tallies[PMU_TALLY_COUNTER];
    // Where only edges are kept, steps skip the hashing: they go to the slot of their edge and of
    // whether it was mispredicted, if that is free or has their marks.
    PMU_VEC(struct pmu_lone_step) lone_steps;
    struct pmu_trip_tracker *trips;
    // A stack without its wrong-path entries.
    pmu_u32_vec edges, cycles;
    pmu_u64_vec flags;
};

void pmu_stack_reducer_deinit(struct pmu_stack_reducer *reducer);
// The stack must not be empty.
void pmu_reduce_stack(struct pmu_stack_reducer *reducer, const struct pmu_run *run,
                      struct pmu_stack stack);

// Passes on all that was counted, with its kind.
void pmu_stack_reducer_yield(struct pmu_stack_reducer *reducer, pmu_tally_taker *take,
                             void *context);

// What perf's branch_sample_type, or 0 if that is unknown, says of the stacks.
bool pmu_filter_is_call_stack(uint64_t filter);
// Some taken branches are left out, so that neighbouring entries do not bound a range.
bool pmu_filter_skips_branches(uint64_t filter);
bool pmu_filter_keeps_only_calls(uint64_t filter);
bool pmu_filter_saves_types(uint64_t filter);
// The filter as perf record -j spells it.
void pmu_put_filter(struct pmu_buffer *text, uint64_t filter);
