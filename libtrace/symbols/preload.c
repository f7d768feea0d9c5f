#include "libtrace/symbols/preload.h"

#include "libtrace/base/parallel.h"

// The work of one thread. No other touches the binary or its debug files, since a handle of libelf
// or libdw serves one thread at a time.
struct pmu_load_task {
    struct pmu_binary *binary;
    pmu_u64_vec addresses;
};

// False if the part is another task's.
static bool claim(struct pmu_preload *preload, const struct pmu_binary *part, uint64_t rank)
{
    uint64_t *owner = pmu_map_slot(&preload->task_of_part, (uintptr_t)part);
    if (*owner)
        return *owner == rank;
    *owner = rank;
    return !part->shared || claim(preload, part->shared, rank);
}

// NULL if the binary shares a file with that of another task.
static struct pmu_load_task *task_for(struct pmu_preload *preload, struct pmu_binary *binary)
{
    uint64_t rank = *pmu_map_slot(&preload->task_of_part, (uintptr_t)binary);
    if (!rank) {
        rank = preload->tasks.count + 1;
        bool is_apart =
            claim(preload, binary, rank) && (!binary->debug || claim(preload, binary->debug, rank));
        pmu_vec_push(&preload->tasks, (struct pmu_load_task){is_apart ? binary : NULL});
    }
    struct pmu_load_task *task = &preload->tasks.at[rank - 1];
    return task->binary == binary ? task : NULL;
}

void pmu_preload_address(struct pmu_preload *preload, struct pmu_binary *binary, uint64_t address)
{
    if (pmu_binary_is_loaded(binary, address))
        return;
    struct pmu_load_task *task = task_for(preload, binary);
    if (task)
        pmu_vec_push(&task->addresses, address);
}

static void run_task(void *context, size_t item, unsigned worker)
{
    struct pmu_preload *preload = context;
    (void)worker;
    const struct pmu_load_task *task = &preload->tasks.at[item];
    pmu_each (address, &task->addresses)
        pmu_binary_load(task->binary, *address);
}

void pmu_preload_finish(struct pmu_preload *preload, unsigned threads)
{
    if (threads > 1 && preload->tasks.count > 1)
        pmu_in_parallel(threads, preload->tasks.count, run_task, preload);
    pmu_each (task, &preload->tasks)
        pmu_vec_deinit(&task->addresses);
    pmu_vec_deinit(&preload->tasks);
    pmu_map_deinit(&preload->task_of_part);
}
