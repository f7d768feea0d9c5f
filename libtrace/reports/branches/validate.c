#include "libtrace/reports/branches/validate.h"

const char *pmu_branch_kind_name(enum pmu_branch_kind kind)
{
    static const char *const names[] = {
        [PMU_KIND_CONDITIONAL] = "cond",       [PMU_KIND_JUMP] = "jump",
        [PMU_KIND_INDIRECT_JUMP] = "ind_jump", [PMU_KIND_CALL] = "call",
        [PMU_KIND_INDIRECT_CALL] = "ind_call", [PMU_KIND_RETURN] = "ret",
        [PMU_KIND_SYSCALL] = "syscall",        [PMU_KIND_SYSTEM_RETURN] = "sysret",
        [PMU_KIND_INTERRUPT] = "irq",
    };
    return names[kind];
}

enum pmu_branch_kind pmu_kind_of_type(unsigned type)
{
    static const enum pmu_branch_kind kinds[PMU_STEP_TYPE_MASK + 1] = {
        PMU_KIND_UNKNOWN,       PMU_KIND_CONDITIONAL, PMU_KIND_JUMP,
        PMU_KIND_INDIRECT_JUMP, PMU_KIND_CALL,        PMU_KIND_INDIRECT_CALL,
        PMU_KIND_RETURN,        PMU_KIND_SYSCALL,     PMU_KIND_SYSTEM_RETURN,
        PMU_KIND_CALL,          // conditional
        PMU_KIND_RETURN,        // conditional
        PMU_KIND_SYSTEM_RETURN, // from an exception
        PMU_KIND_INTERRUPT,
        PMU_KIND_INTERRUPT, // a system error
        PMU_KIND_UNKNOWN,   // not in a transaction
        PMU_KIND_INTERRUPT, // the extended types, which are all faults and debug exceptions
    };
    return kinds[type];
}

static enum pmu_branch_kind kind_of_insn(const struct pmu_insn *insn)
{
    switch (insn->kind) {
    case PMU_INSN_JUMP:
        return insn->is_indirect      ? PMU_KIND_INDIRECT_JUMP
               : insn->is_conditional ? PMU_KIND_CONDITIONAL
                                      : PMU_KIND_JUMP;
    case PMU_INSN_CALL:
        return insn->is_indirect ? PMU_KIND_INDIRECT_CALL : PMU_KIND_CALL;
    case PMU_INSN_RETURN:
        return insn->is_far ? PMU_KIND_SYSTEM_RETURN : PMU_KIND_RETURN;
    case PMU_INSN_SYSCALL:
        return PMU_KIND_SYSCALL;
    default:
        return PMU_KIND_UNKNOWN;
    }
}

uint32_t pmu_validate_transfer(struct pmu_code_reader *code, struct pmu_transfer *transfer)
{
    const struct pmu_run *run = code->run;
    const struct pmu_location *from = &run->catalog.locations.at[transfer->from];
    const struct pmu_location *to = &run->catalog.locations.at[transfer->to];
    transfer->is_conditional = transfer->kind == PMU_KIND_CONDITIONAL;
    struct pmu_insn insn, next;
    if (transfer->kind == PMU_KIND_INTERRUPT ||
        !pmu_read_insn(code, from->module, from->offset, &insn, NULL))
        return 0;
    // BRBE hides an address in the kernel.
    bool enters_kernel = (!transfer->to || pmu_location_is_privileged(run, transfer->to)) &&
                         !pmu_location_is_privileged(run, transfer->from);
    if (enters_kernel && !insn.is_far) {
        transfer->kind = PMU_KIND_INTERRUPT;
        return 0;
    }
    uint32_t shift = 0;
    if (insn.kind == PMU_INSN_OTHER && to->module == from->module &&
        pmu_read_insn(code, from->module, from->offset + insn.size, &next, NULL) &&
        next.is_conditional && next.target - insn.address == to->offset - from->offset) {
        shift = insn.size;
        insn = next;
    }
    if (kind_of_insn(&insn) != PMU_KIND_UNKNOWN) {
        transfer->kind = kind_of_insn(&insn);
        transfer->is_conditional = insn.is_conditional;
    }
    return shift;
}

static enum pmu_drop validate_addresses(const struct pmu_run *run,
                                        const struct pmu_flow_range *range)
{
    if (!range->start || !range->end)
        return PMU_DROP_HIDDEN;
    if (pmu_location_is_privileged(run, range->start) !=
        pmu_location_is_privileged(run, range->end))
        return PMU_DROP_PRIVILEGE;
    if (range->module != run->catalog.locations.at[range->end].module)
        return PMU_DROP_CROSS_MODULE;
    if (range->start_offset > range->end_offset)
        return PMU_DROP_BACKWARD;
    return range->end_offset - range->start_offset > PMU_LONGEST_RANGE ? PMU_DROP_TOO_LONG
                                                                       : PMU_KEPT;
}

void pmu_validate_range(struct pmu_code_reader *code, struct pmu_flow_range *range)
{
    const struct pmu_location *locations = code->run->catalog.locations.at;
    range->module = locations[range->start].module;
    range->start_offset = locations[range->start].offset;
    range->end_offset = locations[range->end].offset;
    range->drop = validate_addresses(code->run, range);
    if (range->drop)
        return;
    struct pmu_stretch stretch =
        pmu_read_stretch(code, range->module, range->start_offset, range->end_offset);
    // The kernel rewrites its own jumps and calls at boot, so its file proves nothing impossible.
    if (!pmu_is_kernel_code(code->run->catalog.modules.at[range->module].kind))
        range->drop = stretch.is_blocked     ? PMU_DROP_THROUGH_BRANCH
                      : stretch.lacks_branch ? PMU_DROP_NO_BRANCH
                                             : PMU_KEPT;
    range->has_syscall = stretch.has_syscall;
    if (stretch.is_known) {
        range->insns = stretch.insns;
        range->blocks = stretch.blocks;
    }
}
