// Runs a single-threaded x86-64 program one instruction at a time, from its entry point, so that
// a simulator can see what tracing hardware would. Its addresses are the same in every run.
// Failures end the calling program, with status 77 where this machine cannot single-step.
#pragma once

#include <sys/types.h>

#include "libtrace/base/map.h"
#include "libtrace/insn/insn.h"

struct stepper_mapping {
    uint64_t start, size, offset;
    char *path;
};

struct stepper {
    pid_t pid;
    // The executable mappings at the entry point.
    PMU_VEC(struct stepper_mapping) mappings;
    int exit_status; // once it has ended

    int memory;
    uint64_t address; // of the next instruction
    struct pmu_decoder *decoder;
    PMU_SET(uint64_t) addresses; // beside `insns`
    pmu_insn_vec insns;
};

struct step {
    struct pmu_insn insn; // with run-time addresses
    uint64_t next;        // where control went
    // A branch other than a conditional one that fell through. A system call is not one.
    bool is_taken;
};

// `command` ends in NULL, and its first word is a path.
void stepper_start(struct stepper *stepper, char *const *command);
void stepper_deinit(struct stepper *stepper);

// Executes one instruction; a repeated string instruction counts once. False at the end.
bool stepper_step(struct stepper *stepper, struct step *step);
