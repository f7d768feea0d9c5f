// Machine instructions from bytes: length, kind and text. The host's own machine does not matter.
#pragma once

#include "libtrace/base/buffer.h"

enum pmu_isa {
    PMU_ISA_UNKNOWN, // nothing decodes
    PMU_ISA_X86,
    PMU_ISA_X86_64,
    PMU_ISA_ARM,
    PMU_ISA_THUMB,
    PMU_ISA_AARCH64,
    PMU_ISA_LIMIT,
};

// The instruction set of an ELF e_machine. `is_thumb` matters only for 32-bit ARM.
enum pmu_isa pmu_isa_of(uint32_t elf_machine, bool is_thumb);

enum pmu_insn_kind {
    PMU_INSN_UNDECODED, // bytes whose meaning is unknown
    PMU_INSN_OTHER,     // goes on to the next instruction
    PMU_INSN_JUMP,
    PMU_INSN_CALL,
    PMU_INSN_RETURN,
    PMU_INSN_SYSCALL, // or another software interrupt that comes back
    PMU_INSN_TRAP,    // does not come back: ud2, brk
};

struct pmu_insn {
    uint64_t address;
    uint64_t target; // of a direct jump or call
    uint32_t size;   // never 0
    enum pmu_insn_kind kind : 8;
    bool is_conditional : 1; // a jump, or on ARM also a call or return, that may fall through
    bool is_indirect : 1;    // a jump or call with no `target`
    bool is_far : 1;         // changes privilege or segment: syscall, iret, eret, far jumps
    bool reads_memory : 1, writes_memory : 1; // through an operand or the stack
    // The bytes are undecoded and `size` is a guess, so the next instruction may start elsewhere.
    bool is_size_unknown : 1;
};

typedef PMU_VEC(struct pmu_insn) pmu_insn_vec;

static inline bool pmu_insn_is_branch(const struct pmu_insn *insn)
{
    return insn->kind == PMU_INSN_JUMP || insn->kind == PMU_INSN_CALL ||
           insn->kind == PMU_INSN_RETURN;
}

static inline bool pmu_insn_has_target(const struct pmu_insn *insn)
{
    return (insn->kind == PMU_INSN_JUMP || insn->kind == PMU_INSN_CALL) && !insn->is_indirect;
}

// A decoder serves every instruction set, in one thread. It is cheap until it is used.
struct pmu_decoder;
struct pmu_decoder *pmu_decoder_create(void);
// One that may leave `reads_memory` and `writes_memory` unset, and is many times faster on x86.
struct pmu_decoder *pmu_flow_decoder_create(void);
void pmu_decoder_destroy(struct pmu_decoder *decoder);

// Little-endian machine code, and the address of its first byte.
struct pmu_machine_code {
    struct pmu_span bytes;
    uint64_t address;
    enum pmu_isa isa;
};

// The instruction at `address`, which must lie within the code. It never reaches past the code's
// end. Unless `text` is NULL, appends the instruction to it: AT&T syntax on x86, and undecoded
// bytes as ".byte" or ".inst".
// Thumb's IT blocks carry over from one call to the next if that is for the next address.
struct pmu_insn pmu_decode(struct pmu_decoder *decoder, const struct pmu_machine_code *code,
                           uint64_t address, struct pmu_buffer *text);

// The optional library that would decode an undecoded instruction, if this build lacks it; or NULL.
const char *pmu_library_lacking_for(const struct pmu_insn *insn, enum pmu_isa isa);

// Appends instructions that cover the code exactly. `starts` are addresses
// where an instruction is known to start, such as branch targets; it may be empty. Bytes of unknown
// length make one undecoded item that lasts until the next known start or direct branch target, so
// what follows is never decoded from the middle of an instruction.
void pmu_decode_all(struct pmu_decoder *decoder, const struct pmu_machine_code *code,
                    const uint64_t *starts, size_t start_count, pmu_insn_vec *insns);
