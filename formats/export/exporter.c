#include "formats/export/exporter.h"

static void omit(struct pmu_sink *sink, const char *key, const char *what, uint64_t amount)
{
    struct pmu_notes *notes = PMU_OWNER(sink, struct pmu_exporter, sink)->notes;
    pmu_notes_add(notes, key, amount);
    pmu_notes_warn(notes,
                   "the input's %s are left out: this format holds only samples; -f tsv shows them",
                   what);
}

struct pmu_error *pmu_exporter_omit_counts(struct pmu_sink *sink, struct pmu_run *run,
                                           const struct pmu_count *counts, size_t count)
{
    (void)run, (void)counts;
    omit(sink, "counts_left_out", "counts", count);
    return NULL;
}

struct pmu_error *pmu_exporter_omit_table(struct pmu_sink *sink, struct pmu_run *run,
                                          const struct pmu_table *table)
{
    (void)run, (void)table;
    omit(sink, "tables_left_out", "tables", 1);
    return NULL;
}
