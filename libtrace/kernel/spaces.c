#include "libtrace/kernel/spaces.h"

#include <inttypes.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>

#include "libtrace/kernel/abi.h"

enum {
    RECORDED_BUILD_ID_SIZE = 20,
    // How many mappings may lie between a file's data and its code.
    MAX_SEGMENTS = 8,
    DEFAULT_GUEST = 0,
};

void pmu_spaces_init(struct pmu_spaces *spaces, struct pmu_catalog *catalog,
                     const struct pmu_kernel_decoder_options *options)
{
    *spaces = (struct pmu_spaces){
        .modules = {.catalog = catalog, .options = *options}, .view_count = 1, .kernel_view = 1};
}

void pmu_spaces_deinit(struct pmu_spaces *spaces)
{
    pmu_modules_deinit(&spaces->modules);
    pmu_interval_pool_deinit(&spaces->pool);
    pmu_arena_deinit(&spaces->arena);
    pmu_map_deinit(&spaces->tasks);
    pmu_map_deinit(&spaces->processes);
    pmu_map_deinit(&spaces->guests);
    pmu_vec_deinit(&spaces->objects);
}

// ---- Tasks ----

// The object under a key, which starts zeroed.
static void *object_of(struct pmu_spaces *spaces, struct pmu_map *map, uint64_t key, size_t size)
{
    uint64_t *position = pmu_map_slot(map, key);
    if (!*position) {
        pmu_vec_push(&spaces->objects, pmu_arena_alloc(&spaces->arena, size));
        *position = spaces->objects.count;
    }
    return spaces->objects.at[*position - 1];
}

static struct pmu_process *process_of(struct pmu_spaces *spaces, uint32_t pid)
{
    return object_of(spaces, &spaces->processes, pid, sizeof(struct pmu_process));
}

static struct pmu_task *task_of(struct pmu_spaces *spaces, uint32_t pid, uint32_t tid)
{
    struct pmu_task *task = object_of(spaces, &spaces->tasks, pmu_pair(pid, tid), sizeof(*task));
    if (!task->process)
        *task = (struct pmu_task){.process = process_of(spaces, pid), .pid = pid, .tid = tid};
    return task;
}

static pmu_id comm_of(struct pmu_spaces *spaces, const struct pmu_task *task)
{
    struct pmu_catalog *catalog = spaces->modules.catalog;
    if (task->comm)
        return pmu_intern(catalog, pmu_strings_get(&spaces->modules.texts, task->comm));
    if (task->tid == 0)
        return pmu_intern_text(catalog, "swapper");
    PMU_AUTO_FREE char *comm = pmu_format(":%" PRId32, (int32_t)task->tid);
    return pmu_intern_text(catalog, comm);
}

struct pmu_task *pmu_spaces_search_task(struct pmu_spaces *spaces, uint32_t pid, uint32_t tid)
{
    struct pmu_task *task = task_of(spaces, pid, tid);
    struct pmu_process *process = task->process;
    if (!process->space)
        process->space = ++spaces->space_count;
    if (process->view <= spaces->kernel_view)
        process->view = ++spaces->view_count;
    if (!task->thread || task->space != process->space) {
        struct pmu_thread thread = {pid, tid, comm_of(spaces, task), process->space};
        task->thread = pmu_set_intern(&spaces->modules.catalog->threads, &thread);
        task->space = process->space;
    }
    return spaces->recent_tasks[tid % PMU_RECENT_TASKS] = task;
}

static void start_anew(struct pmu_spaces *spaces, struct pmu_task *task)
{
    uint64_t *jitdump = pmu_map_find(&spaces->modules.jitdump_of_pid, task->pid);
    if (jitdump)
        *jitdump = 0;
    *task->process = (struct pmu_process){0};
}

static void apply_comm(struct pmu_spaces *spaces, struct pmu_cursor *body, uint32_t misc)
{
    uint32_t pid = pmu_read_u32(body);
    uint32_t tid = pmu_read_u32(body);
    struct pmu_span comm = pmu_read_padded_text(body, body->left);
    if (body->overrun)
        return;
    struct pmu_task *task = task_of(spaces, pid, tid);
    task->comm = pmu_strings_intern(&spaces->modules.texts, comm);
    task->thread = 0;
    if (misc & PERF_RECORD_MISC_COMM_EXEC)
        start_anew(spaces, task);
}

static void apply_fork(struct pmu_spaces *spaces, struct pmu_cursor *body, uint32_t misc)
{
    uint32_t pid = pmu_read_u32(body);
    uint32_t parent_pid = pmu_read_u32(body);
    uint32_t tid = pmu_read_u32(body);
    uint32_t parent_tid = pmu_read_u32(body);
    if (body->overrun)
        return;
    const struct pmu_task *parent = task_of(spaces, parent_pid, parent_tid);
    struct pmu_task *child = task_of(spaces, pid, tid);
    child->comm = parent->comm;
    child->thread = 0;
    if (pid == parent_pid || pid != tid)
        return;
    start_anew(spaces, child);
    // A fork that perf made up for a running process is followed by all of its mappings.
    if (misc & PERF_RECORD_MISC_FORK_EXEC)
        return;
    child->process->regions = pmu_intervals_copy(&parent->process->regions);
    child->process->program = parent->process->program;
}

// ---- Mappings ----

static struct pmu_region *keep_region(struct pmu_spaces *spaces, struct pmu_region region)
{
    struct pmu_region *kept = pmu_arena_alloc(&spaces->arena, sizeof(region));
    *kept = region;
    return kept;
}

static struct pmu_region *region_at(const struct pmu_intervals *regions, uint64_t address)
{
    const struct pmu_interval *interval = pmu_interval_at(regions, address);
    return interval ? interval->value : NULL;
}

static uint64_t last_address(uint64_t start, uint64_t size)
{
    return size - 1 > UINT64_MAX - start ? UINT64_MAX : start + size - 1;
}

static void map_in_kernel(struct pmu_spaces *spaces, struct pmu_region region, uint64_t size)
{
    struct pmu_kernel *kernel = &spaces->kernel;
    if (region.mode == PMU_MODE_GUEST_KERNEL)
        kernel = object_of(spaces, &spaces->guests, region.pid, sizeof(*kernel));
    if (region.kind == PMU_MODULE_KERNEL) {
        // Old versions of perf start the kernel at 0, or at its slide, far below its first symbol.
        if (region.offset > region.start && region.offset <= region.last &&
            region.start < region.offset / 2)
            region.start = region.offset & ~(uint64_t)UINT16_MAX;
        kernel->image = keep_region(spaces, region);
    } else if (region.start && size) { // an address of 0 was hidden
        pmu_intervals_set(&kernel->others, &spaces->pool, region.start, region.last,
                          keep_region(spaces, region));
    }
    spaces->kernel_view = ++spaces->view_count;
}

// A bss is anonymous memory that is mapped right after a file's data. The kernel reports it merged
// with any such memory above, so what was there before tells best where it ends.
static uint64_t find_bss_last(const struct pmu_intervals *regions, const struct pmu_region *region)
{
    const struct pmu_region *below = region_at(regions, region->start - 1);
    if (region->kind != PMU_MODULE_JIT || !below || below->kind != PMU_MODULE_FILE ||
        below->is_code)
        return 0;
    const struct pmu_region *replaced = region_at(regions, region->start);
    if (!replaced)
        return region->last;
    return replaced->path == below->path ? replaced->last : replaced->bss_last;
}

static bool is_same_code(const struct pmu_region *a, const struct pmu_region *b)
{
    return a->path == b->path && a->device == b->device && a->inode == b->inode &&
           a->generation == b->generation && a->build_id == b->build_id &&
           pmu_region_shift(a) == pmu_region_shift(b);
}

static bool covers_other_code(const struct pmu_intervals *regions, const struct pmu_region *region)
{
    const struct pmu_interval *old = pmu_interval_at(regions, region->start);
    for (old = old ? old : pmu_interval_after(regions, region->start);
         old && old->first <= region->last; old = pmu_interval_after(regions, old->first)) {
        const struct pmu_region *covered = old->value;
        if (covered->is_code && !is_same_code(covered, region))
            return true;
    }
    return false;
}

// Whether a program has put a copy of its own code in that code's place, to have huge pages.
// Memory of another shape may hold anything, such as unpacked code. No record tells of unmapping,
// so memory where a library was may well be a JIT's.
static bool is_moved_text(struct pmu_spaces *spaces, const struct pmu_process *process,
                          const struct pmu_region *region)
{
    struct pmu_span path = pmu_strings_get(&spaces->modules.texts, region->path);
    if (region->kind != PMU_MODULE_JIT && (region->build_id || !pmu_span_ends(path, " (deleted)")))
        return false;
    const struct pmu_region *first = region_at(&process->regions, region->start);
    const struct pmu_region *last = region_at(&process->regions, region->last);
    return first && last && first->is_code && first->path == process->program &&
           is_same_code(first, last) &&
           pmu_is_of_huge_pages(region->start, region->last + 1 - region->start);
}

static void map_in_process(struct pmu_spaces *spaces, struct pmu_region region)
{
    struct pmu_process *process = process_of(spaces, region.pid);
    if (is_moved_text(spaces, process, &region))
        return;
    if (!process->program && region.is_code && region.kind == PMU_MODULE_FILE)
        process->program = region.path;
    process->view = 0;
    process->is_all_defined &= !region.is_code;
    // Stack dumps are unwound later and by space alone, so an address must keep one meaning in it.
    if (process->is_unwound && covers_other_code(&process->regions, &region)) {
        process->space = 0;
        process->is_all_defined = false;
    }
    region.bss_last = find_bss_last(&process->regions, &region);
    pmu_intervals_set(&process->regions, &spaces->pool, region.start, region.last,
                      keep_region(spaces, region));
}

static void read_file_identity(struct pmu_spaces *spaces, struct pmu_cursor *body, uint32_t misc,
                               struct pmu_region *region)
{
    if (misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
        struct pmu_build_id id = {.size = pmu_read_u8(body)};
        id.size = PMU_MIN(id.size, RECORDED_BUILD_ID_SIZE);
        pmu_read_bytes(body, 3);
        pmu_read_into(body, id.bytes, RECORDED_BUILD_ID_SIZE);
        region->build_id = pmu_modules_intern_build_id(&spaces->modules, &id);
        return;
    }
    uint32_t major = pmu_read_u32(body);
    uint32_t minor = pmu_read_u32(body);
    region->device = makedev(major, minor);
    region->inode = pmu_read_u64(body);
    region->generation = pmu_read_u64(body);
}

static void apply_mapping(struct pmu_spaces *spaces, struct pmu_cursor *body,
                          const struct pmu_record *record)
{
    struct pmu_region region = {.pid = pmu_read_u32(body),
                                .time = record->time,
                                .is_code = !(record->misc & PERF_RECORD_MISC_MMAP_DATA)};
    pmu_read_u32(body); // the tid
    region.start = pmu_read_u64(body);
    uint64_t size = pmu_read_u64(body);
    region.last = last_address(region.start, size);
    region.offset = pmu_read_u64(body);
    if (record->type == PERF_RECORD_MMAP2) {
        read_file_identity(spaces, body, record->misc, &region);
        pmu_read_u32(body); // the protection
        region.is_shared = pmu_read_u32(body) & MAP_SHARED;
    }
    struct pmu_span path = pmu_read_padded_text(body, body->left);
    if (body->overrun)
        return;

    // The oldest recordings give no mode.
    uint32_t mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
    if (mode == PMU_MODE_UNKNOWN && (region.pid == PMU_ABSENT || region.pid == 0))
        mode = PMU_MODE_KERNEL;
    bool is_kernel = mode == PMU_MODE_KERNEL || mode == PMU_MODE_GUEST_KERNEL;
    region.mode = (uint8_t)(is_kernel ? mode : PMU_MODE_USER);
    // A 32-bit process has another vDSO than the others, under the same name.
    if (spaces->has_64_bit_kernel && region.last <= UINT32_MAX && pmu_span_is(path, "[vdso]"))
        path = pmu_span_of("[vdso32]");
    pmu_region_set_path(&region, &spaces->modules, path);
    if (is_kernel)
        map_in_kernel(spaces, region, size);
    else if (size)
        map_in_process(spaces, region);
}

static void apply_ksymbol(struct pmu_spaces *spaces, struct pmu_cursor *body)
{
    struct pmu_region region = {.start = pmu_read_u64(body),
                                .kind = PMU_MODULE_KERNEL_CODE,
                                .mode = PMU_MODE_KERNEL,
                                .is_code = true};
    uint32_t size = pmu_read_u32(body);
    pmu_read_u16(body); // its type
    bool is_removed = pmu_read_u16(body) & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER;
    struct pmu_span name = pmu_read_padded_text(body, body->left);
    if (body->overrun || !size || !region.start)
        return;
    region.last = last_address(region.start, size);
    region.path = pmu_strings_intern(&spaces->modules.texts, name);
    pmu_intervals_set(&spaces->kernel.others, &spaces->pool, region.start, region.last,
                      is_removed ? NULL : keep_region(spaces, region));
    spaces->kernel_view = ++spaces->view_count;
}

bool pmu_spaces_follow(uint32_t type)
{
    return type == PERF_RECORD_MMAP || type == PERF_RECORD_MMAP2 || type == PERF_RECORD_COMM ||
           type == PERF_RECORD_FORK || type == PERF_RECORD_KSYMBOL;
}

bool pmu_spaces_apply(struct pmu_spaces *spaces, const struct pmu_record *record)
{
    struct pmu_cursor body = pmu_cursor(record->body, spaces->modules.options.is_swapped);
    if (record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2)
        apply_mapping(spaces, &body, record);
    else if (record->type == PERF_RECORD_COMM)
        apply_comm(spaces, &body, record->misc);
    else if (record->type == PERF_RECORD_FORK)
        apply_fork(spaces, &body, record->misc);
    else if (record->type == PERF_RECORD_KSYMBOL)
        apply_ksymbol(spaces, &body);
    return !body.overrun;
}

// ---- Addresses ----

static bool is_upper_half(uint64_t address)
{
    return address >> 63;
}

// Narrows the window to the interval at the address, or else to the gap around it.
static struct pmu_region *search_intervals(const struct pmu_intervals *regions, uint64_t address,
                                           struct pmu_window *window)
{
    const struct pmu_interval *interval = pmu_interval_at(regions, address);
    if (interval) {
        window->first = PMU_MAX(window->first, interval->first);
        window->last = PMU_MIN(window->last, interval->last);
        return interval->value;
    }
    const struct pmu_interval *before = pmu_interval_before(regions, address);
    const struct pmu_interval *after = pmu_interval_after(regions, address);
    window->first = PMU_MAX(window->first, before ? before->last + 1 : 0);
    window->last = PMU_MIN(window->last, after ? after->first - 1 : UINT64_MAX);
    return NULL;
}

static struct pmu_region *search_kernel(const struct pmu_kernel *kernel, uint64_t address,
                                        struct pmu_window *window)
{
    struct pmu_region *region = search_intervals(&kernel->others, address, window);
    if (region || !kernel->image)
        return region;
    region = kernel->image;
    if (address < region->start || address > region->last) {
        window->first = window->last = address;
        return NULL;
    }
    window->first = PMU_MAX(window->first, region->start);
    window->last = PMU_MIN(window->last, region->last);
    return region;
}

static const struct pmu_kernel *guest_of(struct pmu_spaces *spaces, uint32_t pid)
{
    const uint64_t *position = pmu_map_find(&spaces->guests, pid);
    if (position)
        return spaces->objects.at[*position - 1];
    return object_of(spaces, &spaces->guests, DEFAULT_GUEST, sizeof(struct pmu_kernel));
}

static struct pmu_region *search_region(struct pmu_spaces *spaces, const struct pmu_task *task,
                                        enum pmu_mode mode, uint64_t address,
                                        struct pmu_window *window)
{
    *window = (struct pmu_window){.last = UINT64_MAX};
    if (mode == PMU_MODE_KERNEL)
        return search_kernel(&spaces->kernel, address, window);
    if (mode == PMU_MODE_GUEST_KERNEL)
        return search_kernel(guest_of(spaces, task->pid), address, window);
    if (mode != PMU_MODE_USER && mode != PMU_MODE_UNKNOWN)
        return NULL;
    struct pmu_region *region = search_intervals(&task->process->regions, address, window);
    // No code runs in data: such an address is junk, as from a walk through missing frame pointers.
    if (region && !region->is_code && !region->is_bytecode)
        return NULL;
    if (region || mode == PMU_MODE_USER)
        return region;
    // A kernel whose addresses were hidden claims them all.
    region = search_kernel(&spaces->kernel, address, window);
    return region && (region->start || is_upper_half(address)) ? region : NULL;
}

static pmu_id unmapped_module(struct pmu_spaces *spaces, enum pmu_mode mode, uint64_t address)
{
    if (mode == PMU_MODE_UNKNOWN || mode > PMU_MODE_GUEST_USER)
        mode = is_upper_half(address) ? PMU_MODE_KERNEL : PMU_MODE_USER;
    if (!spaces->unmapped[mode])
        spaces->unmapped[mode] = pmu_module_of_unmapped(&spaces->modules, mode);
    return spaces->unmapped[mode];
}

const struct pmu_region *pmu_spaces_search(struct pmu_spaces *spaces, const struct pmu_task *task,
                                           enum pmu_mode mode, uint64_t address,
                                           struct pmu_window *window)
{
    struct pmu_region *region = search_region(spaces, task, mode, address, window);
    window->module = region ? pmu_module_of_code(&spaces->modules, region, task->space)
                            : unmapped_module(spaces, mode, address);
    window->shift = region ? pmu_region_shift(region) : 0;
    return region;
}

void pmu_spaces_define_all(struct pmu_spaces *spaces, const struct pmu_task *task)
{
    if (task->process->is_all_defined)
        return;
    task->process->is_all_defined = task->process->is_unwound = true;
    const struct pmu_intervals *regions = &task->process->regions;
    for (const struct pmu_interval *interval = pmu_interval_after(regions, 0); interval;
         interval = pmu_interval_after(regions, interval->first)) {
        struct pmu_region *region = interval->value;
        if (region->is_code)
            pmu_module_of_code(&spaces->modules, region, task->space);
    }
}

typedef const struct pmu_interval *step_function(const struct pmu_intervals *, uint64_t);

static struct pmu_region *step_to_code(const struct pmu_intervals *regions,
                                       const struct pmu_interval *interval, step_function *step)
{
    uint32_t path = ((const struct pmu_region *)interval->value)->path;
    for (int i = 0; interval && i < MAX_SEGMENTS; i++, interval = step(regions, interval->first)) {
        struct pmu_region *region = interval->value;
        if (region->path != path)
            break;
        if (region->is_code)
            return region;
    }
    return NULL;
}

// The region of code that belongs with a file's data; the data itself if the file has none.
static struct pmu_region *code_beside(const struct pmu_intervals *regions,
                                      const struct pmu_interval *data)
{
    struct pmu_region *code = step_to_code(regions, data, pmu_interval_before);
    code = code ? code : step_to_code(regions, data, pmu_interval_after);
    return code ? code : data->value;
}

pmu_id pmu_spaces_locate_data(struct pmu_spaces *spaces, const struct pmu_task *task,
                              uint64_t address)
{
    if (address == 0)
        return 0;
    struct pmu_catalog *catalog = spaces->modules.catalog;
    const struct pmu_intervals *regions = &task->process->regions;
    const struct pmu_interval *interval = pmu_interval_at(regions, address);
    if (!interval) {
        struct pmu_window window;
        bool is_known = pmu_spaces_search(spaces, task, PMU_MODE_UNKNOWN, address, &window);
        return is_known ? pmu_intern_location(catalog, window.module, address, PMU_AT_DATA) : 0;
    }
    struct pmu_region *region = interval->value;
    const struct pmu_interval *data =
        address <= region->bss_last ? pmu_interval_at(regions, region->start - 1) : interval;
    if (!data || ((const struct pmu_region *)data->value)->kind != PMU_MODULE_FILE)
        return pmu_intern_location(catalog, pmu_module_of_memory(&spaces->modules, region), 0,
                                   PMU_AT_DATA);
    region = code_beside(regions, data);
    return pmu_intern_location(catalog, pmu_module_of_code(&spaces->modules, region, task->space),
                               address - pmu_region_shift(region), PMU_AT_DATA);
}
