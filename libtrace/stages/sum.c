#include "libtrace/stages/sum.h"

#include "libtrace/model/totals.h"

struct summer {
    struct pmu_sink sink;
    struct pmu_totals totals;
    bool has_table; // a report may have taken on its keys, and those may tell threads apart
    struct pmu_total_row rows[PMU_TOTAL_ROWS];
};

static struct summer *summer_of(struct pmu_sink *sink)
{
    return PMU_OWNER(sink, struct summer, sink);
}

static struct pmu_error *send_totals(struct summer *summer, struct pmu_run *run)
{
    PMU_AUTO(pmu_batch_deinit) struct pmu_batch batch = {0};
    for (size_t at = 0, count;
         (count = pmu_totals_next(&summer->totals, &run->catalog, &at, summer->rows));) {
        pmu_totals_to_batch(&run->catalog, summer->rows, count, &batch);
        PMU_TRY(pmu_send_samples(summer->sink.next, run, &batch));
    }
    pmu_totals_deinit(&summer->totals);
    return NULL;
}

static struct pmu_error *take_samples(struct pmu_sink *sink, struct pmu_run *run,
                                      const struct pmu_batch *batch)
{
    struct summer *summer = summer_of(sink);
    if (pmu_takes_totals(sink->wants) && !summer->has_table && !batch->samples.count &&
        pmu_totals_add(&summer->totals, &run->catalog, batch))
        return NULL;
    return pmu_send_samples(sink->next, run, batch);
}

static struct pmu_error *take_table(struct pmu_sink *sink, struct pmu_run *run,
                                    const struct pmu_table *table)
{
    summer_of(sink)->has_table = true;
    PMU_TRY(send_totals(summer_of(sink), run));
    return pmu_send_table(sink->next, run, table);
}

static struct pmu_error *take_aggregate(struct pmu_sink *sink, struct pmu_run *run,
                                        struct pmu_aggregate *aggregate)
{
    summer_of(sink)->has_table = true;
    PMU_TRY(send_totals(summer_of(sink), run));
    return pmu_send_aggregate(sink->next, run, aggregate);
}

static struct pmu_error *end(struct pmu_sink *sink, struct pmu_run *run)
{
    PMU_TRY(send_totals(summer_of(sink), run));
    return pmu_send_end(sink->next, run);
}

static void destroy(struct pmu_sink *sink)
{
    pmu_totals_deinit(&summer_of(sink)->totals);
    free(sink);
}

struct pmu_sink *pmu_summer_create(struct pmu_sink *next)
{
    static const struct pmu_sink_ops ops = {.samples = take_samples,
                                            .table = take_table,
                                            .aggregate = take_aggregate,
                                            .end = end,
                                            .destroy = destroy};
    struct summer *summer = PMU_NEW(struct summer);
    summer->sink = (struct pmu_sink){&ops, next, next->wants};
    return &summer->sink;
}
