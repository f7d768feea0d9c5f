#include "libtrace/trace/findings.h"
#include "libtrace/trace/stage.h"

struct audit {
    struct pmu_sink sink;
    struct pmu_notes *notes;
};

static struct pmu_error *end(struct pmu_sink *sink, struct pmu_run *run)
{
    struct pmu_notes *notes = PMU_OWNER(sink, struct audit, sink)->notes;
    if (pmu_run_fact(run, PMU_FACT_TRACE)) {
        pmu_findings_report(run, notes);
        pmu_each (event, &run->catalog.events)
            if (event->fields & PMU_FIELD(AUX))
                pmu_notes_warn(notes, "the hardware trace inside samples, from --aux-sample, is "
                                      "kept but not decoded; use perf inject --itrace");
    }
    return pmu_send_end(sink->next, run);
}

struct pmu_sink *pmu_trace_audit_create(struct pmu_notes *notes, struct pmu_sink *next)
{
    static const struct pmu_sink_ops ops = {.end = end, .destroy = pmu_sink_free};
    struct audit *audit = PMU_NEW(struct audit);
    *audit = (struct audit){{&ops, next, next->wants}, notes};
    return &audit->sink;
}
