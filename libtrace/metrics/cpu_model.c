// Finds a CPU model by name or by cpuid.
#include <fnmatch.h>
#include <inttypes.h>

#include "libtrace/metrics/definitions.h"

// Writes a cpuid in the form that patterns match: VENDOR-FAMILY-MODEL-STEPPING with the last two
// in hexadecimal, or a MIDR in eight digits. False if `text` is no cpuid.
static bool put_usual_cpuid(struct pmu_buffer *out, struct pmu_span text)
{
    uint64_t midr = 0, family = 0, model = 0, stepping = 0;
    if (pmu_span_starts(text, "0x") && pmu_parse_hex(text, &midr)) {
        pmu_putf(out, "0x%08" PRIx64, midr);
        return true;
    }
    char separator = pmu_span_contains(text, ",") ? ',' : '-';
    bool (*parse)(struct pmu_span, uint64_t *) = separator == ',' ? pmu_parse_u64 : pmu_parse_hex;
    struct pmu_span vendor, family_text, model_text;
    pmu_span_cut(text, separator, &vendor, &text);
    pmu_span_cut(text, separator, &family_text, &text);
    pmu_span_cut(text, separator, &model_text, &text);
    if (!pmu_parse_u64(family_text, &family) || !parse(model_text, &model) ||
        (text.size && !parse(text, &stepping)))
        return false;
    pmu_putf(out, "%.*s-%" PRIu64 "-%02" PRIX64 "-%" PRIX64, PMU_SPAN_ARGS(vendor), family, model,
             stepping);
    return true;
}

// A pattern may leave out the stepping.
static bool has_cpuid(const struct pmu_cpu_model *cpu, const char *cpuid)
{
    struct pmu_span before, stepping;
    pmu_span_cut_last(pmu_span_of(cpuid), '-', &before, &stepping);
    PMU_AUTO_FREE char *model = pmu_span_copy(before);
    pmu_each (pattern, &cpu->cpuids)
        if (fnmatch(*pattern, cpuid, FNM_CASEFOLD) == 0 ||
            fnmatch(*pattern, model, FNM_CASEFOLD) == 0)
            return true;
    return false;
}

const struct pmu_cpu_model *pmu_cpu_model_find(const struct pmu_definitions *definitions,
                                               const char *text)
{
    PMU_AUTO_BUFFER cpuid = {0};
    bool is_cpuid = put_usual_cpuid(&cpuid, pmu_span_trim(pmu_span_of(text)));
    for (size_t i = definitions->cpus.count; i-- > 0;) {
        const struct pmu_cpu_model *cpu = definitions->cpus.at[i];
        if ((is_cpuid && has_cpuid(cpu, pmu_buffer_text(&cpuid))) ||
            pmu_list_has_name(&cpu->names, text))
            return cpu;
    }
    return NULL;
}

struct pmu_error *pmu_cpu_model_parse(const struct pmu_definitions *definitions, const char *text,
                                      const struct pmu_cpu_model **cpu)
{
    PMU_AUTO_BUFFER cpuid = {0};
    *cpu = pmu_cpu_model_find(definitions, text);
    if (*cpu || put_usual_cpuid(&cpuid, pmu_span_of(text)))
        return NULL;
    struct pmu_suggestion suggestion = {.typed = text};
    pmu_each (known, &definitions->cpus)
        pmu_each (name, &(*known)->names)
            pmu_suggestion_offer(&suggestion, *name);
    PMU_AUTO_FREE char *hint = pmu_suggestion_text(&suggestion);
    return pmu_misuse("unknown CPU model '%s' (pmu-ratio --list-models shows them)%s", text, hint);
}

const struct pmu_cpu_model *pmu_cpu_model_of_pmu(const struct pmu_definitions *definitions,
                                                 const struct pmu_cpu_model *cpu, const char *pmu)
{
    if (!cpu || !pmu)
        return cpu;
    bool is_small = pmu_cpu_model_is(cpu, "atom");
    if (strcmp(pmu, "cpu_core") == 0)
        return is_small ? NULL : cpu;
    const char *name = NULL;
    if (strcmp(pmu, "cpu_atom") == 0)
        name = is_small ? pmu_cpu_model_name(cpu) : cpu->atom;
    else if (strcmp(pmu, "cpu_lowpower") == 0)
        name = cpu->lowpower;
    else
        return cpu;
    return name ? pmu_cpu_model_find(definitions, name) : NULL;
}
