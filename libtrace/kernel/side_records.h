// Gathers the records that are not samples, and sends them on in batches.
#pragma once

#include "libtrace/model/sink.h"

// Set `run` and `sink` in a zeroed one. It does nothing unless the sink wants records.
struct pmu_side_records {
    struct pmu_run *run;
    struct pmu_sink *sink;
    PMU_VEC(struct pmu_record) records;
    struct pmu_buffer bodies;
    bool has_asked, is_wanted;
};

// A record without a trailer.
static inline struct pmu_record pmu_plain_record(uint32_t type, uint32_t misc, struct pmu_span body)
{
    return (struct pmu_record){.body = body,
                               .type = type,
                               .misc = misc,
                               .pid = PMU_ABSENT,
                               .tid = PMU_ABSENT,
                               .cpu = PMU_ABSENT};
}

void pmu_side_records_deinit(struct pmu_side_records *side);

// Copies the record. A body that is too long becomes several records.
PMU_MUST_CHECK struct pmu_error *pmu_side_records_add(struct pmu_side_records *side,
                                                      struct pmu_record record);
PMU_MUST_CHECK struct pmu_error *pmu_side_records_flush(struct pmu_side_records *side);
