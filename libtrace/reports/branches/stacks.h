// Reduces the branch stacks of one event and context of one run to tallies.
#pragma once

#include "libtrace/model/batch.h"
#include "libtrace/model/run.h"
#include "libtrace/reports/branches/tally_counter.h"

// How much of a stack is kept. Each level includes those before it, and costs more.
enum pmu_branch_detail {
    PMU_DETAIL_EDGES,       // with the sum of their cycles
    PMU_DETAIL_EDGE_CYCLES, // with each number of cycles apart
    PMU_DETAIL_PENALTIES,   // edges, and ranges if the recording allows
    PMU_DETAIL_RANGES,
    // As ranges, but stacks that also hold branches not taken give their entries instead.
    PMU_DETAIL_OUTCOMES,
    PMU_DETAIL_LOOPS,
};

// Entries, newest first.
struct pmu_stack {
    const pmu_id *edges;
    const uint32_t *cycles;
    const uint64_t *flags;
    size_t depth;
};

struct pmu_step_sum {
    uint64_t count, cycles;
};

// Set the first three members, and zero the rest.
struct pmu_stack_reducer {
    enum pmu_branch_detail detail;
    bool has_slots_by_edge; // which keep only the sum of the cycles
    bool drops_timing;      // of ranges, which then need far fewer tallies
    uint64_t counters[PMU_STACK_COUNTERS];
    struct pmu_tally_counter tallies[PMU_TALLY_KINDS];
    // With slots by edge, a step skips the hashing. It goes to the
    // slot of its edge and outcome, if that is free or has the same flags.
    pmu_u64_vec slots;
    PMU_VEC(struct pmu_step_sum) spilled; // by slot: what it had no room for
    struct pmu_loop_tracker *loops;
    // A stack without the entries that are no taken branches.
    pmu_u32_vec edges, cycles;
    pmu_u64_vec flags;
};

void pmu_stack_reducer_deinit(struct pmu_stack_reducer *reducer);
// The stack must not be empty.
void pmu_reduce_stack(struct pmu_stack_reducer *reducer, const struct pmu_run *run,
                      struct pmu_stack stack);

void pmu_stack_reducer_finish(struct pmu_stack_reducer *reducer, struct pmu_tally_target target);

// What perf's branch_sample_type, or 0 if that is unknown, says of the stacks.
bool pmu_filter_is_call_stack(uint64_t filter);
// Some taken branches are left out, so that neighbouring entries do not bound a range.
bool pmu_filter_skips_branches(uint64_t filter);
bool pmu_filter_keeps_only_calls(uint64_t filter);
bool pmu_filter_saves_types(uint64_t filter);
// The filter as perf record -j spells it.
void pmu_put_filter(struct pmu_buffer *text, uint64_t filter);
