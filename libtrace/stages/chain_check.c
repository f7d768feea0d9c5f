#include "libtrace/stages/chain_check.h"

#include "libtrace/base/cursor.h"
#include "libtrace/kernel/attr.h"
#include "libtrace/model/names.h"

enum {
    USUAL_MAX_STACK = 127, // the default of kernel.perf_event_max_stack
    LARGEST_DUMP = 65528,
    PREFETCH_DISTANCE = 16,
};

// Where the stack of a thread or coroutine begins: in glibc, musl, Bionic, Boost and Go. Nothing
// above main is of interest. They are listed without leading underscores.
static const char start_names[] =
    "main start libc_start_main libc_start_main_impl libc_start_call_main libc_start_main_stage2 "
    "libc_init dl_start dl_start_user start_thread thread_start clone clone3 GI___clone "
    "GI___clone3 start_context make_fcontext runtime.goexit runtime.rt0_go runtime.mstart "
    "runtime.mcall runtime.morestack";

static const char *const c_libraries[] = {"libc.", "libc-", "libpthread", "ld-", "ld.", "ld64."};

const char *pmu_truncation_remedy(enum pmu_truncation cause)
{
    static const char *const remedies[PMU_TRUNCATION_LIMIT] = {
        [PMU_TRUNCATED_EARLIER] = "the original recording tells why",
        [PMU_LACKS_FRAME_POINTERS] =
            "record with pmu-rec --call-graph dwarf, or build with -fno-omit-frame-pointer",
        [PMU_JIT_LACKS_FRAME_POINTERS] =
            "have the JIT keep frame pointers, as with java -XX:+PreserveFramePointer",
        [PMU_DEEPER_THAN_SYSCTL] = "record after sysctl kernel.perf_event_max_stack=1024",
        [PMU_DEEPER_THAN_ASKED] = "record with a larger max-stack",
        [PMU_DEEPER_THAN_LBR] = "record with pmu-rec --call-graph dwarf",
        [PMU_DEEPER_THAN_DUMP] = "record with pmu-rec --call-graph dwarf,65528",
        [PMU_DEEPER_THAN_ANY_DUMP] =
            "no stack dump is large enough, so use frame pointers and pmu-rec -g",
        [PMU_LACKS_UNWIND_RULES] =
            "unwinding rules are missing, so give --debug-dir, or record with pmu-rec -g",
        [PMU_LACKS_UNWIND_FILE] = "give the files that ran with --exe or --symfs",
    };
    return remedies[cause];
}

void pmu_chain_check_deinit(struct pmu_chain_check *check)
{
    pmu_vec_deinit(&check->methods);
    pmu_vec_deinit(&check->traits);
    pmu_vec_deinit(&check->states);
    for (size_t i = 0; i < PMU_COUNT_OF(check->copies); i++)
        pmu_vec_deinit(&check->copies[i]);
    pmu_set_deinit(&check->made);
    pmu_vec_deinit(&check->id_of_made);
    pmu_vec_deinit(&check->pending);
    *check = (struct pmu_chain_check){0};
}

// ---- Events ----

// How an event's chains were recorded.
struct pmu_chain_method {
    bool can_judge;
    bool has_user_frames;
    bool has_link_register; // which may have added a frame
    uint16_t max_stack;
    enum pmu_truncation usual_cause;
};

static struct pmu_chain_method method_of(const struct pmu_run *run, const struct pmu_event *event)
{
    // The event's other members would not tell once it is redacted.
    struct pmu_attr attr =
        pmu_attr_read(run->catalog.strings.at[event->attr], PMU_HOST_IS_BIG_ENDIAN);
    // Text has no attr, and does not tell code from data. POWER's whole chains have stray entries.
    const char *arch = pmu_run_fact(run, PMU_FACT_ARCH) ?: "";
    struct pmu_chain_method method = {
        .can_judge = event->attr && event->fields & (PMU_FIELD(CHAIN) | PMU_FIELD(STACK)) &&
                     !pmu_span_starts(pmu_span_of(arch), "ppc"),
        .has_user_frames = true,
        .has_link_register = attr.sample_type & PERF_SAMPLE_REGS_USER,
        .max_stack = attr.max_stack ?: USUAL_MAX_STACK,
        .usual_cause = PMU_LACKS_FRAME_POINTERS,
    };
    if (attr.sample_type & PERF_SAMPLE_STACK_USER)
        method.usual_cause =
            attr.dump_size < LARGEST_DUMP ? PMU_DEEPER_THAN_DUMP : PMU_DEEPER_THAN_ANY_DUMP;
    else if (event->branch_filter & PERF_SAMPLE_BRANCH_CALL_STACK)
        method.usual_cause = PMU_DEEPER_THAN_LBR;
    else
        method.has_user_frames = !pmu_attr_has(&attr, PMU_ATTR_EXCLUDE_USER_CHAIN);
    return method;
}

// ---- Locations ----

enum {
    KNOWN = 1 << 0,
    USER = 1 << 1,
    NOT_CODE = 1 << 2,
    START = 1 << 3,
    MAY_BE_START = 1 << 4, // it has no name, and lies in a program or the C library
    JIT = 1 << 5,
    NO_FILE = 1 << 6,
    MARK = 1 << 7,
};

static bool is_start_name(const char *text)
{
    text += strspn(text, "_");
    struct pmu_span name = pmu_span(text, strcspn(text, "@"));
    if (pmu_span_ends(name, ".abi0"))
        name.size -= strlen(".abi0");
    return pmu_span_is_one_of(name, start_names);
}

static bool may_hold_start(struct pmu_span module)
{
    for (size_t i = 0; i < PMU_COUNT_OF(c_libraries); i++)
        if (pmu_span_starts(module, c_libraries[i]))
            return true;
    return !pmu_span_ends(module, ".so") && !pmu_span_contains(module, ".so.");
}

static uint8_t find_traits(const struct pmu_run *run, pmu_id id)
{
    const struct pmu_catalog *catalog = &run->catalog;
    const struct pmu_location *location = &catalog->locations.at[id];
    const struct pmu_module *module = &catalog->modules.at[location->module];
    pmu_id name = catalog->symbols.at[pmu_naming_of(run, id).symbol].name;
    if (strcmp(pmu_text(catalog, name), PMU_TRUNCATED_NAME) == 0)
        return KNOWN | MARK;
    if (module->mode != PMU_MODE_USER)
        return KNOWN;
    if (module->kind == PMU_MODULE_UNMAPPED || module->kind == PMU_MODULE_MEMORY) {
        // In execve(), and in the kernel's workers for io_uring, the user registers are of no
        // program. There are no callers to be had then.
        return KNOWN | USER | NOT_CODE | (location->role == PMU_AT_INSTRUCTION ? START : 0);
    }
    if (module->kind == PMU_MODULE_JIT)
        return KNOWN | USER | JIT;
    uint8_t traits = KNOWN | USER;
    if (pmu_image_of(run, location->module)->status < PMU_IMAGE_UNCHECKED)
        traits |= NO_FILE;
    if (name)
        return traits | (is_start_name(pmu_text(catalog, name)) ? START : 0);
    bool may_be_start =
        module->kind == PMU_MODULE_FILE && may_hold_start(catalog->strings.at[module->name]);
    return traits | (may_be_start ? MAY_BE_START : 0);
}

static inline uint8_t traits_of(struct pmu_chain_check *check, pmu_id location)
{
    if (!check->traits.at[location])
        check->traits.at[location] = find_traits(check->run, location);
    return check->traits.at[location];
}

// ---- Frames ----

// What holds for a frame together with its callers. An address that is not in code discredits all
// frames above it too, so `root` and `seen` start again there.
struct pmu_chain_state {
    uint16_t depth;
    uint8_t root; // the traits of the outermost user frame, or 0
    uint8_t seen; // KNOWN; NOT_CODE, START or MARK if some frame has it; USER if two have it
};

static inline struct pmu_chain_state with_callee(struct pmu_chain_state state, uint8_t traits)
{
    if (state.depth < UINT16_MAX)
        state.depth++;
    if (traits & NOT_CODE)
        return (struct pmu_chain_state){state.depth, 0, traits & (KNOWN | NOT_CODE | START)};
    state.seen |= traits & (KNOWN | START | MARK | (state.root ? USER : 0));
    if (!state.root && traits & USER)
        state.root = traits;
    return state;
}

// Only frames that a sample uses are looked at, as only those are sure to have their names.
static struct pmu_chain_state find_state(struct pmu_chain_check *check, pmu_id frame)
{
    const struct pmu_frame *frames = check->run->catalog.frames.at;
    struct pmu_chain_state *states = check->states.at;
    pmu_u32_vec *pending = &check->pending;
    for (; frame && !states[frame].seen; frame = frames[frame].caller)
        pmu_vec_push(pending, frame);
    struct pmu_chain_state state = states[frame];
    while (pending->count) {
        frame = pending->at[--pending->count];
        states[frame] = state = with_callee(state, traits_of(check, frames[frame].location));
    }
    return state;
}

static inline struct pmu_chain_state state_of(struct pmu_chain_check *check, pmu_id frame)
{
    return check->states.at[frame].seen || !frame ? check->states.at[frame]
                                                  : find_state(check, frame);
}

// Interning in the catalog would index all of its frames, which takes longer than the whole check.
static pmu_id make_frame(struct pmu_chain_check *check, pmu_id location, pmu_id caller)
{
    struct pmu_catalog *catalog = &check->run->catalog;
    struct pmu_frame frame = {location, caller};
    uint32_t made = pmu_set_intern(&check->made, &frame);
    if (made == check->id_of_made.count) {
        pmu_vec_push(&check->id_of_made, (pmu_id)catalog->frames.count);
        pmu_vec_push(&catalog->frames, frame);
    }
    return check->id_of_made.at[made];
}

static pmu_id mark_of(struct pmu_chain_check *check)
{
    if (check->mark)
        return check->mark;
    struct pmu_catalog *catalog = &check->run->catalog;
    pmu_id name = pmu_intern_text(catalog, PMU_TRUNCATED_NAME);
    pmu_id module = pmu_set_intern(&catalog->modules,
                                   &(struct pmu_module){.name = name, .kind = PMU_MODULE_SYMBOLIC});
    pmu_id symbol = pmu_set_intern(&catalog->symbols, &(struct pmu_symbol){0, 1, module, name});
    pmu_id location = pmu_intern_location(catalog, module, 0, PMU_AT_INSTRUCTION);
    pmu_vec_push(&catalog->namings, (struct pmu_naming){location, symbol});
    return check->mark = make_frame(check, location, 0);
}

// The frames of a chain below its innermost address that is not in code.
static pmu_id copy_chain(struct pmu_chain_check *check, pmu_id frame, bool is_marked)
{
    const struct pmu_catalog *catalog = &check->run->catalog;
    pmu_u32_vec *copies = &check->copies[is_marked], *pending = &check->pending;
    pmu_vec_extend_to(copies, (size_t)frame + 1);
    for (; frame && !copies->at[frame] &&
           !(check->traits.at[catalog->frames.at[frame].location] & NOT_CODE);
         frame = catalog->frames.at[frame].caller)
        pmu_vec_push(pending, frame);
    pmu_id copy = copies->at[frame] ?: is_marked ? mark_of(check) : 0;
    while (pending->count) {
        frame = pending->at[--pending->count];
        copies->at[frame] = copy = make_frame(check, catalog->frames.at[frame].location, copy);
    }
    return copy;
}

// ---- Samples ----

static uint32_t mode_of(const struct pmu_catalog *catalog, pmu_id location)
{
    return catalog->modules.at[catalog->locations.at[location].module].mode;
}

// A precise sample's chain starts where the interrupt landed, a little after the sample: in the
// same function, or in one that it has called since, or in the kernel. None of those is a caller.
// But the place where user code entered the kernel is.
static pmu_id skip_landing(const struct pmu_run *run, pmu_id chain, pmu_id location)
{
    const struct pmu_catalog *catalog = &run->catalog;
    const struct pmu_frame *landing = &catalog->frames.at[chain];
    uint32_t mode = mode_of(catalog, location);
    if (mode == PMU_MODE_KERNEL && mode_of(catalog, landing->location) == PMU_MODE_USER)
        return chain;
    while (mode == PMU_MODE_USER && mode_of(catalog, landing->location) == PMU_MODE_KERNEL)
        landing = &catalog->frames.at[landing->caller];
    const struct pmu_frame *next = &catalog->frames.at[landing->caller];
    pmu_id sampled = pmu_naming_of(run, location).symbol;
    bool has_called = sampled && pmu_naming_of(run, landing->location).symbol != sampled &&
                      pmu_naming_of(run, next->location).symbol == sampled;
    return has_called ? next->caller : landing->caller;
}

// `state` takes in the sample's own location, and `depth` is that of the recorded chain.
static enum pmu_truncation judge(const struct pmu_chain_method *method,
                                 struct pmu_chain_state state, unsigned depth, uint32_t flags)
{
    uint32_t ending = flags & PMU_SAMPLE_UNWINDING_MASK;
    if (state.seen & START || ending == PMU_SAMPLE_REACHED_START)
        return PMU_NOT_TRUNCATED;
    if (!(flags & PMU_SAMPLE_CHAIN_UNWOUND) && depth >= method->max_stack &&
        depth <= method->max_stack + (unsigned)method->has_link_register &&
        !(state.seen & NOT_CODE))
        return method->max_stack == USUAL_MAX_STACK ? PMU_DEEPER_THAN_SYSCTL
                                                    : PMU_DEEPER_THAN_ASKED;
    bool is_kernel_only = !state.root && !(state.seen & NOT_CODE) && !ending;
    if (is_kernel_only || !method->has_user_frames)
        return PMU_NOT_TRUNCATED;
    if (ending == PMU_SAMPLE_MET_NO_RULES && state.root & NO_FILE)
        return PMU_LACKS_UNWIND_FILE;
    // A thread's start does little itself, so it takes a callee to make this likely.
    if (state.root & MAY_BE_START && state.seen & USER && ending != PMU_SAMPLE_DUMP_ENDED)
        return PMU_NOT_TRUNCATED;
    if (state.root & JIT && ending != PMU_SAMPLE_DUMP_ENDED &&
        method->usual_cause != PMU_DEEPER_THAN_LBR)
        return PMU_JIT_LACKS_FRAME_POINTERS;
    return ending == PMU_SAMPLE_MET_NO_RULES ? PMU_LACKS_UNWIND_RULES : method->usual_cause;
}

static inline enum pmu_truncation check_row(struct pmu_chain_check *check, struct pmu_batch *batch,
                                            size_t row)
{
    const struct pmu_chain_method *method = &check->methods.at[batch->event[row]];
    uint32_t flags = batch->flags[row];
    pmu_id *chain = &batch->chain[row];
    struct pmu_chain_state callers = state_of(check, *chain);
    unsigned depth = callers.depth + 1U;
    if (flags & PMU_SAMPLE_CHAIN_HAS_LEAF) {
        *chain = skip_landing(check->run, *chain, batch->location[row]);
        callers = state_of(check, *chain);
        depth--;
    }
    batch->flags[row] = (flags & ~(uint32_t)PMU_SAMPLE_CHAIN_HAS_LEAF) | PMU_SAMPLE_CHAIN_CHECKED;
    if (callers.seen & MARK)
        return PMU_TRUNCATED_EARLIER;
    if (!method->can_judge || flags & PMU_SAMPLE_CHAIN_CHECKED)
        return PMU_NOT_TRUNCATED;
    enum pmu_truncation cause = PMU_NOT_TRUNCATED;
    if (!(callers.seen & START)) {
        uint8_t own = traits_of(check, batch->location[row]);
        own = own & NOT_CODE ? KNOWN | USER : own; // it ran, so only its mapping is missing
        cause = judge(method, with_callee(callers, own), depth, flags);
    }
    if (cause || callers.seen & NOT_CODE)
        *chain = copy_chain(check, *chain, cause);
    if (cause)
        batch->flags[row] &= ~(uint32_t)PMU_SAMPLE_CHAIN_EMPTY;
    return cause;
}

void pmu_check_chains(struct pmu_chain_check *check, struct pmu_batch *batch, uint8_t *causes)
{
    const struct pmu_catalog *catalog = &check->run->catalog;
    for (size_t id = check->methods.count; id < catalog->events.count; id++)
        pmu_vec_push(&check->methods, method_of(check->run, &catalog->events.at[id]));
    pmu_vec_extend_to(&check->traits, catalog->locations.count);
    pmu_vec_extend_to(&check->states, catalog->frames.count);
    for (size_t row = 0; row < batch->count; row++) {
        if (row + PREFETCH_DISTANCE < batch->count)
            __builtin_prefetch(&check->states.at[batch->chain[row + PREFETCH_DISTANCE]]);
        causes[row] = (uint8_t)check_row(check, batch, row);
    }
}
