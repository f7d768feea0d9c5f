// A simulated ring of last branch records, sampled by taken branches, with the quirks of hardware.
#pragma once

#include "tests/support/lbr_recording.h"

enum {
    LBR_MAX_DEPTH = 64
};

enum lbr_quirk {
    LBR_DOUBLED = 1 << 0,    // Skylake repeats the newest entry
    LBR_INTERRUPTS = 1 << 1, // a user-only stack keeps the return from the kernel
    LBR_HIDDEN = 1 << 2,     // BRBE logs an interrupt with zeros for the kernel's side
    LBR_UNFILLED = 1 << 3,   // a context switch wipes the ring
    LBR_UNTIMED = 1 << 4,    // some entries have no cycles
    LBR_SATURATED = 1 << 5,  // some have too many
    LBR_WRONG_PATH = 1 << 6, // AMD logs speculated branches
    LBR_ABORTS = 1 << 7,     // a transaction rolls back
    LBR_FUSED = 1 << 8,      // AMD names the instruction before a conditional branch
    LBR_NO_CYCLES = 1 << 9,  // as before Skylake
};

// The quirk of that name; ends the program if there is none.
unsigned lbr_quirk_named(const char *name);

// Set the first group of fields and zero the rest.
struct lbr_ring {
    struct lbr_recording *recording;
    size_t depth;
    unsigned quirks;
    // The sampling period is drawn at random around the recording's. Without this, and with a
    // period of one less than the depth, each range is sampled exactly once.
    bool is_dithered;
    uint64_t seed;

    struct perf_branch entries[LBR_MAX_DEPTH]; // newest first
    uint64_t since_sample, next_sample;
};

// Logs a taken branch. `before` is the instruction that ran before it, or 0 if that was a branch.
void lbr_ring_log(struct lbr_ring *ring, struct perf_branch branch, uint64_t before);

// Tells of any other instruction, about to run, at which an interrupt or abort may strike.
void lbr_ring_pass(struct lbr_ring *ring, uint64_t address);

// Samples the branches that no sample has had.
void lbr_ring_flush(struct lbr_ring *ring);
