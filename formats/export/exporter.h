// What the exporters share.
#pragma once

#include "formats/export/export.h"

enum {
    PMU_ADDRESS_COLUMNS = 16,
    PMU_MOST_DIGITS = 20,
    PMU_NUMBER_ROOM = 24,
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

#define PMU_EXPORTER_OPS .counts = pmu_exporter_omit_counts, .table = pmu_exporter_omit_table

// Puts `value` in base 10 or 16, after as many of `fill` as bring it to `width`, of at most
// PMU_NUMBER_ROOM. Inlined, so that it divides by a constant and fills a constant size.
__attribute__((always_inline)) static inline void
pmu_put_aligned(struct pmu_buffer *out, uint64_t value, unsigned base, size_t width, char fill)
{
    size_t size = base == 16 ? (size_t)(63 - __builtin_clzll(value | 1)) / 4 + 1 : 1;
    for (uint64_t limit = 10; base == 10 && value >= limit && size < PMU_MOST_DIGITS; limit *= 10)
        size++;
    pmu_vec_reserve(out, PMU_NUMBER_ROOM);
    char *start = out->at + out->count, *at = start + PMU_MAX(size, width);
    out->count += (size_t)(at - start);
    memset(start, fill, PMU_NUMBER_ROOM);
    for (; size; size--, value /= base)
        *--at = "0123456789abcdef"[value % base];
}
