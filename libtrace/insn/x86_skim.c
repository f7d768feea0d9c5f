// The length and kind of the everyday x86 instructions, from their opcodes alone. Following the
// control flow needs no more, and a disassembler takes ten times as long.
#include "libtrace/base/cursor.h"
#include "libtrace/insn/decoder.h"

enum {
    ESCAPE = 0x0f,
    OPERAND_SIZE_PREFIX = 0x66,
    REX_W = 8,
    LEA = 0x8d,
};

// What follows an opcode, by a letter.
static const struct form {
    enum pmu_insn_kind kind : 8;
    bool has_modrm;
    uint8_t
        sizes[4]; // of the immediate: as it is, with a prefix for 16 bits, with REX.W, with both
    bool is_conditional, is_direct;
} forms[128] = {
    ['.'] = {PMU_INSN_OTHER},
    ['b'] = {PMU_INSN_OTHER, false, {1, 1, 1, 1}},
    ['w'] = {PMU_INSN_OTHER, false, {4, 2, 4, 4}},
    ['q'] = {PMU_INSN_OTHER, false, {4, 2, 8, 8}},
    ['m'] = {PMU_INSN_OTHER, true},
    ['B'] = {PMU_INSN_OTHER, true, {1, 1, 1, 1}},
    ['W'] = {PMU_INSN_OTHER, true, {4, 2, 4, 4}},
    ['i'] = {PMU_INSN_JUMP, false, {1, 1, 1, 1}, .is_conditional = true, .is_direct = true},
    ['I'] = {PMU_INSN_JUMP, false, {4, 4, 4, 4}, .is_conditional = true, .is_direct = true},
    ['j'] = {PMU_INSN_JUMP, false, {1, 1, 1, 1}, .is_direct = true},
    ['J'] = {PMU_INSN_JUMP, false, {4, 4, 4, 4}, .is_direct = true},
    ['X'] = {PMU_INSN_JUMP, true},
    ['c'] = {PMU_INSN_CALL, false, {4, 4, 4, 4}, .is_direct = true},
    ['C'] = {PMU_INSN_CALL, true},
    ['r'] = {PMU_INSN_RETURN},
};

// The letter of each opcode, in rows of 16. Besides those above, p is a prefix, g is for
// form_in_group(), and - for the disassembler.
static const char plain_forms[] = "mmmmbw--mmmmbw--"
                                  "mmmmbw--mmmmbw--"
                                  "mmmmbw--mmmmbwp-"
                                  "mmmmbw--mmmmbwp-"
                                  "................"
                                  "................"
                                  "---mppp-wWbB----"
                                  "iiiiiiiiiiiiiiii"
                                  "BW-Bmmmmmmmm-m--"
                                  "..........------"
                                  "----....bw......"
                                  "bbbbbbbbqqqqqqqq"
                                  "BB-r--gg-.------"
                                  "mmmm------------"
                                  "--------cJ-j----"
                                  "--pp--gg-------g";
static const char escaped_forms[] = "----------------"
                                    "mmmmmmmm-------m"
                                    "--------mmmmmmmm"
                                    "----------------"
                                    "mmmmmmmmmmmmmmmm"
                                    "mmmmmmmmmmmmmmmm"
                                    "mmmmmmmmmmmmmmmm"
                                    "BBBBmmm-------mm"
                                    "IIIIIIIIIIIIIIII"
                                    "mmmmmmmmmmmmmmmm"
                                    "---mBm-----mBm-m"
                                    "mm-m--mmm-Bmmmmm"
                                    "mmBmBBB-........"
                                    "mmmmmmmmmmmmmmmm"
                                    "mmmmmmmmmmmmmmmm"
                                    "mmmmmmmmmmmmmmm-";

// Where the ModRM byte is part of the opcode.
static char form_in_group(uint8_t opcode, uint8_t modrm)
{
    unsigned member = modrm >> 3 & 7;
    switch (opcode) {
    case 0xc6:
        return "B-------"[member];
    case 0xc7:
        return "W-------"[member];
    case 0xf6:
        return "B-mmmmmm"[member];
    case 0xf7:
        return "W-mmmmmm"[member];
    default:
        return "mmC-X-m-"[member];
    }
}

// It has few branches, as the next instruction cannot be guessed.
bool pmu_x86_skim(const struct pmu_insn_request *request)
{
    uint8_t window[PMU_X86_WINDOW_SIZE];
    const uint8_t *start = request->bytes;
    if (request->available < sizeof(window))
        start = memcpy(memset(window, 0, sizeof(window)), start, request->available);
    const uint8_t *at = start;
    unsigned is_narrow = false, is_64_bit = request->isa == PMU_ISA_X86_64;
    for (; plain_forms[*at] == 'p' && at < start + PMU_X86_MAX_SIZE; at++)
        is_narrow |= *at == OPERAND_SIZE_PREFIX;
    unsigned has_rex = is_64_bit & (*at >> 4 == 4), is_wide = has_rex & !!(*at & REX_W);
    at += has_rex;
    uint8_t opcode = *at;
    unsigned is_escaped = opcode == ESCAPE;
    static const char *const tables[] = {plain_forms, escaped_forms};
    char letter = tables[is_escaped][at[is_escaped]];
    at += 1 + is_escaped;
    if (letter == 'g')
        letter = form_in_group(opcode, *at);
    const struct form *form = &forms[(size_t)letter];
    uint32_t immediate = form->sizes[is_narrow + 2 * is_wide];
    uint32_t size =
        (uint32_t)(at - start) + form->has_modrm * pmu_x86_operand_size(at, false) + immediate;
    // CPUs differ on branches with a narrow operand.
    if (!form->kind | (size > PMU_X86_MAX_SIZE) | (is_narrow & (form->kind != PMU_INSN_OTHER)) |
        (has_rex & (opcode >> 4 == 4)) | ((opcode == LEA) & (*at >> 6 == 3)))
        return false;

    struct pmu_cursor operand = pmu_cursor_little_endian(pmu_span(at, sizeof(uint32_t)));
    const int32_t distances[] = {(int32_t)pmu_read_u32(&operand), (int8_t)*at};
    uint64_t address = request->insn->address;
    *request->insn =
        (struct pmu_insn){address,
                          form->is_direct * (address + size + (uint64_t)distances[immediate == 1]),
                          size,
                          form->kind,
                          form->is_conditional,
                          .is_indirect = form->has_modrm & (form->kind != PMU_INSN_OTHER)};
    return true;
}
