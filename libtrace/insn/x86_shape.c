// The length of x86 instructions that are newer than the disassembler. In the opcode maps where
// such instructions appear, the length follows from a few rules, whatever the instruction means.
#include "libtrace/insn/decoder.h"

enum {
    ESCAPE = 0x0f,
    ADDRESS_SIZE_PREFIX = 0x67,
    EVEX = 0x62,
    XOP = 0x8f,
    VEX3 = 0xc4,
    VEX2 = 0xc5,
    VZEROUPPER = 0x77,
};

enum opcode_map {
    MAP_0F = 1,
    MAP_0F38 = 2,
    MAP_0F3A = 3,
    MAP_FP16_5 = 5,
    MAP_FP16_6 = 6,
    MAP_XOP_8 = 8,
    MAP_XOP_9 = 9,
    MAP_XOP_10 = 10,
};

static bool is_one_of(uint8_t byte, const char *set)
{
    return byte && strchr(set, byte);
}

static bool is_prefix(uint8_t byte, bool is_64_bit)
{
    return is_one_of(byte, "\x26\x2e\x36\x3e\x64\x65\x66\x67\xf0\xf2\xf3") ||
           (is_64_bit && byte >> 4 == 4);
}

// False for a map whose rules are not known.
static bool find_immediate_size(unsigned map, uint8_t opcode, uint32_t *size)
{
    switch (map) {
    case MAP_0F:
        *size = is_one_of(opcode, "\x70\x71\x72\x73\xc2\xc4\xc5\xc6");
        return true;
    case MAP_0F38:
    case MAP_FP16_5:
    case MAP_FP16_6:
    case MAP_XOP_9:
        *size = 0;
        return true;
    case MAP_0F3A:
    case MAP_XOP_8:
        *size = 1;
        return true;
    case MAP_XOP_10:
        *size = 4;
        return true;
    default:
        return false;
    }
}

struct opening {
    uint32_t size; // of what comes between the prefixes and the opcode
    unsigned map;  // 0 if the rules do not cover the instruction
    bool is_vector;
};

static struct opening opening_of(const uint8_t *at, bool is_64_bit)
{
    // In 32-bit code these first bytes are old instructions, unless a register operand follows.
    bool may_be_vector = is_64_bit || at[1] >> 6 == 3;
    if (at[0] == VEX2 && may_be_vector)
        return (struct opening){2, MAP_0F, true};
    if ((at[0] == VEX3 && may_be_vector) || (at[0] == XOP && (at[1] & 0x1f) >= MAP_XOP_8))
        return (struct opening){3, at[1] & 0x1fU, true};
    if (at[0] == EVEX && may_be_vector)
        return (struct opening){4, at[1] & 7U, true};
    if (at[0] != ESCAPE)
        return (struct opening){0};
    if (at[1] == 0x38 || at[1] == 0x3a)
        return (struct opening){2, at[1] == 0x38 ? MAP_0F38 : MAP_0F3A};
    // The groups of system instructions, hints and fences, and ud1.
    if (is_one_of(at[1], "\x01\x0d\x18\x19\x1a\x1b\x1c\x1d\x1e\x1f\xae\xb9\xc7"))
        return (struct opening){1, MAP_0F};
    return (struct opening){0};
}

struct pmu_x86_shape pmu_x86_shape_of(const uint8_t *bytes, size_t available, bool is_64_bit)
{
    uint8_t window[PMU_X86_WINDOW_SIZE] = {0};
    memcpy(window, bytes, PMU_MIN(available, (size_t)PMU_X86_MAX_SIZE));

    uint32_t size = 0;
    bool has_16_bit_addresses = false;
    for (; is_prefix(window[size], is_64_bit); size++)
        has_16_bit_addresses |= !is_64_bit && window[size] == ADDRESS_SIZE_PREFIX;

    struct opening opening = opening_of(window + size, is_64_bit);
    size += opening.size;
    uint8_t opcode = window[size++];
    uint32_t immediate_size = 0;
    if (!find_immediate_size(opening.map, opcode, &immediate_size))
        return (struct pmu_x86_shape){0};
    if (opening.map != MAP_0F || opcode != VZEROUPPER)
        size += pmu_x86_operand_size(window + size, has_16_bit_addresses) + immediate_size;
    return (struct pmu_x86_shape){size <= PMU_X86_MAX_SIZE ? size : 0, opening.is_vector};
}
