#include "formats/read/script/header.h"

#include "formats/read/importer.h"
#include "formats/read/script/words.h"

static const struct {
    const char *label, *fact;
} facts[] = {
    {"captured on", "captured_on"},   {"os release", PMU_FACT_KERNEL},
    {"perf version", "perf_version"}, {"arch", PMU_FACT_ARCH},
    {"nrcpus online", PMU_FACT_CPUS}, {"nrcpus avail", "cpus_available"},
    {"cpudesc", PMU_FACT_CPU},        {"cpuid", PMU_FACT_CPUID},
    {"cmdline", "cmdline"},           {"pmu mappings", "pmu_mappings"},
    {"clockid", PMU_FACT_CLOCK},
};

// By bit of branch_sample_type.
static const char *const branch_filters[] = {
    "USER",     "KERNEL",    "HV",        "ANY",      "ANY_CALL",   "ANY_RETURN", "IND_CALL",
    "ABORT_TX", "IN_TX",     "NO_TX",     "COND",     "CALL_STACK", "IND_JUMP",   "CALL",
    "NO_FLAGS", "NO_CYCLES", "TYPE_SAVE", "HW_INDEX", "PRIV_SAVE",  "COUNTERS",
};

static void split_comment(struct pmu_span comment, struct pmu_span *label, struct pmu_span *value)
{
    pmu_span_cut(pmu_span_after(pmu_span_trim(comment), 1), ':', label, value);
    *label = pmu_span_trim(*label);
    *value = pmu_span_trim(*value);
}

bool pmu_script_starts_header(struct pmu_span comment)
{
    struct pmu_span label, value;
    split_comment(comment, &label, &value);
    return pmu_span_is(label, "captured on");
}

// What lies between `opening` and the next comma and blank, or else the end.
static struct pmu_span text_after(struct pmu_span text, const char *opening)
{
    struct pmu_span other;
    pmu_span_cut_text(text, opening, &other, &text);
    pmu_span_cut_text(text, ", ", &text, &other);
    return text;
}

static uint64_t parse_branch_filter(struct pmu_span text)
{
    uint64_t filter = 0;
    if (pmu_parse_u64(text, &filter))
        return filter;
    pmu_each_part (name, text, '|')
        for (size_t bit = 0; bit < PMU_COUNT_OF(branch_filters); bit++)
            filter |= pmu_span_is(name, branch_filters[bit]) ? PMU_BIT(bit) : 0;
    return filter;
}

static struct pmu_event parse_event(struct pmu_span text, struct pmu_run *run)
{
    struct pmu_catalog *catalog = &run->catalog;
    struct pmu_event event = {
        .name = pmu_intern(catalog, text_after(text, "name = ")),
        .branch_filter = parse_branch_filter(text_after(text, "branch_sample_type = ")),
    };
    bool is_frequency = pmu_span_is(text_after(text, ", freq = "), "1");
    pmu_parse_u64(text_after(text, "sample_freq } = "),
                  is_frequency ? &event.frequency : &event.period);
    const char *name = pmu_text(catalog, event.name);
    if (pmu_span_contains(text, ", write_backward = 1") &&
        !pmu_span_starts(pmu_span_of(name), "dummy"))
        pmu_warn_of_overwriting(run, name);
    return event;
}

// All of perf's command line, unless "--" sets the workload apart.
static const char *workload_of(const char *command)
{
    const char *separator = strstr(command, " -- ");
    return separator ? separator + strlen(" -- ") : command;
}

void pmu_script_read_comment(struct pmu_span comment, struct pmu_run *run,
                             pmu_listed_events *events)
{
    struct pmu_span label, value;
    split_comment(comment, &label, &value);
    PMU_AUTO_FREE char *text = pmu_span_copy(value);
    if (pmu_span_is(label, "event"))
        pmu_vec_push(events, parse_event(value, run));
    else if (pmu_span_is(label, "hostname"))
        pmu_run_set_tag(run, PMU_TAG_HOST, text);
    else if (pmu_span_is(label, "cmdline"))
        pmu_run_set_tag(run, PMU_TAG_COMMAND, workload_of(text));
    else if (pmu_span_is(label, "total memory"))
        pmu_run_set_fact(run, "total_memory_kb", "%.*s", PMU_SPAN_ARGS(pmu_first_word(value).text));
    for (size_t i = 0; i < PMU_COUNT_OF(facts); i++)
        if (pmu_span_is(label, facts[i].label))
            pmu_run_set_fact(run, facts[i].fact, "%s", text);
}
