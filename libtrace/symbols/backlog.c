#include "libtrace/symbols/backlog.h"

#include "libtrace/stream/samples.h"

void pmu_backlog_deinit(struct pmu_backlog *backlog)
{
    pmu_each (batch, &backlog->batches)
        pmu_batch_deinit(batch);
    pmu_vec_deinit(&backlog->batches);
    pmu_vec_deinit(&backlog->counts);
    backlog->bytes = 0;
}

static size_t size_of(const struct pmu_batch *batch)
{
    size_t size = sizeof(*batch);
    pmu_each_field (field, batch->fields)
        size += pmu_batch_length(batch, field) * pmu_field_info[field].width;
    pmu_each_field (field, batch->fields & PMU_BLOB_FIELDS)
        size += pmu_batch_blobs(batch, field)->bytes.count;
    return size;
}

struct pmu_error *pmu_backlog_add(struct pmu_backlog *backlog, struct pmu_sink *next,
                                  struct pmu_run *run, const struct pmu_batch *batch)
{
    pmu_vec_push(&backlog->batches, (struct pmu_batch){0});
    struct pmu_batch *copy = &backlog->batches.at[backlog->batches.count - 1];
    PMU_TRY(pmu_batch_complete(batch, &run->catalog, PMU_ALL_FIELDS, copy));
    backlog->bytes += size_of(copy);
    return backlog->bytes < PMU_MAX_BACKLOG_BYTES ? NULL : pmu_backlog_send(backlog, next, run);
}

struct pmu_error *pmu_backlog_send(struct pmu_backlog *backlog, struct pmu_sink *next,
                                   struct pmu_run *run)
{
    pmu_each (batch, &backlog->batches) {
        PMU_TRY(pmu_send_samples(next, run, batch));
        pmu_batch_deinit(batch);
    }
    size_t count = backlog->counts.count;
    backlog->batches.count = backlog->counts.count = 0;
    return pmu_send_counts(next, run, backlog->counts.at, count);
}
