// What the decoders of the instruction sets share. Private to this folder.
#pragma once

#include <capstone/capstone.h>

#include "libtrace/insn/insn.h"

// The names that Capstone 6 changed.
#if CS_API_MAJOR < 6
#define CS_ARCH_AARCH64 CS_ARCH_ARM64
#define ARMCC_AL ARM_CC_AL
#define ARMCC_UNDEF ARM_CC_INVALID
#endif

// Capstone, opened for one instruction set.
struct pmu_engine {
    csh handle;
    cs_insn *last;         // what pmu_engine_decode() found; NULL until the engine is open
    uint64_t next_address; // after the last instruction
};

// One instruction to decode. `insn` arrives undecoded, with its address set.
struct pmu_insn_request {
    struct pmu_engine *engine;
    enum pmu_isa isa;
    const uint8_t *bytes;
    size_t available; // at least 1
    struct pmu_insn *insn;
    struct pmu_buffer *text; // or NULL
};

// Capstone's reading of the bytes, or NULL.
const cs_insn *pmu_engine_decode(const struct pmu_insn_request *request);

// Takes the size and text of Capstone's reading, as an instruction of no special kind.
void pmu_accept_reading(const struct pmu_insn_request *request, const cs_insn *reading);

bool pmu_reading_starts(const cs_insn *reading, const char *mnemonic_prefix);

// Each sets at least the size, which may exceed what is available.
void pmu_decode_x86(const struct pmu_insn_request *request);
void pmu_decode_arm(const struct pmu_insn_request *request);
void pmu_decode_aarch64(const struct pmu_insn_request *request);

// Only for instructions that have a shape, below. False if Zydis cannot decode the instruction, or
// is not built in.
bool pmu_zydis_decode(const struct pmu_insn_request *request);

// Finds no text and no use of memory. False for all but the common instructions.
bool pmu_x86_skim(const struct pmu_insn_request *request);

enum {
    PMU_X86_MAX_SIZE = 15,
    // Bytes are copied to a window of this size, to be read without asking how many there are.
    PMU_X86_WINDOW_SIZE = 2 * PMU_X86_MAX_SIZE,
};

// The size of a ModRM byte, with the SIB byte and the displacement that it calls for.
static inline uint32_t pmu_x86_operand_size(const uint8_t *modrm, bool has_16_bit_addresses)
{
    static const uint8_t displacements[4] = {0, 1, 4, 0};
    unsigned mod = modrm[0] >> 6, rm = modrm[0] & 7;
    if (has_16_bit_addresses)
        return 1 + (mod == 0 && rm == 6 ? 2 : mod % 3);
    // Without a branch, as none of this can be guessed.
    unsigned has_sib = (rm == 4) & (mod != 3), base = modrm[has_sib] & 7;
    return 1 + has_sib + displacements[mod] + 4U * ((mod == 0) & (base == 5));
}

// What the encoding alone says of an x86 instruction that is no branch.
struct pmu_x86_shape {
    uint32_t size;  // 0 unless it is in one of the opcode maps where new instructions appear
    bool is_vector; // VEX, EVEX or XOP
};

struct pmu_x86_shape pmu_x86_shape_of(const uint8_t *bytes, size_t available, bool is_64_bit);
