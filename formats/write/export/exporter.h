// What the exporters share.
#pragma once

#include "formats/write/export/export.h"

enum {
    PMU_ADDRESS_COLUMNS = 16
};

// The first member of each exporter.
struct pmu_exporter {
    struct pmu_sink sink;
    struct pmu_output *output;
    struct pmu_notes *notes;
};

static inline struct pmu_exporter pmu_exporter(const struct pmu_sink_ops *ops,
                                               struct pmu_output *output, struct pmu_notes *notes,
                                               pmu_wants wants)
{
    return (struct pmu_exporter){{.ops = ops, .wants = PMU_CORE_FIELDS | wants}, output, notes};
}

// The formats hold samples alone. These account for the rest, and warn of it.
struct pmu_error *pmu_exporter_omit_counts(struct pmu_sink *sink, struct pmu_run *run,
                                           const struct pmu_count *counts, size_t count);
struct pmu_error *pmu_exporter_omit_table(struct pmu_sink *sink, struct pmu_run *run,
                                          const struct pmu_table *table);
struct pmu_error *pmu_exporter_omit_aggregate(struct pmu_sink *sink, struct pmu_run *run,
                                              struct pmu_aggregate *aggregate);

#define PMU_EXPORTER_OPS                                                  \
    .counts = pmu_exporter_omit_counts, .table = pmu_exporter_omit_table, \
    .aggregate = pmu_exporter_omit_aggregate
