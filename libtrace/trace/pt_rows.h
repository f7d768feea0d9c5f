// Turns the path that a processor trace took into samples. The path is cut into slices, and each
// becomes a branch stack and a sample for every instruction in it, weighted by how often it ran.
#pragma once

#include "libtrace/trace/pt_code.h"

enum pmu_pt_event {
    PMU_PT_INSTRUCTIONS,
    PMU_PT_CYCLES,
    PMU_PT_BRANCHES,
    PMU_PT_STACKS,
    PMU_PT_EVENTS,
};

enum {
    PMU_PT_INTERRUPT = 12 // as a type of branch: PERF_BR_IRQ, which older headers lack
};

#define PMU_PT_COLUMNS (PMU_DECODED_COLUMNS | PMU_BRANCH_FIELDS)

// Gives the id of each event, or none, and tells whether the catalog has any.
bool pmu_pt_find_events(const struct pmu_catalog *catalog, pmu_id ids[PMU_PT_EVENTS]);

// What all streams share. Set the first four in a zeroed one.
struct pmu_pt_events {
    struct pmu_decoding *decoding;
    const struct pmu_pt_code *code;
    bool is_timed, has_cycles;
    pmu_id ids[PMU_PT_EVENTS]; // added when they first have a sample
    pmu_u64_vec weights;       // by location; all 0 between slices
    pmu_u32_vec weighted;
};

struct pmu_pt_branch {
    pmu_id edge;
    uint32_t cycles;
    uint64_t flags;
};

// One stream's. Set `events` and `stream` in a zeroed one.
struct pmu_pt_rows {
    struct pmu_pt_events *events;
    const struct pmu_trace_stream *stream;
    // The decoder keeps these up to date. It ends the slice before it changes the thread.
    pmu_id thread;
    uint64_t time;
    pmu_id range_start; // where the path last landed; none if that is unknown

    pmu_id first_start; // of the slice's oldest range
    PMU_VEC(struct pmu_pt_branch) branches;
    PMU_VEC(struct pmu_pt_insn_run) insn_runs;
    PMU_VEC(struct pmu_pt_insn_run)
    awaiting_cycles; // since cycles were last added; they outlast a slice
    PMU_VEC(struct pmu_pt_cycle_share) cycle_shares;
    // Samples wait here until the trace proves to be valid.
    struct pmu_batch held;
};

void pmu_pt_events_deinit(struct pmu_pt_events *events);
void pmu_pt_rows_deinit(struct pmu_pt_rows *rows);

// The first `count` instructions of a block ran.
void pmu_pt_add_insns(struct pmu_pt_rows *rows, const struct pmu_pt_block *block, uint32_t count);
// `to` is none if it is unknown.
void pmu_pt_add_branch(struct pmu_pt_rows *rows, pmu_id from, pmu_id to, uint32_t cycles,
                       uint64_t flags);
// The trace does not tell which instructions took the cycles, so they are spread evenly over those
// that ran since the last call. If none did, they go to `location`.
void pmu_pt_add_cycles(struct pmu_pt_rows *rows, pmu_id location, uint64_t cycles);

void pmu_pt_end_slice(struct pmu_pt_rows *rows);
// The next range starts at a location that the last branch did not lead to.
void pmu_pt_start_range(struct pmu_pt_rows *rows, pmu_id start);

// These end the slice, and pass on or forget all that is held.
void pmu_pt_commit(struct pmu_pt_rows *rows);
void pmu_pt_discard(struct pmu_pt_rows *rows);
