#include "libtrace/base/parallel.h"

#include <pthread.h>
#include <stdatomic.h>

#include "libtrace/base/memory.h"

struct pool {
    pmu_work *work;
    void *context;
    size_t count;
    atomic_size_t next_item;
    atomic_uint next_worker;
};

static void *take_items(void *untyped)
{
    struct pool *pool = untyped;
    unsigned worker = pool->next_worker++;
    for (size_t item; (item = pool->next_item++) < pool->count;)
        pool->work(pool->context, item, worker);
    return NULL;
}

void pmu_in_parallel(unsigned threads, size_t count, pmu_work *work, void *context)
{
    struct pool pool = {work, context, count};
    size_t wanted = PMU_MIN(threads, count), started = 0;
    PMU_AUTO_FREE pthread_t *others = pmu_alloc(wanted, sizeof(*others));
    while (started + 1 < wanted && pthread_create(&others[started], NULL, take_items, &pool) == 0)
        started++;
    take_items(&pool);
    while (started)
        pthread_join(others[--started], NULL);
}
