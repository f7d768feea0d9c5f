// x86 and x86-64. Capstone reads the classic instructions. It misses or misreads many vector
// instructions, so those go to Zydis if it is built in, and are checked by their shape if not.
#include "libtrace/insn/decoder.h"

enum {
    PLAIN_FENCE_SIZE = 3
};

static bool is_in_group(const cs_insn *reading, uint8_t group)
{
    return memchr(reading->detail->groups, group, reading->detail->groups_count) != NULL;
}

static bool starts_with_any(const cs_insn *reading, const char *const *prefixes)
{
    // A prefix such as "rep" or "lock" comes before the mnemonic proper.
    const char *space = strrchr(reading->mnemonic, ' ');
    struct pmu_span mnemonic = pmu_span_of(space ? space + 1 : reading->mnemonic);
    for (; *prefixes; prefixes++)
        if (pmu_span_starts(mnemonic, *prefixes))
            return true;
    return false;
}

static enum pmu_insn_kind kind_of(const cs_insn *reading)
{
    switch (reading->id) {
    case X86_INS_LOOP:
    case X86_INS_LOOPE:
    case X86_INS_LOOPNE:
    case X86_INS_LJMP:
        return PMU_INSN_JUMP;
    case X86_INS_SYSCALL:
    case X86_INS_SYSENTER:
    case X86_INS_INT:
        return PMU_INSN_SYSCALL;
    case X86_INS_INT3:
        return PMU_INSN_TRAP;
    case X86_INS_XBEGIN: // its target is reached only by an abort
        return PMU_INSN_OTHER;
    default:
        break;
    }
    if (pmu_reading_starts(reading, "ud")) // their ids differ between Capstone 4 and 5
        return PMU_INSN_TRAP;
    if (is_in_group(reading, CS_GRP_CALL))
        return PMU_INSN_CALL;
    if (is_in_group(reading, CS_GRP_RET) || is_in_group(reading, CS_GRP_IRET))
        return PMU_INSN_RETURN;
    return is_in_group(reading, CS_GRP_JUMP) ? PMU_INSN_JUMP : PMU_INSN_OTHER;
}

static void describe_transfer(const cs_insn *reading, struct pmu_insn *insn)
{
    // From Capstone 5 on, the indirect ones of these have the ids of near branches.
    static const char *const far[] = {"ljmp", "lcall", NULL};
    const cs_x86 *x86 = &reading->detail->x86;
    insn->is_far = insn->kind == PMU_INSN_SYSCALL || is_in_group(reading, CS_GRP_IRET) ||
                   starts_with_any(reading, far);
    if (insn->kind != PMU_INSN_JUMP && insn->kind != PMU_INSN_CALL)
        return;
    insn->is_conditional =
        insn->kind == PMU_INSN_JUMP && reading->id != X86_INS_JMP && !insn->is_far;
    insn->is_indirect = x86->op_count != 1 || x86->operands[0].type != X86_OP_IMM;
    if (!insn->is_indirect)
        insn->target = (uint64_t)x86->operands[0].imm;
}

// Capstone 4 often has an operand's access wrong, so the mnemonic tells what is done to the last
// operand. Any other is only read.
static void describe_memory(const cs_insn *reading, struct pmu_insn *insn)
{
    static const char *const untouched[] = {"lea", "nop", NULL};
    static const char *const stored[] = {
        "mov",   "vmov",    "kmov",     "set",     "stos",     "fst",      "fist",
        "fnst",  "pextr",   "vpextr",   "extract", "vextract", "vmaskmov", "vpmaskmov",
        "vpmov", "stmxcsr", "vstmxcsr", "xsave",   "fxsave",   "pop",      NULL};
    static const char *const updated[] = {
        "add", "adc", "sub", "sbb", "and", "or",  "xor", "inc",  "dec",  "neg",     "not",
        "sh",  "sa",  "ro",  "rc",  "bts", "btr", "btc", "xadd", "xchg", "cmpxchg", NULL};
    static const char *const pushing[] = {"push", "call", "enter", NULL};
    static const char *const popping[] = {"popq", "popl", "popw", "popf", "ret", "leave", NULL};

    insn->writes_memory = starts_with_any(reading, pushing);
    insn->reads_memory = starts_with_any(reading, popping);
    const cs_x86 *x86 = &reading->detail->x86;
    for (size_t i = 0; i < x86->op_count; i++) {
        if (x86->operands[i].type != X86_OP_MEM || starts_with_any(reading, untouched))
            continue;
        bool is_last = i + 1 == x86->op_count;
        bool is_stored = is_last && starts_with_any(reading, stored);
        insn->reads_memory |= !is_stored;
        insn->writes_memory |= is_stored || (is_last && starts_with_any(reading, updated));
    }
}

void pmu_decode_x86(const struct pmu_insn_request *request)
{
    struct pmu_insn *insn = request->insn;
    struct pmu_x86_shape shape =
        pmu_x86_shape_of(request->bytes, request->available, request->isa == PMU_ISA_X86_64);
    if (shape.is_vector && pmu_zydis_decode(request))
        return;
    const cs_insn *reading = pmu_engine_decode(request);
    // Newer instructions such as incssp are a fence with a prefix, which Capstone 4 passes over.
    if (reading && pmu_span_ends(pmu_span_of(reading->mnemonic), "fence") &&
        reading->size > PLAIN_FENCE_SIZE)
        reading = NULL;
    if (reading && (!shape.size || shape.size == reading->size)) {
        pmu_accept_reading(request, reading);
        insn->kind = kind_of(reading);
        describe_transfer(reading, insn);
        describe_memory(reading, insn);
    } else if (shape.size && !pmu_zydis_decode(request)) {
        insn->size = shape.size;
    }
}
