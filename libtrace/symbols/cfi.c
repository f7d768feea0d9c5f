#include "libtrace/symbols/cfi.h"

#include <dwarf.h>

#include "libtrace/base/cursor.h"
#include "libtrace/base/memory.h"
#include "libtrace/model/fields.h"

enum {
    MAX_OPERANDS = 16
};

static const uint8_t x86_64_numbers[] = {0, 3, 2, 1, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23, 8};
static const uint8_t i386_numbers[] = {0, 2, 3, 1, 7, 6, 4, 5, 8};

static const struct pmu_abi abi_x86_64 = {EM_X86_64, 8, 17, 7, 6, UINT64_MAX, 8, x86_64_numbers};
static const struct pmu_abi abi_i386 = {EM_386, 4, 9, 4, 5, UINT32_MAX, 8, i386_numbers};
static const struct pmu_abi abi_aarch64 = {EM_AARCH64, 8, 32, 31, 29, PMU_BIT(48) - 1, 32, NULL};
static const struct pmu_abi abi_arm = {EM_ARM, 4, 16, 13, 11, UINT32_MAX - 1, 15, NULL};

const struct pmu_abi *pmu_abi_of(const char *arch, unsigned word_size)
{
    struct pmu_span name = pmu_span_of(arch);
    if (pmu_span_starts(name, "x86") || pmu_span_ends(name, "86"))
        return word_size == abi_x86_64.word_size ? &abi_x86_64 : &abi_i386;
    if (pmu_span_starts(name, "aarch64") || pmu_span_starts(name, "arm"))
        return word_size == abi_aarch64.word_size ? &abi_aarch64 : &abi_arm;
    return NULL;
}

static bool read_perf_register(struct pmu_span words, uint64_t mask, unsigned number,
                               uint64_t *value)
{
    struct pmu_cursor cursor = pmu_cursor_little_endian(words);
    pmu_read_array(&cursor, (uint64_t)__builtin_popcountll(mask & (PMU_BIT(number) - 1)),
                   sizeof(uint64_t));
    *value = pmu_read_u64(&cursor);
    return mask & PMU_BIT(number) && !cursor.overrun;
}

bool pmu_load_registers(struct pmu_thread_state *state, struct pmu_span words, uint64_t mask)
{
    const struct pmu_abi *abi = state->abi;
    state->known = 0;
    for (unsigned i = 0; i < abi->register_count; i++)
        if (read_perf_register(words, mask, abi->perf_numbers ? abi->perf_numbers[i] : i,
                               &state->registers[i]))
            state->known |= PMU_BIT(i);
    state->is_interrupted = true;
    state->stack_address = state->registers[abi->stack_pointer];
    return read_perf_register(words, mask, abi->perf_pc, &state->pc) &&
           state->known & PMU_BIT(abi->stack_pointer);
}

bool pmu_load_link_register(const struct pmu_abi *abi, struct pmu_span words, uint64_t mask,
                            uint64_t *address)
{
    if (abi != &abi_aarch64 || !read_perf_register(words, mask, PMU_LINK_REGISTER, address))
        return false;
    *address &= abi->address_mask;
    return true;
}

bool pmu_returns_by_link_register(Dwarf_Frame *rules)
{
    Dwarf_Op room[3], *ops = NULL;
    size_t count = 0;
    return dwarf_frame_info(rules, NULL, NULL, NULL) == PMU_LINK_REGISTER &&
           dwarf_frame_register(rules, PMU_LINK_REGISTER, room, &ops, &count) == 0 && !count &&
           !ops;
}

static bool read_word(const struct pmu_thread_state *state, uint64_t address, uint64_t *value)
{
    struct pmu_cursor cursor = pmu_cursor(state->stack, state->is_swapped);
    pmu_read_bytes(&cursor, address - state->stack_address);
    *value =
        state->abi->word_size == sizeof(uint64_t) ? pmu_read_u64(&cursor) : pmu_read_u32(&cursor);
    return !cursor.overrun;
}

// A DWARF expression being evaluated. Any fault sets `failed` for good.
struct machine {
    const struct pmu_thread_state *state;
    uint64_t cfa, operands[MAX_OPERANDS];
    size_t depth;
    bool failed;
    bool is_value; // the result is the value itself, not its address
};

static void push(struct machine *machine, uint64_t value)
{
    if (machine->depth == MAX_OPERANDS)
        machine->failed = true;
    else
        machine->operands[machine->depth++] = value;
}

static uint64_t pop(struct machine *machine)
{
    machine->failed |= !machine->depth;
    return machine->depth ? machine->operands[--machine->depth] : 0;
}

static void push_register(struct machine *machine, uint64_t number, uint64_t addend)
{
    if (number < PMU_MAX_REGISTERS && machine->state->known & PMU_BIT(number))
        push(machine, machine->state->registers[number] + addend);
    else
        machine->failed = true;
}

static uint64_t combine(struct machine *machine, uint8_t operation)
{
    uint64_t right = pop(machine), left = pop(machine);
    switch (operation) {
    case DW_OP_plus:
        return left + right;
    case DW_OP_minus:
        return left - right;
    case DW_OP_mul:
        return left * right;
    case DW_OP_and:
        return left & right;
    case DW_OP_shl:
        return right < 64 ? left << right : 0;
    case DW_OP_ge:
        return (int64_t)left >= (int64_t)right;
    default:
        machine->failed = true;
        return 0;
    }
}

// The operations that compilers, linkers and libc use in unwinding rules.
static void execute(struct machine *machine, const Dwarf_Op *op)
{
    uint64_t value = 0;
    switch (op->atom) {
    case DW_OP_lit0 ... DW_OP_lit31:
        push(machine, (uint64_t)(op->atom - DW_OP_lit0));
        break;
    case DW_OP_const1u ... DW_OP_consts:
        push(machine, op->number);
        break;
    case DW_OP_breg0 ... DW_OP_breg31:
        push_register(machine, (uint64_t)(op->atom - DW_OP_breg0), op->number);
        break;
    case DW_OP_bregx:
        push_register(machine, op->number, op->number2);
        break;
    case DW_OP_regx:
        push_register(machine, op->number, 0);
        machine->is_value = true;
        break;
    case DW_OP_call_frame_cfa:
        push(machine, machine->cfa);
        break;
    case DW_OP_plus_uconst:
        push(machine, pop(machine) + op->number);
        break;
    case DW_OP_deref:
        machine->failed |= !read_word(machine->state, pop(machine), &value);
        push(machine, value);
        break;
    case DW_OP_drop:
        pop(machine);
        break;
    case DW_OP_stack_value:
        machine->is_value = true;
        break;
    default:
        push(machine, combine(machine, op->atom));
    }
}

static uint64_t evaluate(struct machine *machine, const Dwarf_Op *ops, size_t count)
{
    for (size_t i = 0; i < count; i++)
        execute(machine, &ops[i]);
    return pop(machine);
}

enum recovery {
    RECOVERED,
    UNCHANGED,
    UNDEFINED,
    LOST,
};

static enum recovery recover(const struct pmu_thread_state *state, Dwarf_Frame *rules, uint64_t cfa,
                             unsigned number, uint64_t *value)
{
    Dwarf_Op room[3], *ops = NULL;
    size_t count = 0;
    if (dwarf_frame_register(rules, (int)number, room, &ops, &count) != 0)
        return LOST;
    if (!count)
        return ops ? UNDEFINED : UNCHANGED;
    struct machine machine = {.state = state, .cfa = cfa};
    uint64_t result = evaluate(&machine, ops, count);
    // In an epilogue, x86 rules still point at slots that have been popped.
    if (!machine.failed && !machine.is_value && result < state->stack_address)
        return UNCHANGED;
    if (machine.failed || (!machine.is_value && !read_word(state, result, &result)))
        return LOST;
    *value = result;
    return RECOVERED;
}

enum pmu_step pmu_step_by_rules(struct pmu_thread_state *state, Dwarf_Frame *rules)
{
    const struct pmu_abi *abi = state->abi;
    struct pmu_thread_state caller = *state;
    unsigned link = (unsigned)dwarf_frame_info(rules, NULL, NULL, &caller.is_interrupted);
    Dwarf_Op *ops = NULL;
    size_t count = 0;
    if (link >= abi->register_count || dwarf_frame_cfa(rules, &ops, &count) != 0)
        return PMU_STEP_STUCK;
    struct machine machine = {.state = state};
    uint64_t cfa = evaluate(&machine, ops, count);
    caller.registers[abi->stack_pointer] = cfa;
    for (unsigned i = 0; i < abi->register_count; i++) {
        enum recovery outcome = recover(state, rules, cfa, i, &caller.registers[i]);
        if (i == link && outcome == UNDEFINED)
            return PMU_STEP_OUTERMOST;
        // Only a function that was interrupted can still have its return address in a register.
        if (outcome == LOST || (i == link && outcome == UNCHANGED && !state->is_interrupted))
            caller.known &= ~PMU_BIT(i);
        else if (outcome == RECOVERED)
            caller.known |= PMU_BIT(i);
    }
    caller.pc = caller.registers[link] & abi->address_mask;
    uint64_t old_top = state->registers[abi->stack_pointer];
    if (machine.failed || !(caller.known & PMU_BIT(link)) || cfa < old_top ||
        (cfa == old_top && caller.pc == state->pc))
        return PMU_STEP_STUCK;
    *state = caller;
    return caller.pc ? PMU_STEP_TAKEN : PMU_STEP_OUTERMOST;
}

enum pmu_step pmu_step_by_frame_pointer(struct pmu_thread_state *state)
{
    const struct pmu_abi *abi = state->abi;
    uint64_t *frame = &state->registers[abi->frame_pointer], record = *frame;
    if (abi->machine == EM_ARM || !(state->known & PMU_BIT(abi->frame_pointer)) ||
        record < state->registers[abi->stack_pointer] || !read_word(state, record, frame) ||
        !read_word(state, record + abi->word_size, &state->pc))
        return PMU_STEP_STUCK;
    state->pc &= abi->address_mask;
    state->registers[abi->stack_pointer] = record + 2 * abi->word_size;
    state->known = PMU_BIT(abi->frame_pointer) | PMU_BIT(abi->stack_pointer);
    state->is_interrupted = false;
    return state->pc ? PMU_STEP_TAKEN : PMU_STEP_OUTERMOST;
}
