#include "libtrace/base/parallel.h"

#include <pthread.h>
#include <stdatomic.h>

#include "libtrace/base/memory.h"

struct crew {
    pmu_work *work;
    void *context;
    size_t count;
    atomic_size_t next_item;
    atomic_uint next_worker;
};

static void *take_items(void *untyped)
{
    struct crew *crew = untyped;
    unsigned worker = crew->next_worker++;
    for (size_t item; (item = crew->next_item++) < crew->count;)
        crew->work(crew->context, item, worker);
    return NULL;
}

void pmu_in_parallel(unsigned threads, size_t count, pmu_work *work, void *context)
{
    struct crew crew = {work, context, count};
    size_t wanted = PMU_MIN(threads, count), started = 0;
    PMU_AUTO_FREE pthread_t *others = pmu_alloc(wanted, sizeof(*others));
    while (started + 1 < wanted && pthread_create(&others[started], NULL, take_items, &crew) == 0)
        started++;
    take_items(&crew);
    while (started)
        pthread_join(others[--started], NULL);
}
