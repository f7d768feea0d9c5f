// The control flow in some or all of the stacks: its taken branches and its ranges, validated
// against the code, with all that is impossible dropped and counted.
#pragma once

#include "libtrace/aggregate/histogram.h"
#include "libtrace/code/decoded.h"
#include "libtrace/reports/branches/profile.h"

enum {
    PMU_LONGEST_RANGE = 1024 * 1024,
    // A repeat of the newest entry that would make a longer loop is taken for a doubled entry,
    // unless the code shows otherwise.
    PMU_LONGEST_REPEAT = 4096,
};

enum pmu_branch_kind {
    PMU_KIND_UNKNOWN,
    PMU_KIND_CONDITIONAL,
    PMU_KIND_JUMP,
    PMU_KIND_INDIRECT_JUMP,
    PMU_KIND_CALL,
    PMU_KIND_INDIRECT_CALL,
    PMU_KIND_RETURN,
    PMU_KIND_SYSCALL,
    PMU_KIND_SYSTEM_RETURN,
    PMU_KIND_INTERRUPT, // no branch at all
};

// NULL for an unknown kind.
const char *pmu_branch_kind_name(enum pmu_branch_kind kind);

// Why an entry or a range is not used.
enum pmu_drop {
    PMU_KEPT,
    PMU_DROP_DOUBLED,
    PMU_DROP_HIDDEN,
    PMU_DROP_ABORTED,
    PMU_DROP_INTERRUPTED,
    PMU_DROP_PRIVILEGE,
    PMU_DROP_CROSS_MODULE,
    PMU_DROP_BACKWARD,
    PMU_DROP_TOO_LONG,
    PMU_DROP_THROUGH_BRANCH,
    PMU_DROP_NO_BRANCH,
    PMU_DROP_LIMIT,
};

struct pmu_outcomes {
    uint64_t count;
    uint64_t judged; // of those, the ones whose prediction is known
    uint64_t mispredicts;
};

static inline void pmu_outcomes_add(struct pmu_outcomes *sum, struct pmu_outcomes more)
{
    sum->count += more.count;
    sum->judged += more.judged;
    sum->mispredicts += more.mispredicts;
}

// A taken branch and its target.
struct pmu_transfer {
    pmu_id from, to; // locations
    enum pmu_branch_kind kind;
    bool is_conditional; // on ARM, a call or return may be
    struct pmu_outcomes taken, not_taken;
    uint64_t timed, cycles; // of the taken entries, each since the entry before it
    // For PMU_DETAIL_OUTCOMES: the part of `taken` from stacks that hold branches not taken too.
    struct pmu_outcomes taken_of_all;
};

// The entries of an edge that have one number of cycles.
struct pmu_timed_entries {
    pmu_id edge;
    uint16_t cycles; // 0 if unknown or saturated
    struct pmu_outcomes taken;
};

// Executions of a range that have the same edge into it and the same cycles.
struct pmu_timing {
    uint64_t count : 48, cycles : 16;
    pmu_id entry : 30;          // an edge
    unsigned entry_outcome : 2; // PMU_BRANCH_MISPREDICTED, PMU_BRANCH_PREDICTED or 0
    uint32_t next;              // of its range; 0 after the last
};

enum {
    PMU_OUTCOMES = 3 // any, PMU_BRANCH_MISPREDICTED and PMU_BRANCH_PREDICTED
};

// Straight-line code from the target of one taken branch through the next.
struct pmu_flow_range {
    pmu_id start, end; // locations
    pmu_id module;
    enum pmu_drop drop;
    uint64_t start_offset, end_offset;
    uint32_t insns, blocks;    // 0 if the code is unknown
    bool has_syscall;          // and so is never timed
    uint32_t first_timing;     // they are in no order
    struct pmu_outcomes taken; // of the branch that ends it
    uint64_t resumed; // the executions that began with a return, or came from another module
    uint64_t timed, saturated, cycles;
};

// How many ranges run through the offsets from here to the next of these.
struct pmu_coverage {
    uint64_t offset, count;
    pmu_id module;
};

struct pmu_outcome_counts {
    uint64_t of[PMU_OUTCOMES];
};

typedef PMU_VEC(const struct pmu_source_tallies *) pmu_source_list;

struct pmu_flow {
    pmu_source_list sources;
    struct pmu_merged_catalog *merged;
    const struct pmu_run *run; // the merged catalog's
    struct pmu_code_reader *code;
    enum pmu_branch_detail detail;
    bool has_ranges;
    bool is_by_execution; // all its events sample taken branches

    PMU_VEC(struct pmu_transfer) transfers; // by edge; those not seen have a count of 0
    pmu_u32_vec true_edge;                  // by edge: what it stands for, usually itself
    PMU_VEC(struct pmu_flow_range) ranges;  // the kept ones, by module, start and end
    PMU_VEC(struct pmu_coverage) coverage;  // by module and offset
    PMU_VEC(struct pmu_timing) timings;
    PMU_VEC(struct pmu_timed_entries) timed_entries; // for PMU_DETAIL_EDGE_CYCLES; may repeat

    // By cycles, and all 0 between calls of pmu_range_histograms().
    PMU_VEC(struct pmu_outcome_counts) bins;
    pmu_u64_vec used_bins; // as bits

    uint64_t entries_dropped[PMU_DROP_LIMIT], ranges_dropped[PMU_DROP_LIMIT];
    uint64_t counters[PMU_STACK_COUNTERS];
    uint64_t filtered_stacks; // those whose branch filter leaves no ranges
};

// `sources` is NULL for all. Finds ranges only if `detail` needs them. May add locations and edges
// to the merged catalog.
void pmu_flow_init(struct pmu_flow *flow, struct pmu_branch_profile *profile,
                   struct pmu_code_reader *code, const pmu_source_list *sources,
                   enum pmu_branch_detail detail);
void pmu_flow_deinit(struct pmu_flow *flow);

// The number of ranges that run through an offset.
uint64_t pmu_flow_executed(const struct pmu_flow *flow, pmu_id module, uint64_t offset);

// The position of the first range that starts at or after an offset of a module.
size_t pmu_flow_first_range(const struct pmu_flow *flow, pmu_id module, uint64_t offset);

// The cycles of a range, by the outcome of the edge into it.
void pmu_range_histograms(const struct pmu_flow *flow, const struct pmu_flow_range *range,
                          struct pmu_histogram histograms[PMU_OUTCOMES]);

// Of all its cycles. It must have been timed.
uint64_t pmu_range_quantile(const struct pmu_flow *flow, const struct pmu_flow_range *range,
                            unsigned percent);

// Adds the flow's totals to the notes.
void pmu_flow_account(const struct pmu_flow *flow, struct pmu_notes *notes);
// Warns if the totals of all flows show that many ranges were impossible.
void pmu_warn_of_dropped_ranges(struct pmu_notes *notes);
// For output that no person reads: fails if so many were that the rest cannot be trusted.
PMU_MUST_CHECK struct pmu_error *pmu_check_dropped_ranges(struct pmu_notes *notes);
