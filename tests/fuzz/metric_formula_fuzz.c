// One -m formula: parsed, bound, evaluated and explained.
#include "formats/metrics/load.h"
#include "libtrace/metrics/bind.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    static const struct pmu_available_event available[] = {
        {"a"}, {"b:u", "msec"}, {"cpu/event=0x3c,cmask=1/"}, {"c", NULL, "not counted"}};
    PMU_AUTO_DEFINITIONS definitions = {0};
    PMU_AUTO_FREE char *text = pmu_span_copy(pmu_span(bytes, size));
    const struct pmu_metric *metric = NULL;
    pmu_error_destroy(pmu_load_formula(&definitions, text, &metric));
    if (!metric)
        return 0;
    PMU_AUTO_MATCHER matcher = pmu_event_matcher(&(struct pmu_bind_context){
        &definitions, .available = available, .available_count = PMU_COUNT_OF(available)});
    PMU_AUTO_FORMULA formula = {0};
    PMU_AUTO_BUFFER out = {0};
    pmu_bind(&matcher, metric->name, 0, &formula);
    if (pmu_formula_is_bound(&formula))
        pmu_put_formula_working(&out, &formula, (double[PMU_COUNT_OF(available)]){1, 2, 0, 4});
    else
        pmu_put_formula_obstacle(&out, &formula);
    return 0;
}
