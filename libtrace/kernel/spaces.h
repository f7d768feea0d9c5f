// Follows threads and address spaces through the kernel's side records, and turns addresses into
// locations. It needs nothing else of the decoder: apply stored records to it in order of time.
#pragma once

#include "libtrace/kernel/intervals.h"
#include "libtrace/kernel/modules.h"

struct pmu_process {
    struct pmu_intervals regions;
    uint32_t program; // the path of the first file that it mapped as code, in the modules' `texts`
    uint32_t space;   // 0 until it is first used
    // Changes whenever an address may have changed its meaning, and is never that of another
    // process. It is the key for whatever is remembered about addresses.
    uint32_t view;
    bool is_all_defined; // see pmu_spaces_define_all()
    bool is_unwound;     // that has been called
};

struct pmu_task {
    struct pmu_process *process;
    uint32_t pid, tid;
    uint32_t comm;  // in the modules' `texts`
    uint32_t space; // the one that `thread` has
    pmu_id thread;  // in the catalog; 0 until it is used
};

// A range of addresses that become offsets in one module.
struct pmu_window {
    uint64_t first, last, shift;
    uint32_t view;
    pmu_id module;
};

struct pmu_kernel {
    struct pmu_region *image;
    struct pmu_intervals others; // modules and generated code, which hide the image
};

enum {
    PMU_RECENT_TASKS = 1024,
    PMU_RECENT_WINDOWS = 2048,
    PMU_WINDOW_SHIFT = 18,
    PMU_WINDOW_STRIDE = 783, // spreads the views evenly over the recent windows
    PMU_MODE_LIMIT = 8,
};

struct pmu_spaces {
    struct pmu_modules modules;
    struct pmu_interval_pool pool;
    struct pmu_arena arena;
    struct pmu_map tasks, processes, guests; // positions in `objects`, plus one
    PMU_VEC(void *) objects;
    struct pmu_kernel kernel;
    bool has_64_bit_kernel; // for the owner to set
    uint32_t space_count, view_count;
    uint32_t kernel_view; // the views that came before it are stale
    pmu_id unmapped[PMU_MODE_LIMIT];
    struct pmu_task *recent_tasks[PMU_RECENT_TASKS];
    struct pmu_window recent_windows[PMU_RECENT_WINDOWS];
};

void pmu_spaces_init(struct pmu_spaces *spaces, struct pmu_catalog *catalog,
                     const struct pmu_kernel_decoder_options *options);
void pmu_spaces_deinit(struct pmu_spaces *spaces);

// Follows a mapping, comm, fork or ksymbol record, and ignores others.
// Returns false if the record is too short.
bool pmu_spaces_apply(struct pmu_spaces *spaces, const struct pmu_record *record);

// Whether pmu_spaces_apply() follows records of a type.
bool pmu_spaces_follow(uint32_t type);

struct pmu_task *pmu_spaces_search_task(struct pmu_spaces *spaces, uint32_t pid, uint32_t tid);

// The task, with its `thread` in the catalog. Ask again after applying a record.
static inline struct pmu_task *pmu_spaces_task(struct pmu_spaces *spaces, uint32_t pid,
                                               uint32_t tid)
{
    struct pmu_task *task = spaces->recent_tasks[tid % PMU_RECENT_TASKS];
    if (task && task->tid == tid && task->pid == pid && task->thread &&
        task->space == task->process->space && task->process->view > spaces->kernel_view)
        return task;
    return pmu_spaces_search_task(spaces, pid, tid);
}

// The region of code that holds an address, or NULL, and the window around the address.
// With PMU_MODE_UNKNOWN, the address itself tells whose it is.
const struct pmu_region *pmu_spaces_search(struct pmu_spaces *spaces, const struct pmu_task *task,
                                           enum pmu_mode mode, uint64_t address,
                                           struct pmu_window *window);

// The location of an address in code, without adding it to the catalog.
static inline struct pmu_location pmu_spaces_resolve(struct pmu_spaces *spaces,
                                                     const struct pmu_task *task,
                                                     enum pmu_mode mode, uint64_t address,
                                                     enum pmu_location_role role)
{
    const uint32_t views[] = {task->process->view, spaces->kernel_view};
    uint32_t view = views[mode == PMU_MODE_KERNEL]; // a branch here would often be mispredicted
    // Slots that differ only in mode never meet, so a window need not say which mode it is for.
    uint64_t slot = (address >> PMU_WINDOW_SHIFT) + (uint64_t)(view + mode) * PMU_WINDOW_STRIDE;
    struct pmu_window *window = &spaces->recent_windows[slot % PMU_RECENT_WINDOWS];
    if (window->view != view || address < window->first || address > window->last) {
        pmu_spaces_search(spaces, task, mode, address, window);
        window->view = view;
        window->first = PMU_MAX(window->first, address >> PMU_WINDOW_SHIFT << PMU_WINDOW_SHIFT);
        window->last = PMU_MIN(window->last, address | (PMU_BIT(PMU_WINDOW_SHIFT) - 1));
    }
    return (struct pmu_location){address - window->shift, window->module, role};
}

static inline pmu_id pmu_spaces_locate(struct pmu_spaces *spaces, const struct pmu_task *task,
                                       enum pmu_mode mode, uint64_t address,
                                       enum pmu_location_role role)
{
    struct pmu_location location = pmu_spaces_resolve(spaces, task, mode, address, role);
    return pmu_set_intern(&spaces->modules.catalog->locations, &location);
}

// Puts every mapping of the task's code in the catalog, for those who will unwind its stack.
void pmu_spaces_define_all(struct pmu_spaces *spaces, const struct pmu_task *task);

// The location of a data address. It has none if it is 0, or in no known mapping.
pmu_id pmu_spaces_locate_data(struct pmu_spaces *spaces, const struct pmu_task *task,
                              uint64_t address);
