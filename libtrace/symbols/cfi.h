// One step of unwinding: libdw finds the rules for an address, and this applies them to the
// registers and the stack dump of a sample.
#pragma once

#include <elfutils/libdw.h>

#include "libtrace/base/span.h"

enum {
    PMU_MAX_REGISTERS = 32
};

// Registers go by DWARF's numbers here.
struct pmu_abi {
    uint32_t machine; // ELF's
    unsigned word_size, register_count;
    unsigned stack_pointer, frame_pointer;
    uint64_t address_mask; // takes a signature or the Thumb bit off a return address
    unsigned perf_pc;
    const uint8_t *perf_numbers; // of each register; NULL where they are DWARF's
};

// The ABI of a process with words of this size on a machine, as uname names it; or NULL.
const struct pmu_abi *pmu_abi_of(const char *arch, unsigned word_size);

struct pmu_thread_state {
    const struct pmu_abi *abi;
    uint64_t pc, registers[PMU_MAX_REGISTERS];
    uint64_t known;      // a bit for each register
    bool is_interrupted; // `pc` is an instruction to come, not a return address
    struct pmu_span stack;
    uint64_t stack_address;
    bool is_swapped;
};

// Starts from a sample's registers, which are perf's by `mask`. False if it lacks the pc or stack.
bool pmu_load_registers(struct pmu_thread_state *state, struct pmu_span words, uint64_t mask);

// AArch64's link register, x30, has this number for both perf and DWARF.
enum {
    PMU_LINK_REGISTER = 30
};

// Reads the return address in the link register, if the sample has it.
bool pmu_load_link_register(const struct pmu_abi *abi, struct pmu_span words, uint64_t mask,
                            uint64_t *address);

// Whether a function has yet to save its return address, or has restored it.
bool pmu_returns_by_link_register(Dwarf_Frame *rules);

enum pmu_step {
    PMU_STEP_TAKEN,
    PMU_STEP_OUTERMOST,
    PMU_STEP_STUCK, // the dump ends, or the rules cannot be followed
};

// These make the state that of the caller.
enum pmu_step pmu_step_by_rules(struct pmu_thread_state *state, Dwarf_Frame *rules);
enum pmu_step pmu_step_by_frame_pointer(struct pmu_thread_state *state);
