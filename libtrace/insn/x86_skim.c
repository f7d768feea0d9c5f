// The length and kind of the everyday x86 instructions, from their opcodes alone. Following the
// control flow needs no more, and a disassembler takes ten times as long.
#include "libtrace/base/cursor.h"
#include "libtrace/insn/decoder.h"

enum {
    ESCAPE = 0x0f,
    OPERAND_SIZE_PREFIX = 0x66,
    REX_W = 8,
};

// A letter for each opcode, in rows of 16. A word has 2 or 4 bytes, by the operand size.
//   .  no operand bytes    b  a byte            w  a word             q  a word, or 8 bytes
//   m  a ModRM operand     B  that and a byte   W  that and a word    g  see form_in_group()
//   i  a short branch      I  a near branch     j  a short jump       J  a near jump
//   c  a call              r  a return          p  a prefix           -  for the disassembler
static const char plain_forms[] = "mmmmbw--mmmmbw--"
                                  "mmmmbw--mmmmbw--"
                                  "mmmmbw--mmmmbwp-"
                                  "mmmmbw--mmmmbwp-"
                                  "................"
                                  "................"
                                  "---mppp-wWbB----"
                                  "iiiiiiiiiiiiiiii"
                                  "BW-Bmmmmmmmm-g--"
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

// Where the ModRM byte is part of the opcode. C is an indirect call, and X an indirect jump.
static char form_in_group(uint8_t opcode, uint8_t modrm)
{
    unsigned member = modrm >> 3 & 7;
    switch (opcode) {
    case 0x8d: // lea, whose operand must be in memory
        return modrm >> 6 == 3 ? '-' : 'm';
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

static uint32_t size_after_opcode(char form, const uint8_t *at, uint32_t word_size, bool is_wide)
{
    switch (form) {
    case '.':
    case 'r':
        return 0;
    case 'b':
    case 'i':
    case 'j':
        return 1;
    case 'q':
        return is_wide ? sizeof(uint64_t) : word_size;
    case 'w':
    case 'c':
    case 'I':
    case 'J':
        return word_size;
    default:
        return pmu_x86_operand_size(at, false) + (form == 'B' ? 1 : form == 'W' ? word_size : 0);
    }
}

static enum pmu_insn_kind kind_of(char form)
{
    if (form == 'i' || form == 'I' || form == 'j' || form == 'J' || form == 'X')
        return PMU_INSN_JUMP;
    if (form == 'c' || form == 'C')
        return PMU_INSN_CALL;
    return form == 'r' ? PMU_INSN_RETURN : PMU_INSN_OTHER;
}

bool pmu_x86_skim(const struct pmu_insn_request *request)
{
    uint8_t window[PMU_X86_WINDOW_SIZE] = {0};
    if (request->available >= PMU_X86_MAX_SIZE + 1)
        memcpy(window, request->bytes, PMU_X86_MAX_SIZE + 1); // a constant size is much faster
    else
        memcpy(window, request->bytes, request->available);
    const uint8_t *at = window;
    bool is_narrow = false, is_wide = false;
    for (; plain_forms[*at] == 'p'; at++)
        is_narrow |= *at == OPERAND_SIZE_PREFIX;
    if (request->isa == PMU_ISA_X86_64 && *at >> 4 == 4) {
        is_wide = *at++ & REX_W;
        if (*at >> 4 == 4)
            return false;
    }
    uint8_t opcode = *at++;
    char form = (opcode == ESCAPE ? escaped_forms + *at++ : plain_forms + opcode)[0];
    if (form == 'g')
        form = form_in_group(opcode, *at);
    enum pmu_insn_kind kind = kind_of(form);
    uint32_t rest = size_after_opcode(form, at, is_narrow && !is_wide ? 2 : 4, is_wide);
    uint32_t size = (uint32_t)(at - window) + rest;
    // CPUs differ on branches with a narrow operand.
    if (form == '-' || form == 'p' || size > PMU_X86_MAX_SIZE ||
        (is_narrow && kind != PMU_INSN_OTHER))
        return false;

    struct pmu_insn *insn = request->insn;
    insn->size = size;
    insn->kind = kind;
    insn->is_conditional = form == 'i' || form == 'I';
    insn->is_indirect = form == 'C' || form == 'X';
    if (pmu_insn_has_target(insn)) {
        struct pmu_cursor operand = pmu_cursor_little_endian(pmu_span(at, rest));
        int32_t distance = rest == 1 ? (int8_t)*at : (int32_t)pmu_read_u32(&operand);
        insn->target = insn->address + size + (uint64_t)distance;
    }
    return true;
}
