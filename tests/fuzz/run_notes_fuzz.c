// Tables with notes of the runs behind them, filtered and turned into means.
#include "formats/metrics/load.h"
#include "formats/read/importer.h"
#include "libtrace/reports/metrics/collect.h"
#include "libtrace/reports/metrics/report.h"
#include "libtrace/stages/filter.h"
#include "tests/fuzz/fuzz.h"

static struct pmu_error *report_on(struct pmu_span bytes, const char *where, const char *by)
{
    PMU_AUTO_DEFINITIONS definitions = {0};
    const struct pmu_metric *metric = NULL;
    PMU_TRY(pmu_load_formula(&definitions, "rate=a/b/elapsed", &metric));
    struct pmu_collect_options options = {{&definitions, by}};
    PMU_AUTO(pmu_readings_deinit) struct pmu_readings readings = {0};
    PMU_AUTO(pmu_notes_deinit) struct pmu_notes notes = {0};
    PMU_AUTO(pmu_list_deinit) struct pmu_list conditions = {0};
    if (where)
        pmu_list_add(&conditions, pmu_span_of(where));
    struct pmu_filter filter = {.where = conditions};
    PMU_AUTO_SINK *collector = NULL;
    PMU_AUTO_SINK *stage = NULL;
    PMU_TRY(pmu_collector_create(&options, &readings, &notes, &collector));
    PMU_TRY(pmu_filter_create(&filter, &notes, collector, &stage));

    PMU_AUTO(pmu_input_destroy_at) struct pmu_input *input = pmu_input_from_memory(bytes);
    PMU_TRY(pmu_table_importer.import(
        &(struct pmu_import){input, NULL, &(struct pmu_import_options){0}, stage}));
    PMU_TRY(pmu_send_finish(stage));
    struct pmu_metric_options wanted = {&definitions, .confidence = 0.95};
    PMU_AUTO_METRIC_REPORT report = {0};
    return pmu_report_compute(&report, &wanted, &readings);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    pmu_error_destroy(report_on(pmu_span(bytes, size), "v=old", NULL));
    pmu_error_destroy(report_on(pmu_span(bytes, size), NULL, "v"));
    pmu_error_destroy(report_on(pmu_span(bytes, size), NULL, "sym"));
    return 0;
}
