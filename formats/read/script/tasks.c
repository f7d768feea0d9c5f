// Printed records are turned back into the kernel's, so that text and perf.data share one model of
// address spaces. Each mapping is also made in a pool, for samples whose process is not known.
#include "formats/read/script/tasks.h"

#include "formats/read/script/record.h"
#include "libtrace/kernel/abi.h"
#include "libtrace/kernel/spaces.h"

enum {
    POOL_PID = INT32_MAX,
    MOST_ANCESTORS = 16,
};

// A mapping in the pool.
struct pooled {
    uint64_t shift, inode;
    pmu_id path;
    uint32_t pid; // PMU_ABSENT if several processes have this code here
};

struct pmu_script_tasks {
    struct pmu_run *run;
    struct pmu_spaces spaces;
    struct pmu_map pid_of_tid, parent_of_pid;
    struct pmu_map shift_of_file;   // by pid and path: what makes a file offset an address
    const struct pmu_task *current; // NULL until there are records
    struct pmu_buffer body;
    bool has_records;
    bool prints_offsets[PMU_ORIGIN_COUNT]; // as the last location that could tell showed
    // For the pool: the latest mapping at each address, and where processes differ.
    struct pmu_intervals pooled, conflicts;
    bool has_met_conflict; // an address was left unresolved for that
    uint64_t lost, throttled, ignored;
};

struct pmu_script_tasks *pmu_script_tasks_create(struct pmu_run *run)
{
    struct pmu_script_tasks *tasks = PMU_NEW(struct pmu_script_tasks);
    tasks->run = run;
    pmu_spaces_init(&tasks->spaces, &run->catalog, &(struct pmu_kernel_decoder_options){0});
    return tasks;
}

void pmu_script_tasks_destroy(struct pmu_script_tasks *tasks)
{
    pmu_spaces_deinit(&tasks->spaces);
    pmu_map_deinit(&tasks->pid_of_tid);
    pmu_map_deinit(&tasks->parent_of_pid);
    pmu_map_deinit(&tasks->shift_of_file);
    pmu_buffer_deinit(&tasks->body);
    free(tasks);
}

// Applies a record whose body is these numbers and then its text.
static void apply(struct pmu_script_tasks *tasks, const struct pmu_printed_record *record,
                  const void *numbers, size_t size)
{
    tasks->body.count = 0;
    pmu_put_bytes(&tasks->body, numbers, size);
    pmu_put_span(&tasks->body, record->text);
    pmu_spaces_apply(&tasks->spaces, &(struct pmu_record){.body = pmu_buffer_span(&tasks->body),
                                                          .type = record->type,
                                                          .misc = record->misc});
    tasks->has_records = true;
    if (record->pid != PMU_ABSENT)
        *pmu_map_slot(&tasks->pid_of_tid, record->tid) = record->pid;
}

// Marks the addresses of a mapping at which another process has other code.
static void note_conflicts(struct pmu_script_tasks *tasks, const struct pmu_printed_mmap *map,
                           pmu_id path)
{
    struct pmu_interval_pool *nodes = &tasks->spaces.pool;
    struct pooled *pooled = pmu_arena_alloc(&tasks->spaces.arena, sizeof(*pooled));
    *pooled = (struct pooled){map->start - map->offset, map->inode, path, map->pid};
    uint64_t last = map->start + PMU_MIN(map->size - 1, UINT64_MAX - map->start);
    const struct pmu_interval *old = pmu_interval_at(&tasks->pooled, map->start);
    for (old = old ? old : pmu_interval_after(&tasks->pooled, map->start);
         old && old->first <= last; old = pmu_interval_after(&tasks->pooled, old->first)) {
        const struct pooled *other = old->value;
        if (other->pid == map->pid)
            continue;
        if (other->shift == pooled->shift && other->inode == pooled->inode &&
            other->path == pooled->path)
            pooled->pid = PMU_ABSENT;
        else
            pmu_intervals_set(&tasks->conflicts, nodes, PMU_MAX(old->first, map->start),
                              PMU_MIN(old->last, last), pooled);
    }
    pmu_intervals_set(&tasks->pooled, nodes, map->start, last, pooled);
}

static void apply_mapping(struct pmu_script_tasks *tasks, const struct pmu_printed_record *record)
{
    struct pmu_printed_mmap map = record->mmap;
    apply(tasks, record, &map, sizeof(map));
    if (record->misc & PERF_RECORD_MISC_MMAP_DATA)
        return;
    pmu_id path = pmu_intern(&tasks->run->catalog, record->text);
    *pmu_map_slot(&tasks->shift_of_file, pmu_pair(map.pid, path)) = map.start - map.offset;
    // Anonymous code is named after its process, which the pool has not.
    if (map.pid == PMU_ABSENT || pmu_span_starts(record->text, "//anon"))
        return;
    if (map.size)
        note_conflicts(tasks, &map, path);
    map.pid = POOL_PID;
    apply(tasks, record, &map, sizeof(map));
    *pmu_map_slot(&tasks->shift_of_file, pmu_pair(map.pid, path)) = map.start - map.offset;
}

bool pmu_script_tasks_apply(struct pmu_script_tasks *tasks, struct pmu_span text)
{
    struct pmu_printed_record record;
    if (!pmu_script_read_record(text, &record))
        return false;
    if (record.type == PERF_RECORD_MMAP2) {
        apply_mapping(tasks, &record);
    } else if (record.type == PERF_RECORD_COMM) {
        const uint32_t ids[] = {record.pid, record.tid};
        apply(tasks, &record, ids, sizeof(ids));
    } else if (record.type == PERF_RECORD_FORK) {
        const uint32_t ids[] = {record.pid, record.parent_pid, record.tid, record.parent_tid};
        apply(tasks, &record, ids, sizeof(ids));
        if (record.pid != record.parent_pid)
            *pmu_map_slot(&tasks->parent_of_pid, record.pid) = record.parent_pid;
    }
    tasks->lost += record.lost;
    tasks->throttled += record.type == PERF_RECORD_THROTTLE;
    tasks->ignored += !record.type;
    return true;
}

// Completes the thread from the records, and makes its process the current one.
static void follow(struct pmu_script_tasks *tasks, struct pmu_thread *thread)
{
    const uint64_t *known_pid = pmu_map_find(&tasks->pid_of_tid, thread->tid);
    if (thread->pid == PMU_ABSENT && known_pid)
        thread->pid = (uint32_t)*known_pid;
    const struct pmu_task *task = NULL;
    if (thread->pid != PMU_ABSENT) {
        task = pmu_spaces_task(&tasks->spaces, thread->pid,
                               thread->tid == PMU_ABSENT ? thread->pid : thread->tid);
        if (!thread->comm && task->comm)
            thread->comm = tasks->run->catalog.threads.at[task->thread].comm;
    }
    if (!task || !task->process->regions.root)
        task = pmu_spaces_task(&tasks->spaces, POOL_PID, POOL_PID);
    tasks->current = task;
    thread->space = task->space;
}

pmu_id pmu_script_tasks_enter(struct pmu_script_tasks *tasks,
                              const struct pmu_printed_sample *sample)
{
    struct pmu_catalog *catalog = &tasks->run->catalog;
    struct pmu_thread thread = {sample->pid, sample->tid};
    thread.comm = sample->comm.size ? pmu_intern(catalog, sample->comm) : 0;
    if (tasks->has_records)
        follow(tasks, &thread);
    // With no name, the idle task would equal row 0, which stands for no thread.
    if (!thread.pid && !thread.tid && !thread.comm)
        thread.comm = pmu_intern_text(catalog, "swapper");
    bool is_blank =
        thread.pid == PMU_ABSENT && thread.tid == PMU_ABSENT && !thread.comm && !thread.space;
    return is_blank ? 0 : pmu_set_intern(&catalog->threads, &thread);
}

uint32_t pmu_script_tasks_view(const struct pmu_script_tasks *tasks)
{
    // The views of processes come after the first of the kernel.
    return tasks->current ? tasks->current->process->view : 1;
}

static bool is_module_of(const struct pmu_catalog *catalog, pmu_id id, struct pmu_span dso)
{
    const struct pmu_module *module = &catalog->modules.at[id];
    if (!module->path)
        return false;
    return !dso.size || module->mode == PMU_MODE_KERNEL ||
           pmu_span_equal(pmu_base_name(catalog->strings.at[module->path]), pmu_base_name(dso));
}

static bool resolve_address(struct pmu_script_tasks *tasks, uint64_t address, struct pmu_span dso,
                            struct pmu_location *location)
{
    // Where processes differ, only a printed dso can tell whose code it is.
    if (tasks->current->pid == POOL_PID && !dso.size &&
        pmu_interval_at(&tasks->conflicts, address)) {
        tasks->has_met_conflict = true;
        return false;
    }
    struct pmu_location found = pmu_spaces_resolve(&tasks->spaces, tasks->current, PMU_MODE_UNKNOWN,
                                                   address, location->role);
    if (!is_module_of(&tasks->run->catalog, found.module, dso))
        return false;
    *location = found;
    return true;
}

// A process has the mappings that its ancestors made.
static bool resolve_offset(struct pmu_script_tasks *tasks,
                           const struct pmu_printed_location *printed,
                           struct pmu_location *location)
{
    pmu_id path = pmu_strings_find(&tasks->run->catalog.strings, printed->dso);
    uint32_t pid = tasks->current->pid;
    for (size_t i = 0; i < MOST_ANCESTORS; i++) {
        const uint64_t *shift = pmu_map_find(&tasks->shift_of_file, pmu_pair(pid, path));
        if (shift)
            return resolve_address(tasks, printed->address + *shift, printed->dso, location);
        const uint64_t *parent = pmu_map_find(&tasks->parent_of_pid, pid);
        if (!parent)
            break;
        pid = (uint32_t)*parent;
    }
    return false;
}

bool pmu_script_tasks_resolve(struct pmu_script_tasks *tasks,
                              const struct pmu_printed_location *printed,
                              struct pmu_location *location)
{
    if (!tasks->current)
        return false;
    if (location->role == PMU_AT_DATA) {
        pmu_id id = pmu_spaces_locate_data(&tasks->spaces, tasks->current, printed->address);
        *location = id ? tasks->run->catalog.locations.at[id] : *location;
        return id;
    }
    struct pmu_location by_offset = *location;
    bool is_address = resolve_address(tasks, printed->address, printed->dso, location);
    if (printed->origin == PMU_FROM_SAMPLE || !printed->dso.size ||
        (is_address && location->offset == printed->address))
        return is_address;
    // In a large program at a fixed address, a number can be either; the others tell which.
    bool is_offset = resolve_offset(tasks, printed, &by_offset);
    bool *prints_offsets = &tasks->prints_offsets[printed->origin];
    if (is_address != is_offset)
        *prints_offsets = is_offset;
    if (is_offset && *prints_offsets)
        *location = by_offset;
    return is_address || is_offset;
}

void pmu_script_tasks_finish(struct pmu_script_tasks *tasks)
{
    pmu_run_add_loss(tasks->run, PMU_LOSS_LOST, 0, tasks->lost);
    pmu_run_add_loss(tasks->run, PMU_LOSS_THROTTLED, 0, tasks->throttled);
    pmu_run_add_loss(tasks->run, "skipped_records", 0, tasks->ignored);
    if (tasks->has_met_conflict)
        pmu_run_warn(
            tasks->run,
            "processes have different code at the same addresses, and the samples there that "
            "do not say whose they are stay unnamed; print with perf script -F +pid "
            "--show-task-events");
}
