#include "libtrace/aggregate/context_tuples.h"

#include "libtrace/model/waits.h"

void pmu_context_tuples_deinit(struct pmu_context_tuples *cache)
{
    pmu_vec_deinit(&cache->tuple_of_thread);
    for (size_t dimension = 0; dimension < PMU_DIMENSION_LIMIT; dimension++)
        pmu_map_deinit(&cache->tuple_of_value[dimension]);
}

static bool row_has(const struct pmu_context_tuples *cache, const struct pmu_batch *batch,
                    size_t row, enum pmu_field field)
{
    return pmu_batch_has(batch, field) &&
           pmu_event_has(&cache->run->catalog, batch->event[row], field);
}

uint64_t pmu_interval_of_time(struct pmu_context_tuples *cache, uint64_t time)
{
    if (!cache->aggregate->interval)
        cache->aggregate->interval = PMU_DEFAULT_INTERVAL;
    if (!cache->has_start_time &&
        !pmu_run_fact_u64(cache->run, PMU_FACT_START_TIME, &cache->start_time))
        cache->start_time = time;
    cache->has_start_time = true;
    uint64_t elapsed = time - PMU_MIN(time, cache->start_time);
    return elapsed - elapsed % cache->aggregate->interval;
}

static bool read_data_address(const struct pmu_batch *batch, size_t row, uint64_t grain,
                              uint64_t *value)
{
    if (!pmu_batch_has(batch, PMU_FIELD_DATA_ADDRESS) || !batch->data_address[row])
        return false;
    *value = batch->data_address[row] & ~(grain - 1);
    return true;
}

// False if the sample does not have the dimension.
static bool read_dimension(struct pmu_context_tuples *cache, const struct pmu_batch *batch,
                           size_t row, enum pmu_dimension dimension, uint64_t *value)
{
    switch (dimension) {
    case PMU_DIMENSION_EVENT:
        *value = batch->event[row];
        return true;
    case PMU_DIMENSION_CPU:
        *value = row_has(cache, batch, row, PMU_FIELD_CPU) ? batch->cpu[row] : PMU_ABSENT;
        return *value != PMU_ABSENT;
    case PMU_DIMENSION_CGROUP:
        *value = row_has(cache, batch, row, PMU_FIELD_CGROUP) ? batch->cgroup[row] : 0;
        return *value;
    case PMU_DIMENSION_THREAD_STATE:
        *value = pmu_status_of_row(batch, row);
        return true;
    case PMU_DIMENSION_TIME:
        if (!row_has(cache, batch, row, PMU_FIELD_TIME))
            return false;
        *value = pmu_interval_of_time(cache, batch->time[row]);
        return true;
    case PMU_DIMENSION_DATA_ADDRESS:
        return read_data_address(batch, row, 1, value);
    case PMU_DIMENSION_DATA_LINE:
        return read_data_address(batch, row, PMU_CACHE_LINE_SIZE, value);
    case PMU_DIMENSION_DATA_PAGE:
        return read_data_address(batch, row, PMU_DATA_PAGE_SIZE, value);
    case PMU_DIMENSION_DATA_LOCATION:
        *value = pmu_batch_has(batch, PMU_FIELD_DATA_LOCATION) ? batch->data_location[row] : 0;
        return *value;
    case PMU_DIMENSION_DATA_SOURCE:
        *value = pmu_batch_has(batch, PMU_FIELD_DATA_SOURCE) ? batch->data_source[row] : 0;
        return *value;
    default:
        return false;
    }
}

static pmu_tuple make_tuple(struct pmu_context_tuples *cache, enum pmu_dimension dimension,
                            uint64_t value)
{
    return pmu_tuple_of_subject(&cache->aggregate->tuples, PMU_BIT(dimension),
                                (struct pmu_key_subject){cache->run, value});
}

static void find_thread_tuples(struct pmu_context_tuples *cache, const struct pmu_batch *batch,
                               pmu_tuple *contexts)
{
    pmu_vec_extend_to(&cache->tuple_of_thread, cache->run->catalog.threads.count);
    uint32_t *known = cache->tuple_of_thread.at;
    for (size_t row = 0; row < batch->count; row++) {
        pmu_id thread = batch->thread[row];
        if (!known[thread])
            known[thread] = make_tuple(cache, PMU_DIMENSION_THREAD, thread) + 1;
        contexts[row] = known[thread] - 1;
    }
}

static void join_dimension(struct pmu_context_tuples *cache, const struct pmu_batch *batch,
                           enum pmu_dimension dimension, pmu_tuple *contexts)
{
    for (size_t row = 0; row < batch->count; row++) {
        uint64_t value;
        if (!read_dimension(cache, batch, row, dimension, &value))
            continue;
        uint64_t *known = pmu_map_slot(&cache->tuple_of_value[dimension], value);
        if (!*known)
            *known = make_tuple(cache, dimension, value) + 1;
        contexts[row] =
            pmu_tuples_join(&cache->aggregate->tuples, (pmu_tuple)*known - 1, contexts[row]);
    }
}

void pmu_tuples_of_contexts(struct pmu_context_tuples *cache, const struct pmu_batch *batch,
                            pmu_tuple *contexts)
{
    struct pmu_aggregate *aggregate = cache->aggregate;
    if (!aggregate->interval && pmu_tuples_have(&aggregate->tuples, PMU_DIMENSION_TIME))
        aggregate->interval = PMU_DEFAULT_INTERVAL;
    find_thread_tuples(cache, batch, contexts);
    for (enum pmu_dimension dimension = PMU_DIMENSION_EVENT; dimension < PMU_DIMENSION_TAG;
         dimension++)
        if (pmu_tuples_have(&aggregate->tuples, dimension))
            join_dimension(cache, batch, dimension, contexts);
}
