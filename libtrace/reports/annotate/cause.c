#include "libtrace/reports/annotate/cause.h"

#include <ctype.h>
#include <linux/perf_event.h>

#include "libtrace/base/cursor.h"

// The first row whose text is in the name decides. Names are in lower case, with _ for -.
static const struct {
    const char *text;
    enum pmu_cause cause;
} name_rules[] = {
    {"icache", PMU_CAUSE_ANY},
    {"itlb", PMU_CAUSE_ANY},
    {"loads_aux", PMU_CAUSE_ANY},
    {"branch_load", PMU_CAUSE_BRANCH},
    {"branch_misses", PMU_CAUSE_BRANCH},
    {"branch_instructions", PMU_CAUSE_BRANCH},
    {"br_inst_retired", PMU_CAUSE_BRANCH},
    {"br_misp_retired", PMU_CAUSE_BRANCH},
    {"br_retired", PMU_CAUSE_BRANCH},
    {"br_mis_pred_retired", PMU_CAUSE_BRANCH},
    {"ex_ret_brn", PMU_CAUSE_BRANCH},
    {"branches", PMU_CAUSE_BRANCH},
    {"mem_load", PMU_CAUSE_LOAD},
    {"load_latency", PMU_CAUSE_LOAD},
    {"_loads", PMU_CAUSE_LOAD},
    {"_load_misses", PMU_CAUSE_LOAD},
    {"ld_retired", PMU_CAUSE_LOAD},
    {"_stores", PMU_CAUSE_STORE},
    {"_store_misses", PMU_CAUSE_STORE},
    {"mem_inst_retired", PMU_CAUSE_ACCESS},
    {"mem_uops_retired", PMU_CAUSE_ACCESS},
};

static enum pmu_cause cause_by_name(const char *name)
{
    PMU_AUTO_FREE char *plain = pmu_copy_string(name);
    for (char *c = plain; *c; c++)
        *c = (char)(*c == '-' ? '_' : tolower((unsigned char)*c));
    for (size_t i = 0; i < PMU_COUNT_OF(name_rules); i++) {
        if (strstr(plain, name_rules[i].text))
            return name_rules[i].cause;
    }
    return PMU_CAUSE_ANY;
}

// These event selects have kept their meaning since Sandy Bridge.
static enum pmu_cause cause_by_intel_code(uint64_t config)
{
    switch (config & 0xff) {
    case 0xc4: // BR_INST_RETIRED
    case 0xc5: // BR_MISP_RETIRED
        return PMU_CAUSE_BRANCH;
    case 0xd0: // MEM_INST_RETIRED
        return PMU_CAUSE_ACCESS;
    case 0xd1: // MEM_LOAD_RETIRED
    case 0xd2: // MEM_LOAD_L3_HIT_RETIRED
    case 0xd3: // MEM_LOAD_L3_MISS_RETIRED
        return PMU_CAUSE_LOAD;
    default:
        return PMU_CAUSE_ANY;
    }
}

enum pmu_cause pmu_cause_of(const struct pmu_run *run, pmu_id id)
{
    const struct pmu_event *event = &run->catalog.events.at[id];
    enum pmu_cause cause = cause_by_name(pmu_text(&run->catalog, event->name));
    const char *cpuid = pmu_run_fact(run, PMU_FACT_CPUID);
    if (cause != PMU_CAUSE_ANY || !cpuid || !pmu_span_starts(pmu_span_of(cpuid), "GenuineIntel"))
        return cause;
    struct pmu_cursor attr =
        pmu_cursor_little_endian(pmu_strings_get(&run->catalog.strings, event->attr));
    uint32_t type = pmu_read_u32(&attr);
    pmu_read_u32(&attr); // its size
    uint64_t config = pmu_read_u64(&attr);
    return type == PERF_TYPE_RAW ? cause_by_intel_code(config) : PMU_CAUSE_ANY;
}
