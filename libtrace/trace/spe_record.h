// The records of Arm's Statistical Profiling Extension: one for each sampled operation.
#pragma once

#include "libtrace/base/buffer.h"
#include "libtrace/model/catalog.h"

// The packets that we use. Addresses and counters are in the order of their indexes.
enum pmu_spe_part {
    PMU_SPE_INSTRUCTION,
    PMU_SPE_TARGET,
    PMU_SPE_DATA_ADDRESS,
    PMU_SPE_PHYSICAL_ADDRESS,
    PMU_SPE_TOTAL_LATENCY,
    PMU_SPE_ISSUE_LATENCY,
    PMU_SPE_TRANSLATION_LATENCY,
    PMU_SPE_EVENTS,
    PMU_SPE_SOURCE,
    PMU_SPE_CONTEXT,
    PMU_SPE_MEMORY, // the operation, if it is of this class
    PMU_SPE_BRANCH,
    PMU_SPE_TIMESTAMP,
    PMU_SPE_PARTS,
};

// Bits of PMU_SPE_EVENTS.
enum {
    PMU_SPE_L1_ACCESS = 1 << 2,
    PMU_SPE_L1_REFILL = 1 << 3,
    PMU_SPE_TLB_ACCESS = 1 << 4,
    PMU_SPE_TLB_WALK = 1 << 5,
    PMU_SPE_NOT_TAKEN = 1 << 6,
    PMU_SPE_MISPREDICTED = 1 << 7,
    PMU_SPE_LAST_LEVEL_ACCESS = 1 << 8,
    PMU_SPE_LAST_LEVEL_MISS = 1 << 9,
    PMU_SPE_REMOTE = 1 << 10,
};

struct pmu_spe_record {
    uint64_t parts[PMU_SPE_PARTS]; // payloads; 0 if absent
    uint32_t present;              // a bit for each part
};

static inline bool pmu_spe_has(const struct pmu_spe_record *record, enum pmu_spe_part part)
{
    return record->present >> part & 1;
}

// Takes the next whole record off `rest`, and tells in `*skipped` how many bytes before it made no
// sense. False if there is none.
bool pmu_spe_read(struct pmu_span *rest, struct pmu_spe_record *record, uint64_t *skipped);

// Of PMU_SPE_INSTRUCTION or PMU_SPE_TARGET.
enum pmu_mode pmu_spe_mode(const struct pmu_spe_record *record, enum pmu_spe_part part);
// One of the four addresses, without the tags and attributes in its top byte.
uint64_t pmu_spe_address(const struct pmu_spe_record *record, enum pmu_spe_part part);

// perf's data_src, or 0 if the operation is no memory access. `midr` identifies the CPU.
uint64_t pmu_spe_data_source(const struct pmu_spe_record *record, uint64_t midr);

// What the sample has no field for: the events by name, and the translation latency.
void pmu_spe_describe(struct pmu_buffer *text, const struct pmu_spe_record *record);
