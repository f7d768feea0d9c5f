#include "libtrace/reports/listing/census.h"

static struct pmu_census *census_of(struct pmu_sink *sink)
{
    return PMU_OWNER(sink, struct pmu_census, sink);
}

static struct pmu_error *take_samples(struct pmu_sink *sink, struct pmu_run *run,
                                      const struct pmu_batch *batch)
{
    (void)run;
    census_of(sink)->samples += batch->count;
    return NULL;
}

static struct pmu_error *take_counts(struct pmu_sink *sink, struct pmu_run *run,
                                     const struct pmu_count *counts, size_t count)
{
    (void)run, (void)counts;
    census_of(sink)->counts += count;
    return NULL;
}

static struct pmu_error *take_table(struct pmu_sink *sink, struct pmu_run *run,
                                    const struct pmu_table *table)
{
    (void)run, (void)table;
    census_of(sink)->tables++;
    return NULL;
}

static struct pmu_error *take_aggregate(struct pmu_sink *sink, struct pmu_run *run,
                                        struct pmu_aggregate *aggregate)
{
    (void)aggregate;
    return take_table(sink, run, NULL);
}

static struct pmu_error *end(struct pmu_sink *sink, struct pmu_run *run)
{
    (void)run;
    census_of(sink)->runs++;
    return NULL;
}

void pmu_census_init(struct pmu_census *census)
{
    static const struct pmu_sink_ops ops = {.samples = take_samples,
                                            .counts = take_counts,
                                            .table = take_table,
                                            .aggregate = take_aggregate,
                                            .end = end};
    *census =
        (struct pmu_census){{&ops, .wants = pmu_wants_decoded(PMU_WANT_COPY) | PMU_WANT_CHECK}};
}
