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
    const uint32_t *steps; // from pmu_steps_of_batch()
    size_t depth;
};

// The entries of an edge that have the same flags, packed as stacks.c says.
struct pmu_edge_sum {
    uint64_t word;
    pmu_id edge;
};

// Set the first two members, and zero the rest.
struct pmu_stack_reducer {
    enum pmu_branch_detail detail;
    bool sums_by_edge; // which needs no hashing, but keeps only the sum of the cycles
    uint64_t counters[PMU_STACK_COUNTERS];
    struct pmu_tally_counter tallies[PMU_TALLY_KINDS];
    pmu_u64_vec sums; // two for each edge: the second is of mispredicted entries
    PMU_VEC(struct pmu_edge_sum) full_sums;
    struct pmu_loop_tracker *loops;
    pmu_u32_vec edges, steps; // a stack without the entries that are no taken branches
};

// Gives each entry the value of its step, as if the batch were one stack. Returns whether all are
// taken branches.
bool pmu_steps_of_batch(const struct pmu_batch *batch, enum pmu_branch_detail detail,
                        bool drops_timing, pmu_u32_vec *steps);

void pmu_stack_reducer_deinit(struct pmu_stack_reducer *reducer);
// The stack must not be empty. `is_plain` promises that it has only taken branches with a source.
void pmu_reduce_stack(struct pmu_stack_reducer *reducer, const struct pmu_run *run,
                      struct pmu_stack stack, bool is_plain);

void pmu_stack_reducer_finish(struct pmu_stack_reducer *reducer, struct pmu_tally_target target);

// What perf's branch_sample_type, or 0 if that is unknown, says of the stacks.
bool pmu_filter_is_call_stack(uint64_t filter);
// Some taken branches are left out, so that neighbouring entries do not bound a range.
bool pmu_filter_skips_branches(uint64_t filter);
bool pmu_filter_keeps_only_calls(uint64_t filter);
bool pmu_filter_saves_types(uint64_t filter);
// The filter as perf record -j spells it.
void pmu_put_filter(struct pmu_buffer *text, uint64_t filter);
