#include "libtrace/kernel/side_records.h"

enum {
    BATCH_RECORDS = 32 * 1024,
    BATCH_BYTES = 2 * 1024 * 1024,
};

void pmu_side_records_deinit(struct pmu_side_records *side)
{
    pmu_vec_deinit(&side->records);
    pmu_buffer_deinit(&side->bodies);
}

struct pmu_error *pmu_side_records_add(struct pmu_side_records *side, struct pmu_record record)
{
    if (!side->has_asked)
        side->is_wanted = pmu_wants_records(side->sink->wants, side->run);
    side->has_asked = true;
    if (!side->is_wanted)
        return NULL;
    struct pmu_span rest = record.body;
    do {
        record.body = pmu_span_head(rest, PMU_MAX_RECORD_SIZE);
        rest = pmu_span_after(rest, PMU_MAX_RECORD_SIZE);
        pmu_vec_push(&side->records, record);
        pmu_put_span(&side->bodies, record.body);
        if (side->records.count >= BATCH_RECORDS || side->bodies.count >= BATCH_BYTES)
            PMU_TRY(pmu_side_records_flush(side));
        record.type = PMU_RECORD_CONTINUED;
    } while (rest.size);
    return NULL;
}

struct pmu_error *pmu_side_records_flush(struct pmu_side_records *side)
{
    const char *body = pmu_buffer_span(&side->bodies).at;
    pmu_each (record, &side->records) {
        record->body.at = body;
        body += record->body.size;
    }
    size_t count = side->records.count;
    side->records.count = side->bodies.count = 0;
    return pmu_send_records(side->sink, side->run, side->records.at, count);
}
