// A file of definitions, in our syntax or as JSON, and a plan for the metrics that it defines.
#include "formats/metrics/load.h"
#include "libtrace/metrics/plan.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    PMU_AUTO_DEFINITIONS definitions = {0};
    pmu_error_destroy(pmu_load_metric_text(&definitions, "text", pmu_span(bytes, size)));
    pmu_error_destroy(
        pmu_load_vendor_json(&definitions, "json", pmu_span(bytes, size), &(size_t){0}));
    PMU_AUTO(pmu_list_deinit) struct pmu_list names = {0};
    pmu_each (metric, &definitions.metrics)
        pmu_list_add(&names, pmu_span_of((*metric)->name));
    PMU_AUTO_BUFFER events = {0};
    const struct pmu_cpu_model *cpu = pmu_cpu_model_find(&definitions, "Vendor,1,2,3");
    pmu_error_destroy(
        pmu_plan_events(&(struct pmu_plan_options){&definitions, cpu}, &names, &events));
    return 0;
}
