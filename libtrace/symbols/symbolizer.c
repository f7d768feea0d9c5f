#include "libtrace/symbols/symbolizer.h"

static void destroy(struct pmu_sink *sink)
{
    free(sink);
}

struct pmu_sink *pmu_naming_audit_create(struct pmu_notes *notes, struct pmu_sink *next)
{
    static const struct pmu_sink_ops ops = {.destroy = destroy};
    (void)notes;
    struct pmu_sink *sink = PMU_NEW(struct pmu_sink);
    *sink = (struct pmu_sink){&ops, next, next->wants};
    return sink;
}

struct pmu_error *pmu_symbolizer_create(const struct pmu_symbolizer_options *options,
                                        struct pmu_notes *notes, struct pmu_sink *next,
                                        struct pmu_sink **stage)
{
    (void)options;
    *stage = pmu_naming_audit_create(notes, next);
    return NULL;
}
