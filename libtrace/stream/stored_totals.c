#include "libtrace/stream/stored_totals.h"

void pmu_totals_to_rows(const struct pmu_catalog *catalog, const struct pmu_batch *batch,
                        struct pmu_total_row *rows)
{
    for (size_t i = 0; i < batch->count; i++) {
        uint64_t usual = batch->samples.at[i] * catalog->events.at[batch->event[i]].period;
        rows[i] = (struct pmu_total_row){batch->event[i],      batch->thread[i],
                                         batch->location[i],   batch->flags[i] != 0,
                                         batch->samples.at[i], batch->period[i] - usual};
    }
}

void pmu_totals_from_rows(const struct pmu_catalog *catalog, const struct pmu_total_row *rows,
                          size_t count, struct pmu_batch *batch)
{
    pmu_batch_reset(batch, PMU_FIELD(FLAGS));
    pmu_batch_reserve(batch, count, 0);
    pmu_vec_extend_to(&batch->samples, count);
    batch->count = count;
    for (size_t i = 0; i < count; i++) {
        struct pmu_total_row row = rows[i];
        batch->event[i] = row.event;
        batch->thread[i] = row.thread;
        batch->location[i] = row.location;
        batch->flags[i] = row.is_exact ? PMU_SAMPLE_EXACT : 0;
        batch->samples.at[i] = row.samples;
        batch->period[i] = row.samples * catalog->events.at[row.event].period + row.extra_period;
    }
}

uint64_t pmu_totals_fingerprint(const struct pmu_catalog *catalog, const struct pmu_batch *batch)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < batch->count; i++) {
        pmu_id name = catalog->threads.at[batch->thread[i]].comm;
        bool is_exact = pmu_batch_has(batch, PMU_FIELD_FLAGS) && batch->flags[i] & PMU_SAMPLE_EXACT;
        uint64_t hash = pmu_hash_mix(1 + is_exact, pmu_pair(batch->event[i], 0));
        hash = pmu_hash_mix(hash, pmu_pair(name, name ? 0 : batch->thread[i]));
        hash = pmu_hash_mix(hash, batch->location[i]);
        sum +=
            (hash | 1) * pmu_row_samples(batch, i) + (pmu_hash_mix(hash, 1) | 1) * batch->period[i];
        if (pmu_batch_has(batch, PMU_FIELD_LATENCY)) // a run that has any must have no totals
            sum += batch->latency[i] != 0;
    }
    return sum;
}
