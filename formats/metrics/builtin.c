// The definition files beside this one, compiled in. Each may use what those before it define.
#include "formats/metrics/load.h"

#define EACH_FILE(apply) \
    apply(cpus) apply(events) apply(basic) apply(flops) apply(tma_tree) apply(tma)

// The path is relative to where the compiler runs, which is the root of the project.
#define EMBED(name)                                           \
    __asm__(".pushsection .rodata\n"                          \
            ".globl pmu_" #name "_metrics\n"                  \
            ".hidden pmu_" #name "_metrics\n"                 \
            "pmu_" #name "_metrics:\n"                        \
            ".incbin \"formats/metrics/" #name ".metrics\"\n" \
            ".byte 0\n"                                       \
            ".popsection\n");                                 \
    extern const char pmu_##name##_metrics[];

EACH_FILE(EMBED)

#define DESCRIBE(name) {#name ".metrics", pmu_##name##_metrics},

struct pmu_error *pmu_load_builtin_metrics(struct pmu_definitions *definitions)
{
    static const struct {
        const char *name, *text;
    } files[] = {EACH_FILE(DESCRIBE)};
    for (size_t i = 0; i < PMU_COUNT_OF(files); i++)
        PMU_TRY(
            pmu_error_within(pmu_load_metric_text(definitions, NULL, pmu_span_of(files[i].text)),
                             "built-in %s", files[i].name));
    return NULL;
}
