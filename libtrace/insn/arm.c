// 32-bit ARM and Thumb, where any instruction that writes the program counter is a branch.
#include "libtrace/insn/decoder.h"

static uint32_t size_of(const struct pmu_insn_request *request)
{
    enum {
        FIRST_WIDE_THUMB_OPCODE = 0xe8
    };
    if (request->isa == PMU_ISA_ARM)
        return 4;
    return request->available >= 2 && request->bytes[1] >= FIRST_WIDE_THUMB_OPCODE ? 4 : 2;
}

static bool is_register(const cs_arm *arm, size_t operand, int reg)
{
    return operand < arm->op_count && arm->operands[operand].type == ARM_OP_REG &&
           arm->operands[operand].reg == reg;
}

static bool loads_many(const cs_insn *reading)
{
    return pmu_reading_starts(reading, "pop") || pmu_reading_starts(reading, "ldm");
}

static bool stores(const cs_insn *reading)
{
    return pmu_reading_starts(reading, "st") || pmu_reading_starts(reading, "vst") ||
           pmu_reading_starts(reading, "push") || pmu_reading_starts(reading, "vpush");
}

static bool loads(const cs_insn *reading)
{
    return pmu_reading_starts(reading, "ld") || pmu_reading_starts(reading, "vld") ||
           pmu_reading_starts(reading, "pop") || pmu_reading_starts(reading, "vpop") ||
           reading->id == ARM_INS_TBB || reading->id == ARM_INS_TBH;
}

// The kind of an instruction that is not a branch by name.
static enum pmu_insn_kind kind_by_operands(const cs_insn *reading)
{
    const cs_arm *arm = &reading->detail->arm;
    if (loads_many(reading))
        return is_register(arm, arm->op_count - 1U, ARM_REG_PC) ? PMU_INSN_RETURN : PMU_INSN_OTHER;
    if (stores(reading) || !is_register(arm, 0, ARM_REG_PC) ||
        !(arm->operands[0].access & CS_AC_WRITE))
        return PMU_INSN_OTHER;
    bool is_from_stack = arm->op_count > 1 && arm->operands[1].type == ARM_OP_MEM &&
                         arm->operands[1].mem.base == ARM_REG_SP;
    return is_from_stack || is_register(arm, 1, ARM_REG_LR) ? PMU_INSN_RETURN : PMU_INSN_JUMP;
}

static enum pmu_insn_kind kind_of(const cs_insn *reading)
{
    switch (reading->id) {
    case ARM_INS_B:
    case ARM_INS_CBZ:
    case ARM_INS_CBNZ:
    case ARM_INS_TBB:
    case ARM_INS_TBH:
        return PMU_INSN_JUMP;
    case ARM_INS_BX:
        return is_register(&reading->detail->arm, 0, ARM_REG_LR) ? PMU_INSN_RETURN : PMU_INSN_JUMP;
    case ARM_INS_BL:
    case ARM_INS_BLX:
        return PMU_INSN_CALL;
    case ARM_INS_SVC:
        return PMU_INSN_SYSCALL;
    case ARM_INS_UDF:
    case ARM_INS_BKPT:
    case ARM_INS_TRAP:
        return PMU_INSN_TRAP;
    default:
        return kind_by_operands(reading);
    }
}

void pmu_decode_arm(const struct pmu_insn_request *request)
{
    struct pmu_insn *insn = request->insn;
    insn->size = size_of(request);
    const cs_insn *reading = pmu_engine_decode(request);
    if (!reading || reading->size != insn->size)
        return;
    pmu_accept_reading(request, reading);
    insn->kind = kind_of(reading);
    insn->is_far = insn->kind == PMU_INSN_SYSCALL;
    insn->reads_memory = loads(reading);
    insn->writes_memory = stores(reading);
    if (!pmu_insn_is_branch(insn))
        return;

    const cs_arm *arm = &reading->detail->arm;
    bool tests_zero = reading->id == ARM_INS_CBZ || reading->id == ARM_INS_CBNZ;
    insn->is_conditional = tests_zero || (arm->cc != ARMCC_AL && arm->cc != ARMCC_UNDEF);
    const cs_arm_op *destination = &arm->operands[tests_zero ? 1 : 0];
    if (destination->type == ARM_OP_IMM)
        insn->target = (uint32_t)destination->imm;
    else
        insn->is_indirect = insn->kind != PMU_INSN_RETURN;
}
