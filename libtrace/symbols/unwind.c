#include "libtrace/symbols/unwind.h"

#include <linux/perf_event.h>

#include "libtrace/base/cursor.h"
#include "libtrace/symbols/cfi.h"

enum {
    MAX_UNWOUND_FRAMES = 8192,
    LEAST_COVERED_SHARE = 2, // .eh_frame covers one part in so many of the code that has it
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
        if (has_call_stack(event))
            return true;
    return pmu_has_stack_dumps(catalog);
}

static bool is_in_kernel(const struct pmu_catalog *catalog, pmu_id location)
{
    enum pmu_mode mode = catalog->modules.at[catalog->locations.at[location].module].mode;
    return mode == PMU_MODE_KERNEL || mode == PMU_MODE_HYPERVISOR || mode == PMU_MODE_GUEST_KERNEL;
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

static enum pmu_step step(struct pmu_unwinder *unwinder, pmu_id location,
                          struct pmu_thread_state *state)
{
    const struct pmu_catalog *catalog = &unwinder->namer->run->catalog;
    if (catalog->modules.at[catalog->locations.at[location].module].kind == PMU_MODULE_JIT)
        return pmu_step_by_frame_pointer(state);
    Dwarf_Frame *rules = rules_at(unwinder, location, state->abi->machine);
    return rules ? pmu_step_by_rules(state, rules) : PMU_STEP_STUCK;
}

// Code that is built without .eh_frame has its rules in the debug file. A little code without any,
// as at a program's start, is usual.
static bool has_rules_elsewhere(const struct pmu_binary *binary)
{
    struct pmu_elf_section text;
    if (binary->debug || !pmu_elf_has_section(binary->file, ".gnu_debuglink") ||
        !pmu_elf_find_section(binary->file, ".text", &text))
        return false;
    PMU_AUTO(pmu_symbol_table_deinit) struct pmu_symbol_table bounds = {0};
    pmu_add_frame_bounds(&bounds, binary->file);
    uint64_t covered = 0;
    pmu_each (function, &bounds.entries)
        covered +=
            function->address - text.header.sh_addr < text.header.sh_size ? function->size : 0;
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
        bool lacks = !binary || binary->file->is_debug_only || has_rules_elsewhere(binary);
        *pmu_map_slot(&unwinder->lacks_rules, module) = lacks;
        if (lacks && !unwinder->awaited_module)
            unwinder->awaited_module = module;
    }
    return *pmu_map_slot(&unwinder->lacks_rules, module);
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
    batch->flags[row] |= PMU_SAMPLE_AWAITS_FILE;
    return false;
}

// Adds the user frames to the path. The first is left out if it is the sample's own location.
static void walk_dump(struct pmu_unwinder *unwinder, const struct target *target,
                      struct pmu_batch *batch, size_t row, bool skips_first)
{
    struct pmu_run *run = unwinder->namer->run;
    struct pmu_thread_state state = {0};
    uint32_t *flags = &batch->flags[row];
    bool is_counted = !(*flags & PMU_SAMPLE_AWAITS_FILE) &&
                      (!unwinder->is_first_pass || *flags & PMU_SAMPLE_CHAIN_UNWOUND);
    *flags &= ~(uint32_t)PMU_SAMPLE_AWAITS_FILE;
    if (!start_thread(unwinder, target, batch, row, &state))
        return;
    uint32_t space = run->catalog.threads.at[batch->thread[row]].space;
    uint64_t time = pmu_batch_has(batch, PMU_FIELD_TIME) ? batch->time[row] : 0;
    enum pmu_step outcome = PMU_STEP_TAKEN;
    pmu_id location = 0;
    for (size_t depth = 0; outcome == PMU_STEP_TAKEN && depth < MAX_UNWOUND_FRAMES; depth++) {
        location = locate(unwinder, space, &state);
        if (!location)
            break;
        if (depth || !skips_first)
            pmu_vec_push(&unwinder->path,
                         pmu_jit_resolve_location(unwinder->jit_reuse, location, time));
        outcome = step(unwinder, location, &state);
    }
    if (outcome == PMU_STEP_STUCK && unwinder->can_wait && state.stack.size &&
        awaits_file(unwinder, location, state.abi->machine))
        *flags |= PMU_SAMPLE_AWAITS_FILE;
    else
        unwinder->cut_short += outcome != PMU_STEP_OUTERMOST && !is_counted;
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

static void unwind_row(struct pmu_unwinder *unwinder, const struct target *target,
                       struct pmu_batch *batch, size_t row, size_t first_branch)
{
    struct pmu_catalog *catalog = &unwinder->namer->run->catalog;
    const struct pmu_event *event = &catalog->events.at[batch->event[row]];
    pmu_id *chain = &batch->chain[row], frame = *chain;
    uint32_t *flags = &batch->flags[row];
    pmu_u32_vec *path = &unwinder->path;
    path->count = 0;
    for (; is_in_kernel(catalog, catalog->frames.at[frame].location);
         frame = catalog->frames.at[frame].caller)
        pmu_vec_push(path, catalog->frames.at[frame].location);
    size_t kernel_depth = path->count;
    bool entered_kernel = kernel_depth || is_in_kernel(catalog, batch->location[row]);

    if (has_stack_dump(event) && pmu_batch_has(batch, PMU_FIELD_STACK) &&
        pmu_batch_has(batch, PMU_FIELD_USER_REGISTERS)) {
        walk_dump(unwinder, target, batch, row, !entered_kernel);
    } else if (has_call_stack(event) && pmu_batch_has(batch, PMU_FIELD_BRANCH_EDGE) &&
               batch->branch_count[row] && !(*flags & PMU_SAMPLE_CHAIN_UNWOUND)) {
        if (entered_kernel && frame)
            pmu_vec_push(path, catalog->frames.at[frame].location);
        walk_calls(unwinder, batch->branch_edge + first_branch, batch->branch_count[row]);
    }
    if (path->count == kernel_depth ||
        (*flags & PMU_SAMPLE_CHAIN_UNWOUND && path->count <= depth_of(catalog, *chain)))
        return;
    for (*chain = 0; path->count;)
        *chain = pmu_intern_frame(catalog, path->at[--path->count], *chain);
    *flags = (*flags | PMU_SAMPLE_CHAIN_UNWOUND) & ~(uint32_t)PMU_SAMPLE_CHAIN_EMPTY;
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
        unwind_row(unwinder, &target, batch, row, branch);
        branch += has_branches ? batch->branch_count[row] : 0;
    }
}
