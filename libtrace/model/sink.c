#include "libtrace/model/sink.h"

// Moves `sink` on to the first one that has the operation, or to NULL.
#define FIND_TAKER(sink, operation)           \
    while ((sink) && !(sink)->ops->operation) \
    (sink) = (sink)->next

struct pmu_error *pmu_send_begin(struct pmu_sink *sink, struct pmu_run *run)
{
    FIND_TAKER(sink, begin);
    return sink ? sink->ops->begin(sink, run) : NULL;
}

struct pmu_error *pmu_send_samples(struct pmu_sink *sink, struct pmu_run *run,
                                   const struct pmu_batch *batch)
{
    FIND_TAKER(sink, samples);
    return sink && batch->count ? sink->ops->samples(sink, run, batch) : NULL;
}

struct pmu_error *pmu_send_counts(struct pmu_sink *sink, struct pmu_run *run,
                                  const struct pmu_count *counts, size_t count)
{
    FIND_TAKER(sink, counts);
    return sink && count ? sink->ops->counts(sink, run, counts, count) : NULL;
}

struct pmu_error *pmu_send_records(struct pmu_sink *sink, struct pmu_run *run,
                                   const struct pmu_record *records, size_t count)
{
    FIND_TAKER(sink, records);
    return sink && count ? sink->ops->records(sink, run, records, count) : NULL;
}

struct pmu_error *pmu_send_table(struct pmu_sink *sink, struct pmu_run *run,
                                 const struct pmu_table *table)
{
    FIND_TAKER(sink, table);
    return sink ? sink->ops->table(sink, run, table) : NULL;
}

struct pmu_error *pmu_send_aggregate(struct pmu_sink *sink, struct pmu_run *run,
                                     struct pmu_aggregate *aggregate)
{
    FIND_TAKER(sink, aggregate);
    return sink ? sink->ops->aggregate(sink, run, aggregate) : NULL;
}

struct pmu_error *pmu_send_end(struct pmu_sink *sink, struct pmu_run *run)
{
    FIND_TAKER(sink, end);
    return sink ? sink->ops->end(sink, run) : NULL;
}

struct pmu_error *pmu_send_finish(struct pmu_sink *sink)
{
    FIND_TAKER(sink, finish);
    return sink ? sink->ops->finish(sink) : NULL;
}

void pmu_sink_destroy(struct pmu_sink *sink)
{
    if (sink && sink->ops->destroy)
        sink->ops->destroy(sink);
}

void pmu_sink_free(struct pmu_sink *sink)
{
    free(sink);
}
