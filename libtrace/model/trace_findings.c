#include "libtrace/model/trace_findings.h"

#include <inttypes.h>

#define PREFIX "trace_"
#define WARNING_PREFIX PREFIX "warning_"

// The key of a remark that is a finding and still holds, or NULL.
static const char *key_of(const struct pmu_run *run, pmu_id id)
{
    const struct pmu_remark *remark = &run->catalog.remarks.at[id];
    const char *key = pmu_text(&run->catalog, remark->key);
    bool is_finding = remark->kind == PMU_REMARK_FACT && remark->value &&
                      pmu_span_starts(pmu_span_of(key), PREFIX) &&
                      strcmp(key, PMU_FACT_TRACE_SAMPLES) != 0 &&
                      strcmp(key, PMU_FACT_TRACE_FILTERED) != 0;
    return is_finding && pmu_run_remark_holds(run, id) ? key : NULL;
}

static const char *value_of(const struct pmu_run *run, pmu_id id)
{
    return pmu_text(&run->catalog, run->catalog.remarks.at[id].value);
}

void pmu_findings_store(struct pmu_run *run, const struct pmu_notes *findings)
{
    for (pmu_id id = (pmu_id)run->catalog.remarks.count; id--;) {
        const char *key = key_of(run, id);
        if (key)
            pmu_run_set_fact(run, key, "%s", "");
    }
    unsigned warnings = 0;
    pmu_each (finding, findings) {
        if (finding->kind == PMU_NOTE_WARNING) {
            PMU_AUTO_FREE char *key = pmu_format(WARNING_PREFIX "%u", ++warnings);
            pmu_run_set_fact(run, key, "%s", finding->text);
        } else if (finding->total) {
            pmu_run_set_fact(run, finding->key, "%" PRIu64, finding->total);
        }
    }
}

void pmu_findings_report(const struct pmu_run *run, struct pmu_notes *notes)
{
    if (!pmu_run_fact(run, PMU_FACT_TRACE))
        return;
    const char *file = pmu_run_tag(run, PMU_TAG_FILE);
    bool has_name = file && strcmp(file, PMU_STANDARD_INPUT_NAME) != 0;
    for (pmu_id id = 0; id < run->catalog.remarks.count; id++) {
        const char *key = key_of(run, id);
        uint64_t total = 0;
        if (key && pmu_span_starts(pmu_span_of(key), WARNING_PREFIX))
            pmu_notes_warn(notes, "%s%s%s", has_name ? file : "", has_name ? ": " : "",
                           value_of(run, id));
        else if (key && pmu_parse_u64(pmu_span_of(value_of(run, id)), &total))
            pmu_notes_add(notes, key, total);
    }
    pmu_each (event, &run->catalog.events)
        if (event->fields & PMU_FIELD(AUX))
            pmu_notes_warn(notes, "the hardware trace inside samples, from --aux-sample, is "
                                  "kept but not decoded; use perf inject --itrace");
}

bool pmu_findings_mention(const struct pmu_run *run, const char *text)
{
    for (pmu_id id = 0; id < run->catalog.remarks.count; id++)
        if (key_of(run, id) && strstr(value_of(run, id), text))
            return true;
    return false;
}
