// Follows one stream of Intel PT through the code. The trace holds only what the code does not
// tell, so where code is missing, the path is lost until the trace next gives a whole address.
#pragma once

#include "libtrace/trace/pt_packets.h"
#include "libtrace/trace/pt_rows.h"

#if PMU_WITH_IPT

enum {
    PMU_PT_RETURN_STACK = 64 // as deep as the hardware's
};

// The return addresses of the calls that the path has seen, in a ring.
struct pmu_pt_returns {
    uint64_t at[PMU_PT_RETURN_STACK];
    unsigned top, count;
};

// Where a thread last left its own code for the kernel, which may have to be passed over.
struct pmu_pt_kernel_entry {
    uint64_t ip; // at which it should come back; 0 once it has
    pmu_id thread;
    struct pmu_pt_returns returns;
};

// What all streams share.
struct pmu_pt {
    struct pmu_decoding *decoding;
    struct pmu_pt_setup setup;
    struct pmu_pt_code code;
    struct pmu_pt_events events;
    // By thread whose tracing is paused: where it should go on, and where that range started.
    struct pmu_map paused_at, paused_range;
    uint64_t overflows, skipped_branches;
    bool has_guests;
};

// Set `pt` and `rows` in a zeroed one.
struct pmu_pt_walk {
    struct pmu_pt *pt;
    struct pmu_pt_rows rows;
    struct pmu_pt_packets packets;
    const struct pmu_task *task;
    uint64_t valid_until; // the offset of the last PSB that the path agreed with

    uint64_t ip; // 0 while tracing is off or the path is lost
    bool is_32_bit;
    bool is_in_guest; // whose addresses mean nothing in the host's mappings
    bool is_in_transaction, has_aborted;
    struct pmu_pt_returns returns;
    struct pmu_pt_kernel_entry kernel_entry;
    uint32_t unconfirmed_blocks; // since the trace last decided a branch
    bool is_range_stamped;       // the cycles at which the range began are known
    uint64_t range_cycles;
};

// Takes up the path at an address, or at none, knowing nothing of what came before.
void pmu_pt_restart(struct pmu_pt_walk *walk, uint64_t ip);

// Goes through one block or event. Returns 0 or a negative pt_error_code.
int pmu_pt_step(struct pmu_pt_walk *walk);

#endif
