// Takes stack dumps, and the registers that came with them, out of samples that have been unwound.
// They hold whatever the program had in hand, such as passwords.
#pragma once

#include "libtrace/model/sink.h"

struct pmu_dump_counts {
    uint64_t dropped, kept;
};

// Those of samples with PMU_SAMPLE_AWAITS_FILE stay, and so do registers that the user asked for.
void pmu_drop_dumps(struct pmu_dump_counts *counts, const struct pmu_run *run,
                    struct pmu_batch *batch);

// Sends on all records but samples of an unknown event, whose dumps cannot be unwound.
PMU_MUST_CHECK struct pmu_error *pmu_send_without_dumps(struct pmu_dump_counts *counts,
                                                        struct pmu_sink *sink, struct pmu_run *run,
                                                        const struct pmu_record *records,
                                                        size_t count);
