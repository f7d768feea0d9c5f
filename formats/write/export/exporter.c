#include "formats/write/export/exporter.h"

static struct pmu_notes *notes_of(struct pmu_sink *sink)
{
    return PMU_OWNER(sink, struct pmu_exporter, sink)->notes;
}

static bool is_sampled(const struct pmu_catalog *catalog)
{
    for (size_t id = 1; id < catalog->events.count; id++)
        if (catalog->events.at[id].kind == PMU_EVENT_SAMPLED)
            return true;
    return false;
}

static void warn_of_omission(struct pmu_sink *sink, const char *what)
{
    pmu_notes_warn(notes_of(sink),
                   "the input's %s are left out: this format holds only samples; -f tsv shows them",
                   what);
}

struct pmu_error *pmu_exporter_omit_counts(struct pmu_sink *sink, struct pmu_run *run,
                                           const struct pmu_count *counts, size_t count)
{
    (void)counts;
    pmu_notes_add(notes_of(sink), "counts_left_out", count);
    if (!is_sampled(&run->catalog)) // else they are the totals that pmu-rec stores beside samples
        warn_of_omission(sink, "counts");
    return NULL;
}

struct pmu_error *pmu_exporter_omit_table(struct pmu_sink *sink, struct pmu_run *run,
                                          const struct pmu_table *table)
{
    (void)run, (void)table;
    pmu_notes_add(notes_of(sink), "tables_left_out", 1);
    warn_of_omission(sink, "tables");
    return NULL;
}

struct pmu_error *pmu_exporter_omit_aggregate(struct pmu_sink *sink, struct pmu_run *run,
                                              struct pmu_aggregate *aggregate)
{
    (void)aggregate;
    return pmu_exporter_omit_table(sink, run, NULL);
}
