#include "libtrace/trace/pt_walk.h"

#if PMU_WITH_IPT

enum {
    // A longer path without a conditional or indirect branch is an endless loop.
    MOST_UNCONFIRMED_BLOCKS = 4096,
};

static bool is_kernel(uint64_t address)
{
    return address >> 63;
}

static struct pmu_location resolve(const struct pmu_pt_walk *walk, uint64_t address)
{
    return pmu_spaces_resolve(&walk->pt->decoding->sideband.spaces, walk->task,
                              is_kernel(address) ? PMU_MODE_KERNEL : PMU_MODE_USER, address,
                              PMU_AT_INSTRUCTION);
}

static pmu_id locate(const struct pmu_pt_walk *walk, uint64_t address)
{
    if (!address)
        return 0;
    struct pmu_location location = resolve(walk, address);
    return pmu_set_intern(&walk->pt->decoding->run->catalog.locations, &location);
}

// ---- Returns ----

// A return that goes where its call came from is traced by one bit, not by its target.
static void push_return(struct pmu_pt_walk *walk, uint64_t address)
{
    walk->returns.at[walk->returns.top++ % PMU_PT_RETURN_STACK] = address;
    walk->returns.count += walk->returns.count < PMU_PT_RETURN_STACK;
}

// 0 if the call was not seen.
static uint64_t pop_return(struct pmu_pt_walk *walk)
{
    if (!walk->returns.count)
        return 0;
    walk->returns.count--;
    return walk->returns.at[--walk->returns.top % PMU_PT_RETURN_STACK];
}

static void note_kernel_entry(struct pmu_pt_walk *walk, uint64_t to, uint64_t back_at)
{
    if (is_kernel(to) && !is_kernel(back_at))
        walk->kernel_entry =
            (struct pmu_pt_kernel_entry){back_at, walk->task->thread, walk->returns};
}

// A thread that comes back to where it left is still inside the same calls.
static void note_return_from_kernel(struct pmu_pt_walk *walk, uint64_t ip)
{
    if (!ip || is_kernel(ip) || walk->is_in_guest)
        return;
    if (ip == walk->kernel_entry.ip && walk->task->thread == walk->kernel_entry.thread)
        walk->returns = walk->kernel_entry.returns;
    else
        walk->kernel_entry.ip = 0;
}

// ---- The path ----

// The cycles from here to the next branch cannot be known.
static void go_on_untimed(struct pmu_pt_walk *walk, uint64_t ip)
{
    walk->ip = ip;
    walk->is_range_stamped = false;
    walk->packets.cycles = 0;
    walk->rows.awaiting_cycles.count = 0;
}

// Its range starts when it proves to have code.
void pmu_pt_restart(struct pmu_pt_walk *walk, uint64_t ip)
{
    walk->returns.count = walk->unconfirmed_blocks = 0;
    walk->has_aborted = false;
    go_on_untimed(walk, ip);
    pmu_pt_start_range(&walk->rows, 0);
}

static void share_out_cycles(struct pmu_pt_walk *walk, pmu_id location)
{
    pmu_pt_add_cycles(&walk->rows, location, walk->packets.cycles);
    walk->range_cycles += walk->packets.cycles;
    walk->packets.cycles = 0;
}

// A range is timed only if the branches at both its ends are stamped with their own cycles.
static void branch(struct pmu_pt_walk *walk, pmu_id from, uint64_t to, unsigned type,
                   bool is_stamped)
{
    bool is_timed = is_stamped && walk->is_range_stamped && walk->pt->setup.is_cycle_exact;
    uint64_t cycles = PMU_MIN(walk->range_cycles, (uint64_t)PMU_BRANCH_CYCLES_SATURATED);
    uint64_t flags = (uint64_t)type << PMU_BRANCH_TYPE_SHIFT |
                     (walk->is_in_transaction ? PMU_BRANCH_IN_TRANSACTION : 0U) |
                     (walk->has_aborted ? PMU_BRANCH_ABORT : 0U);
    pmu_pt_add_branch(&walk->rows, from, locate(walk, to), is_timed ? (uint32_t)cycles : 0, flags);
    walk->has_aborted = false;
    walk->is_range_stamped = is_stamped;
    walk->range_cycles = 0;
    walk->ip = to;
}

// Tracing stops, as for a system call, and the thread should go on at `ip`, on any CPU.
static void pause_at(struct pmu_pt_walk *walk, uint64_t ip)
{
    *pmu_map_slot(&walk->pt->paused_at, walk->task->thread) = ip;
    *pmu_map_slot(&walk->pt->paused_range, walk->task->thread) = walk->rows.range_start;
    walk->ip = 0;
}

static void resume_at(struct pmu_pt_walk *walk, uint64_t ip)
{
    uint64_t *expected = pmu_map_slot(&walk->pt->paused_at, walk->task->thread);
    pmu_id start = (pmu_id)*pmu_map_slot(&walk->pt->paused_range, walk->task->thread);
    pmu_pt_start_range(&walk->rows, *expected == ip ? start : 0);
    *expected = 0;
    go_on_untimed(walk, ip);
}

// ---- Events ----

// The address at which an event happened, or 0 if it is tied to none.
static uint64_t event_address(const struct pt_event *event)
{
    switch (event->type) {
    case ptev_async_branch:
        return event->variant.async_branch.from;
    case ptev_async_disabled:
        return event->variant.async_disabled.at;
    case ptev_exec_mode:
        return event->ip_suppressed || !event->status_update ? 0 : event->variant.exec_mode.ip;
    case ptev_tsx: // an abort is followed by a branch, which tells better where it was
        return event->ip_suppressed || event->variant.tsx.aborted ? 0 : event->variant.tsx.ip;
    default:
        return 0;
    }
}

// Whether an event must wait for the path to come to it.
static bool lies_ahead(const struct pmu_pt_walk *walk, const struct pt_event *event)
{
    if (!walk->ip)
        return false;
    if (event->type == ptev_exec_mode && !event->status_update) // it holds from the next target on
        return !event->ip_suppressed && event->variant.exec_mode.ip != walk->ip;
    uint64_t address = event_address(event);
    return event->type == ptev_disabled || (address && address != walk->ip);
}

static void take_interrupt(struct pmu_pt_walk *walk, const struct pt_event *event)
{
    uint64_t to = event->ip_suppressed ? 0 : event->variant.async_branch.to;
    if (!walk->ip || !walk->rows.range_start) {
        pmu_pt_restart(walk, to);
        return;
    }
    pmu_id from = locate(walk, walk->ip);
    share_out_cycles(walk, from);
    note_kernel_entry(walk, to, walk->ip);
    branch(walk, from, to, PMU_PT_INTERRUPT, false);
}

// A PSB repeats the state, and the path has agreed with it.
static void take_status(struct pmu_pt_walk *walk, const struct pt_event *event)
{
    uint64_t offset = walk->packets.psb_offset;
    uint64_t ip = event_address(event);
    if (offset > walk->valid_until && (ip || !walk->ip)) {
        pmu_pt_commit(&walk->rows);
        walk->valid_until = offset;
    }
    if (ip && !walk->ip)
        pmu_pt_restart(walk, ip);
}

static int take_event(struct pmu_pt_walk *walk, const struct pt_event *event)
{
    if (event->status_update)
        take_status(walk, event);
    switch (event->type) {
    case ptev_enabled:
        if (walk->ip && walk->ip != event->variant.enabled.ip)
            return -pte_bad_context;
        resume_at(walk, event->variant.enabled.ip);
        break;
    case ptev_async_disabled:
        if (walk->ip && walk->rows.range_start)
            share_out_cycles(walk, locate(walk, walk->ip));
        pause_at(walk, walk->ip);
        break;
    case ptev_async_branch:
        take_interrupt(walk, event);
        break;
    case ptev_overflow:
        walk->pt->overflows++;
        walk->kernel_entry.ip = 0;
        pmu_pt_restart(walk, event->ip_suppressed ? 0 : event->variant.overflow.ip);
        break;
    case ptev_exec_mode:
        walk->is_32_bit = event->variant.exec_mode.mode != ptem_64bit;
        break;
    case ptev_paging:
        walk->is_in_guest = event->variant.paging.non_root;
        break;
    case ptev_async_paging:
        walk->is_in_guest = event->variant.async_paging.non_root;
        break;
    case ptev_tsx:
        walk->is_in_transaction = event->variant.tsx.speculative;
        walk->has_aborted = event->variant.tsx.aborted;
        break;
    default:
        break;
    }
    walk->packets.has_event = false;
    walk->unconfirmed_blocks = 0;
    return 0;
}

// ---- Blocks ----

// perf's type of a branch.
static unsigned type_of(const struct pmu_insn *insn)
{
    if (insn->kind == PMU_INSN_RETURN)
        return insn->is_far ? PERF_BR_SYSRET : PERF_BR_RET;
    if (insn->kind == PMU_INSN_CALL)
        return insn->is_indirect ? PERF_BR_IND_CALL : PERF_BR_CALL;
    if (insn->kind != PMU_INSN_JUMP)
        return PERF_BR_SYSCALL;
    return insn->is_conditional ? PERF_BR_COND : insn->is_indirect ? PERF_BR_IND : PERF_BR_UNCOND;
}

// The last instruction of a block that has run, with its true addresses.
struct exit {
    struct pmu_insn insn;
    pmu_id location;
    uint64_t next;
};

// Tracing stops at a branch into the kernel, or out of the addresses that are traced.
static void leave(struct pmu_pt_walk *walk, const struct exit *exit)
{
    const struct pt_event *event = &walk->packets.event;
    uint64_t to = event->ip_suppressed ? 0 : event->variant.disabled.ip;
    walk->packets.has_event = false;
    share_out_cycles(walk, exit->location);
    if (exit->insn.kind == PMU_INSN_SYSCALL || to == exit->next) {
        pause_at(walk, exit->next);
        return;
    }
    branch(walk, exit->location, to, type_of(&exit->insn), walk->packets.is_stamped);
    pmu_pt_restart(walk, 0);
}

// A process whose mappings are known cannot go on outside them.
static bool is_impossible_target(const struct pmu_pt_walk *walk, const struct exit *exit,
                                 uint64_t to)
{
    const struct pmu_catalog *catalog = &walk->pt->decoding->run->catalog;
    bool is_near = pmu_insn_is_branch(&exit->insn) && !exit->insn.is_far;
    if (!to || is_kernel(exit->next) || !is_near)
        return false;
    pmu_id module = resolve(walk, to).module;
    return is_kernel(to) || catalog->modules.at[module].kind == PMU_MODULE_UNMAPPED;
}

// Asks the trace where a conditional branch, an indirect one or a return went.
static int follow(struct pmu_pt_walk *walk, const struct exit *exit)
{
    struct pmu_pt_packets *packets = &walk->packets;
    const struct pmu_insn *insn = &exit->insn;
    bool is_near_return = insn->kind == PMU_INSN_RETURN && !insn->is_far, is_taken = true;
    uint64_t to = is_near_return ? pop_return(walk) : insn->target;
    int status = insn->is_conditional || is_near_return ? pmu_pt_take_outcome(packets, &is_taken)
                                                        : -pte_bad_query;
    if (status == -pte_bad_query && !insn->is_conditional) {
        is_taken = true;
        status = pmu_pt_take_target(packets, &to);
        if (status == 0 && is_impossible_target(walk, exit, to))
            return -pte_nomap;
    }
    if (status < 0 || (is_near_return && !is_taken))
        return status < 0 ? status : -pte_bad_retcomp;
    walk->unconfirmed_blocks = 0;
    share_out_cycles(walk, exit->location);
    walk->ip = exit->next;
    note_kernel_entry(walk, to, exit->next);
    if (is_taken)
        branch(walk, exit->location, to, type_of(insn), packets->is_stamped);
    return 0;
}

static int take_exit(struct pmu_pt_walk *walk, const struct exit *exit)
{
    const struct pmu_insn *insn = &exit->insn;
    const struct pt_event *event = walk->packets.has_event ? &walk->packets.event : NULL;
    bool is_plain = insn->kind == PMU_INSN_OTHER || insn->kind == PMU_INSN_UNDECODED;
    bool is_direct = pmu_insn_has_target(insn) && !insn->is_conditional && !insn->is_far;
    // A call of the next instruction only fetches its address, and the hardware ignores it.
    if (insn->kind == PMU_INSN_CALL && !insn->is_far && !(is_direct && insn->target == exit->next))
        push_return(walk, exit->next);
    if (event && event->type == ptev_disabled && !is_plain &&
        (!is_direct || (!event->ip_suppressed && event->variant.disabled.ip == insn->target))) {
        leave(walk, exit);
    } else if (is_plain) {
        walk->ip = exit->next;
    } else if (is_direct) {
        branch(walk, exit->location, insn->target, type_of(insn), false);
    } else {
        bool has_passed_event = event && event_address(event);
        return has_passed_event ? -pte_bad_query : follow(walk, exit);
    }
    return 0;
}

// Where within a block the next event may be, or 0.
static uint64_t stop_address(const struct pmu_pt_packets *packets)
{
    const struct pt_event *event = &packets->event;
    if (!packets->has_event)
        return 0;
    if (event->type == ptev_disabled)
        return event->ip_suppressed ? 0 : event->variant.disabled.ip;
    return event_address(event);
}

static int take_block(struct pmu_pt_walk *walk)
{
    if (walk->is_in_guest) {
        walk->pt->has_guests = true;
        pmu_pt_restart(walk, 0);
        return 0;
    }
    walk->pt->decoding->has_unknown_threads |= walk->task->tid == PMU_ABSENT;
    struct pmu_pt_code *code = &walk->pt->code;
    uint64_t start = walk->ip, stop = stop_address(&walk->packets);
    struct pmu_pt_block block =
        pmu_pt_block_at(code, resolve(walk, start), walk->is_32_bit ? PMU_ISA_X86 : PMU_ISA_X86_64);
    if (!is_kernel(start))
        walk->kernel_entry.ip = 0;
    if (!block.count) {
        pmu_pt_restart(walk, 0);
        return 0;
    }
    if (++walk->unconfirmed_blocks > MOST_UNCONFIRMED_BLOCKS)
        return -pte_bad_query;
    if (!walk->rows.range_start)
        pmu_pt_start_range(&walk->rows, code->insns.at[block.first]);

    uint32_t before = stop ? pmu_pt_insns_before(code, &block, stop - start) : PMU_NOT_FOUND;
    pmu_pt_add_insns(&walk->rows, &block, PMU_MIN(before, block.count));
    if (before != PMU_NOT_FOUND) {
        // It ran out of the addresses that are traced, or up to an event.
        walk->ip = walk->packets.event.type == ptev_disabled ? 0 : stop;
        return 0;
    }
    struct exit exit = {block.last, code->insns.at[block.first + block.count - 1],
                        start + block.last.address + block.last.size};
    exit.insn.target += start;
    if (walk->is_32_bit)
        exit.insn.target &= UINT32_MAX;
    return take_exit(walk, &exit);
}

// Without a path, an outcome means nothing, but a target is a place to start again.
static int skip_branch(struct pmu_pt_walk *walk)
{
    bool is_taken = false;
    uint64_t target = 0;
    int status = pmu_pt_take_outcome(&walk->packets, &is_taken);
    if (status == -pte_bad_query)
        status = pmu_pt_take_target(&walk->packets, &target);
    walk->pt->skipped_branches += status == 0;
    pmu_pt_restart(walk, target);
    note_return_from_kernel(walk, target);
    return status;
}

int pmu_pt_step(struct pmu_pt_walk *walk)
{
    struct pmu_pt_packets *packets = &walk->packets;
    // A new event has a time of its own, which the caller must catch up with first.
    if (!packets->has_event) {
        int status = pmu_pt_peek(packets);
        if (status < 0 || packets->has_event)
            return status;
    }
    if (packets->has_event && !lies_ahead(walk, &packets->event))
        return take_event(walk, &packets->event);
    return walk->ip ? take_block(walk) : skip_branch(walk);
}

#endif
