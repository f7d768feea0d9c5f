// Writes the packets that a processor would for Intel PT. It shares nothing with the decoder.
#pragma once

#include "libtrace/base/buffer.h"

enum {
    PT_RETURN_STACK = 64,
    PT_MOST_DEFERRED = 4,
};

// Set the flags in a zeroed one, and keep `clock` up to date: it is both ticks and cycles.
struct pt_writer {
    bool has_cycles;
    bool defers_targets; // until the packet of outcomes that is open has been written
    uint64_t clock;
    struct pmu_buffer bytes;

    uint64_t stamped, last_ip;
    unsigned outcomes; // that wait, after a leading 1; or 0
    uint64_t returns[PT_RETURN_STACK];
    size_t return_count;
    uint64_t deferred[PT_MOST_DEFERRED];
    size_t deferred_count;
};

// `ip` is 0 while tracing is off.
void pt_put_psb(struct pt_writer *encoder, uint64_t ip);
void pt_put_enable(struct pt_writer *encoder, uint64_t ip);
// At a system call if `interrupted_ip` is 0.
void pt_put_disable(struct pt_writer *encoder, uint64_t interrupted_ip);
void pt_put_interrupt(struct pt_writer *encoder, uint64_t interrupted_ip, uint64_t handler);
// A guest starts at `ip`, and is interrupted at `ip` for the host's `handler`.
void pt_put_guest_entry(struct pt_writer *encoder, uint64_t ip);
void pt_put_guest_exit(struct pt_writer *encoder, uint64_t ip, uint64_t handler);
void pt_put_overflow(struct pt_writer *encoder, uint64_t resumed_ip);
void pt_put_outcome(struct pt_writer *encoder, bool is_taken);
void pt_put_target(struct pt_writer *encoder, uint64_t ip);
// One that is never deferred: a system call, or the way back from the kernel.
void pt_put_far_target(struct pt_writer *encoder, uint64_t ip);
void pt_note_call(struct pt_writer *encoder, uint64_t return_address);
void pt_put_return(struct pt_writer *encoder, uint64_t ip);
