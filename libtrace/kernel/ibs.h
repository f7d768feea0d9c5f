// AMD's instruction-based sampling: its registers, which arrive as a sample's raw data, become the
// fields that other precise samples have.
#pragma once

#include "libtrace/kernel/attr.h"
#include "libtrace/model/fields.h"

enum pmu_ibs_kind {
    PMU_IBS_NONE,
    PMU_IBS_FETCH,
    PMU_IBS_OP,
    PMU_IBS_OP_ZEN3, // family 19h, models 0 to 15, where some bits are not always valid
};

// `pmu` and `cpuid` may be NULL.
enum pmu_ibs_kind pmu_ibs_kind_of(const struct pmu_attr *attr, const char *pmu, const char *cpuid);

pmu_fields pmu_ibs_fields(enum pmu_ibs_kind kind);

struct pmu_sample;
struct pmu_sample_tail;

// Fills what the kernel left unset. Raw data that is too short is left alone.
void pmu_ibs_decode(enum pmu_ibs_kind kind, bool swapped, struct pmu_sample *sample,
                    struct pmu_sample_tail *tail);
