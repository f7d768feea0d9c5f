// Takes stack dumps, and the registers that came with them, out of samples that have been unwound.
// They hold whatever the program had in hand, such as passwords.
#pragma once

#include "libtrace/model/batch.h"
#include "libtrace/model/sink.h"

// For one run. A zeroed one has dropped nothing.
struct pmu_dump_dropper {
    uint64_t dropped, kept;
    struct pmu_blobs stacks, registers;
    size_t capacity; // of their rows
};

void pmu_dump_dropper_deinit(struct pmu_dump_dropper *dropper);

// Points the dumps and registers of `batch`, which owns no column, at new ones that last until the
// next call. Those of samples with PMU_SAMPLE_AWAITS_FILE stay.
void pmu_drop_dumps(struct pmu_dump_dropper *dropper, const struct pmu_run *run,
                    struct pmu_batch *batch);

// Sends on all records but samples of an unknown event, whose dumps cannot be unwound.
PMU_MUST_CHECK struct pmu_error *pmu_send_without_dumps(struct pmu_dump_dropper *dropper,
                                                        struct pmu_sink *sink, struct pmu_run *run,
                                                        const struct pmu_record *records,
                                                        size_t count);
