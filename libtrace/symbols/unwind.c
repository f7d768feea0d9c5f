#include "libtrace/symbols/unwind.h"

#include <linux/perf_event.h>

#include "libtrace/base/cursor.h"
#include "libtrace/symbols/cfi.h"

enum {
    MAX_UNWOUND_FRAMES = 8192,
    LARGEST_STACK = 8 * 1024 * 1024, // a frame pointer that is further away is taken for none
    LEAST_COVERED_SHARE = 2,         // .eh_frame covers one part in so many of the code that has it
};

void pmu_unwinder_deinit(struct pmu_unwinder *unwinder)
{
    pmu_each (rules, &unwinder->rules)
        free(*rules);
    pmu_vec_deinit(&unwinder->rules);
    pmu_map_deinit(&unwinder->rules_of_location);
    pmu_map_deinit(&unwinder->lacks_rules);
    pmu_ranges_deinit(&unwinder->mappings);
    pmu_vec_deinit(&unwinder->path);
    *unwinder = (struct pmu_unwinder){0};
}

static bool has_call_stack(const struct pmu_event *event)
{
    return event->branch_filter & PERF_SAMPLE_BRANCH_CALL_STACK;
}

static bool has_stack_dump(const struct pmu_event *event)
{
    return event->fields & PMU_FIELD(STACK) && event->fields & PMU_FIELD(USER_REGISTERS);
}

// On another machine than AArch64, this is some other register.
static bool has_link_register(const struct pmu_event *event)
{
    return event->fields & PMU_FIELD(CHAIN) && event->fields & PMU_FIELD(USER_REGISTERS) &&
           event->user_registers & PMU_BIT(PMU_LINK_REGISTER);
}

bool pmu_has_stack_dumps(const struct pmu_catalog *catalog)
{
    pmu_each (event, &catalog->events)
        if (event->fields & PMU_FIELD(STACK))
            return true;
    return false;
}

bool pmu_has_stacks(const struct pmu_catalog *catalog)
{
    pmu_each (event, &catalog->events)
        if (has_call_stack(event) || has_link_register(event))
            return true;
    return pmu_has_stack_dumps(catalog);
}

static bool is_in_kernel(const struct pmu_catalog *catalog, pmu_id location)
{
    enum pmu_mode mode = catalog->modules.at[catalog->locations.at[location].module].mode;
    return mode == PMU_MODE_KERNEL || mode == PMU_MODE_HYPERVISOR || mode == PMU_MODE_GUEST_KERNEL;
}

static bool is_in_jit(const struct pmu_catalog *catalog, pmu_id location)
{
    return catalog->modules.at[catalog->locations.at[location].module].kind == PMU_MODULE_JIT;
}

// Where the thread is, or none if that is in no mapping.
static pmu_id locate(struct pmu_unwinder *unwinder, uint32_t space,
                     const struct pmu_thread_state *state)
{
    struct pmu_catalog *catalog = &unwinder->namer->run->catalog;
    for (size_t *id = &unwinder->mappings_seen; *id < catalog->mappings.count; ++*id) {
        const struct pmu_mapping *row = &catalog->mappings.at[*id];
        pmu_ranges_add(&unwinder->mappings, row->space, row->start, row->size, (pmu_id)*id);
    }
    pmu_id id = pmu_ranges_find(&unwinder->mappings, space, state->pc);
    const struct pmu_mapping *mapping = &catalog->mappings.at[id];
    if (!id || catalog->modules.at[mapping->module].kind == PMU_MODULE_MEMORY)
        return 0;
    return pmu_intern_location(catalog, mapping->module,
                               state->pc - mapping->start + mapping->offset,
                               state->is_interrupted ? PMU_AT_INSTRUCTION : PMU_AT_RETURN);
}

static Dwarf_Frame *rules_at(struct pmu_unwinder *unwinder, pmu_id location, uint32_t machine)
{
    if (is_in_jit(&unwinder->namer->run->catalog, location))
        return NULL;
    uint64_t *rank = pmu_map_slot(&unwinder->rules_of_location, location);
    if (!*rank) {
        struct pmu_location loc = unwinder->namer->run->catalog.locations.at[location];
        const struct pmu_found *found = pmu_namer_file(unwinder->namer, loc.module);
        uint64_t address = 0;
        bool is_known = found->binary && found->binary->file->machine == machine &&
                        pmu_found_address(found, loc.offset - (loc.role == PMU_AT_RETURN),
                                          PMU_AT_INSTRUCTION, &address);
        pmu_vec_push(&unwinder->rules, is_known ? pmu_binary_frame(found->binary, address) : NULL);
        *rank = unwinder->rules.count;
    }
    return unwinder->rules.at[*rank - 1];
}

// Code that is built without .eh_frame has its rules in the debug file. A little code without any,
// as at a program's start, is usual.
static bool has_rules_elsewhere(const struct pmu_binary *binary)
{
    struct pmu_elf_section text;
    if (binary->debug || !pmu_elf_has_section(binary->file, ".gnu_debuglink") ||
        !pmu_elf_find_section(binary->file, ".text", &text))
        return false;
    PMU_AUTO(pmu_frame_bounds_deinit) struct pmu_frame_bounds bounds = {0};
    pmu_frame_bounds_init(&bounds, binary->file);
    uint64_t covered = 0;
    for (uint64_t at = text.header.sh_addr; at < text.header.sh_addr + text.header.sh_size;) {
        struct pmu_bounded_function function = pmu_function_before(&bounds, at);
        covered += function.start == at ? function.end - at : 0;
        at = function.next;
    }
    return covered < text.header.sh_size / LEAST_COVERED_SHARE;
}

// Whether a file that is not here could take unwinding further from a location.
static bool awaits_file(struct pmu_unwinder *unwinder, pmu_id location, uint32_t machine)
{
    const struct pmu_catalog *catalog = &unwinder->namer->run->catalog;
    pmu_id module = catalog->locations.at[location].module;
    enum pmu_module_kind kind = catalog->modules.at[module].kind;
    if ((kind != PMU_MODULE_FILE && kind != PMU_MODULE_VDSO) ||
        rules_at(unwinder, location, machine))
        return false;
    if (!pmu_map_find(&unwinder->lacks_rules, module)) {
        const struct pmu_binary *binary = pmu_namer_file(unwinder->namer, module)->binary;
        bool has_file = binary && !binary->file->is_debug_only;
        bool lacks = !has_file || has_rules_elsewhere(binary);
        *pmu_map_slot(&unwinder->lacks_rules, module) = lacks;
        if (lacks && !unwinder->awaited_module) {
            unwinder->awaited_module = module;
            unwinder->awaits_debug_file = has_file;
        }
    }
    return *pmu_map_slot(&unwinder->lacks_rules, module);
}

// Code that has no rules anywhere, as in a JIT, node's builtins or stripped Go, mostly keeps frame
// pointers. If it does not, the next address is unlikely to be in code.
static enum pmu_step step(struct pmu_unwinder *unwinder, pmu_id location,
                          struct pmu_thread_state *state)
{
    Dwarf_Frame *rules = rules_at(unwinder, location, state->abi->machine);
    if (rules)
        return pmu_step_by_rules(state, rules);
    return awaits_file(unwinder, location, state->abi->machine) ? PMU_STEP_STUCK
                                                                : pmu_step_by_frame_pointer(state);
}

// What is the same for all the samples of a batch.
struct target {
    const char *arch;
    bool is_swapped;
};

static bool start_thread(struct pmu_unwinder *unwinder, const struct target *target,
                         struct pmu_batch *batch, size_t row, struct pmu_thread_state *state)
{
    struct pmu_run *run = unwinder->namer->run;
    struct pmu_cursor words = pmu_cursor_little_endian(pmu_blob(&batch->user_registers, row));
    uint64_t abi = pmu_read_u64(&words);
    bool is_dropped = !unwinder->is_first_pass && !pmu_blob(&batch->stack, row).size;
    if (abi == PERF_SAMPLE_REGS_ABI_NONE || is_dropped)
        return false;
    state->abi = pmu_abi_of(target->arch, abi == PERF_SAMPLE_REGS_ABI_32 ? 4 : 8);
    state->stack = pmu_blob(&batch->stack, row);
    state->is_swapped = target->is_swapped;
    if (state->abi)
        return pmu_load_registers(state, pmu_span(words.at, words.left),
                                  run->catalog.events.at[batch->event[row]].user_registers);
    pmu_run_warn(run,
                 "stack dumps are unwound only for x86 and ARM, and this recording's machine "
                 "is %s, so call chains lack their user frames",
                 target->arch);
    batch->flags[row] |= PMU_SAMPLE_AWAITS_FILE | PMU_SAMPLE_MET_NO_RULES;
    return false;
}

// A JIT may have had other code at a location at other times.
static pmu_id as_of_sample(struct pmu_unwinder *unwinder, const struct pmu_batch *batch, size_t row,
                           pmu_id location)
{
    uint64_t time = pmu_batch_has(batch, PMU_FIELD_TIME) ? batch->time[row] : 0;
    return pmu_jit_resolve_location(unwinder->jit_reuse, location, time);
}

// How unwinding ended, as a sample's flags say it. `location` is the last that it came to, or none.
static uint32_t ending_of(struct pmu_unwinder *unwinder, enum pmu_step outcome, pmu_id location,
                          const struct pmu_thread_state *state)
{
    if (!location)
        return PMU_SAMPLE_MET_NO_RULES;
    // Rules can say that there is no caller. A return address of 0 may just be a wrong one.
    if (outcome == PMU_STEP_OUTERMOST)
        return state->pc ? PMU_SAMPLE_REACHED_START : PMU_SAMPLE_MET_NO_RULES;
    if (rules_at(unwinder, location, state->abi->machine))
        return PMU_SAMPLE_DUMP_ENDED;
    if (awaits_file(unwinder, location, state->abi->machine))
        return PMU_SAMPLE_MET_NO_RULES;
    uint64_t height = state->registers[state->abi->frame_pointer] - state->stack_address;
    return state->stack.size <= height + 2 * state->abi->word_size && height < LARGEST_STACK
               ? PMU_SAMPLE_DUMP_ENDED
               : PMU_SAMPLE_MET_NO_RULES;
}

// Adds the user frames to the path. The first is left out if it is the sample's own location.
// Returns how it ended, or 0 if it could not start.
static uint32_t walk_dump(struct pmu_unwinder *unwinder, const struct target *target,
                          struct pmu_batch *batch, size_t row, bool skips_first)
{
    struct pmu_run *run = unwinder->namer->run;
    struct pmu_thread_state state = {0};
    uint32_t *flags = &batch->flags[row];
    *flags &= ~(uint32_t)PMU_SAMPLE_AWAITS_FILE;
    if (!start_thread(unwinder, target, batch, row, &state))
        return 0;
    uint32_t space = run->catalog.threads.at[batch->thread[row]].space;
    enum pmu_step outcome = PMU_STEP_TAKEN;
    pmu_id location = 0;
    for (size_t depth = 0; outcome == PMU_STEP_TAKEN && depth < MAX_UNWOUND_FRAMES; depth++) {
        location = locate(unwinder, space, &state);
        // In execve(), and in the kernel's workers for io_uring, the registers are of no program.
        if (!location && !depth && !skips_first)
            return PMU_SAMPLE_REACHED_START;
        if (!location)
            break;
        if (depth || !skips_first)
            pmu_vec_push(&unwinder->path, as_of_sample(unwinder, batch, row, location));
        outcome = step(unwinder, location, &state);
    }
    if (outcome == PMU_STEP_STUCK && unwinder->can_wait && state.stack.size &&
        awaits_file(unwinder, location, state.abi->machine))
        *flags |= PMU_SAMPLE_AWAITS_FILE;
    return ending_of(unwinder, outcome, location, &state);
}

// Each entry is a call that has not returned, so its source is a call site.
static void walk_calls(struct pmu_unwinder *unwinder, const pmu_id *edges, size_t count)
{
    const struct pmu_catalog *catalog = &unwinder->namer->run->catalog;
    for (size_t i = 0; i < count && catalog->edges.at[edges[i]].from; i++)
        pmu_vec_push(&unwinder->path, catalog->edges.at[edges[i]].from);
}

static size_t depth_of(const struct pmu_catalog *catalog, pmu_id chain)
{
    size_t depth = 0;
    for (; chain; chain = catalog->frames.at[chain].caller)
        depth++;
    return depth;
}

// Puts the kernel's frames of a chain in the path, and returns the frame after them.
static pmu_id start_path(struct pmu_unwinder *unwinder, pmu_id frame)
{
    const struct pmu_catalog *catalog = &unwinder->namer->run->catalog;
    unwinder->path.count = 0;
    for (; is_in_kernel(catalog, catalog->frames.at[frame].location);
         frame = catalog->frames.at[frame].caller)
        pmu_vec_push(&unwinder->path, catalog->frames.at[frame].location);
    return frame;
}

// The chain of the path, below `frame`.
static pmu_id end_path(struct pmu_unwinder *unwinder, pmu_id frame)
{
    pmu_u32_vec *path = &unwinder->path;
    while (path->count)
        frame = pmu_intern_frame(&unwinder->namer->run->catalog, path->at[--path->count], frame);
    return frame;
}

// While a function has no frame record, the kernel's walk goes from it to its caller's caller.
// Elsewhere the link register is stale, and only the unwinding rules tell which is the case.
static void add_leaf_caller(struct pmu_unwinder *unwinder, const struct target *target,
                            struct pmu_batch *batch, size_t row)
{
    const struct pmu_catalog *catalog = &unwinder->namer->run->catalog;
    struct pmu_cursor words = pmu_cursor_little_endian(pmu_blob(&batch->user_registers, row));
    struct pmu_thread_state caller = {0};
    if (pmu_read_u64(&words) != PERF_SAMPLE_REGS_ABI_64 ||
        !pmu_load_link_register(pmu_abi_of(target->arch, sizeof(uint64_t)),
                                pmu_span(words.at, words.left),
                                catalog->events.at[batch->event[row]].user_registers, &caller.pc))
        return;
    pmu_id leaf = batch->location[row], frame = start_path(unwinder, batch->chain[row]);
    if (is_in_kernel(catalog, leaf) || batch->flags[row] & PMU_SAMPLE_CHAIN_HAS_LEAF) {
        leaf = catalog->frames.at[frame].location;
        frame = catalog->frames.at[frame].caller;
        pmu_vec_push(&unwinder->path, leaf);
    }
    if (!leaf || batch->flags[row] & PMU_SAMPLE_CHAIN_EMPTY)
        return;
    Dwarf_Frame *rules = rules_at(unwinder, leaf, EM_AARCH64);
    if (!rules || !pmu_returns_by_link_register(rules))
        return;
    pmu_id location = locate(unwinder, catalog->threads.at[batch->thread[row]].space, &caller);
    if (!location)
        return;
    // An earlier pass may have added it.
    struct pmu_location found = catalog->locations.at[location];
    struct pmu_location next = catalog->locations.at[catalog->frames.at[frame].location];
    if (found.module == next.module && found.offset == next.offset)
        return;
    pmu_vec_push(&unwinder->path, as_of_sample(unwinder, batch, row, location));
    batch->chain[row] = end_path(unwinder, frame);
}

// Replaces the user frames by those of the sample's stack dump or branch stack.
static void unwind_row(struct pmu_unwinder *unwinder, const struct target *target,
                       struct pmu_batch *batch, size_t row, size_t first_branch)
{
    const struct pmu_catalog *catalog = &unwinder->namer->run->catalog;
    const struct pmu_event *event = &catalog->events.at[batch->event[row]];
    pmu_id *chain = &batch->chain[row], frame = start_path(unwinder, *chain);
    uint32_t *flags = &batch->flags[row], ending = 0;
    pmu_u32_vec *path = &unwinder->path;
    size_t kernel_depth = path->count;
    bool entered_kernel = kernel_depth || is_in_kernel(catalog, batch->location[row]);

    if (has_stack_dump(event) && pmu_batch_has(batch, PMU_FIELD_STACK) &&
        pmu_batch_has(batch, PMU_FIELD_USER_REGISTERS)) {
        ending = walk_dump(unwinder, target, batch, row, !entered_kernel);
    } else if (has_call_stack(event) && pmu_batch_has(batch, PMU_FIELD_BRANCH_EDGE) &&
               batch->branch_count[row] && !(*flags & PMU_SAMPLE_CHAIN_UNWOUND)) {
        // Without the place where it entered the kernel, the newest call names the function.
        pmu_id entry = frame ? catalog->frames.at[frame].location
                             : catalog->edges.at[batch->branch_edge[first_branch]].to;
        if (entered_kernel && entry)
            pmu_vec_push(path, entry);
        walk_calls(unwinder, batch->branch_edge + first_branch, batch->branch_count[row]);
    }
    bool is_new = !(*flags & PMU_SAMPLE_CHAIN_UNWOUND) || path->count > depth_of(catalog, *chain);
    if (ending && (is_new || path->count == depth_of(catalog, *chain)))
        *flags = (*flags & ~(uint32_t)PMU_SAMPLE_UNWINDING_MASK) | ending;
    if (!is_new || path->count == kernel_depth)
        return;
    *chain = end_path(unwinder, 0);
    *flags = (*flags | PMU_SAMPLE_CHAIN_UNWOUND) &
             ~(uint32_t)(PMU_SAMPLE_CHAIN_EMPTY | PMU_SAMPLE_CHAIN_CHECKED);
    if (!kernel_depth)
        *flags &= ~(uint32_t)PMU_SAMPLE_CHAIN_HAS_LEAF;
}

void pmu_unwind(struct pmu_unwinder *unwinder, struct pmu_batch *batch)
{
    const struct pmu_run *run = unwinder->namer->run;
    const char *arch = pmu_run_fact(run, PMU_FACT_ARCH);
    const char *order = pmu_run_fact(run, PMU_FACT_BYTE_ORDER);
    struct target target = {arch ? arch : "unknown",
                            (order && strcmp(order, "big") == 0) != PMU_HOST_IS_BIG_ENDIAN};
    pmu_batch_widen(batch, PMU_FIELD(CHAIN) | PMU_FIELD(FLAGS));
    bool has_branches = pmu_batch_has(batch, PMU_FIELD_BRANCH_COUNT);
    for (size_t row = 0, branch = 0; row < batch->count; row++) {
        const struct pmu_event *event = &run->catalog.events.at[batch->event[row]];
        uint32_t flags = batch->flags[row];
        bool is_final = flags & PMU_SAMPLE_CHAIN_CHECKED && !(flags & PMU_SAMPLE_AWAITS_FILE);
        if (!is_final && (has_stack_dump(event) || has_call_stack(event)))
            unwind_row(unwinder, &target, batch, row, branch);
        else if (!is_final && has_link_register(event) &&
                 pmu_batch_has(batch, PMU_FIELD_USER_REGISTERS))
            add_leaf_caller(unwinder, &target, batch, row);
        branch += has_branches ? batch->branch_count[row] : 0;
    }
}
