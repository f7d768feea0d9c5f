// Counts what the kernel lost and what the decoder could not use, and tells the run at its end.
#pragma once

#include "libtrace/model/record.h"
#include "libtrace/model/run.h"

// Records of a type that this version does not know. They are kept as they are.
#define PMU_LOSS_UNKNOWN_RECORDS "unknown_records"

// A zeroed one is empty.
struct pmu_losses {
    PMU_VEC(struct pmu_event_losses) by_event;
    uint64_t unknown_records;
    uint64_t ownerless_samples; // with an id that no event has
    uint64_t overlong_samples;
    uint64_t damaged_records;
    uint64_t late_records, late_mappings;
    uint64_t unfinished_chains;
    bool has_cut_mappings;
};

void pmu_losses_deinit(struct pmu_losses *losses);

// Takes note of a kernel record other than a sample. Returns false if it is too short.
bool pmu_losses_note(struct pmu_losses *losses, const struct pmu_record *record, bool swapped);

void pmu_losses_report(const struct pmu_losses *losses, struct pmu_run *run);
