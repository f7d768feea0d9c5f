#include "tests/support/text_fuzzing.h"

#include "formats/write/export/export.h"

void fuzz_sample_text(const struct pmu_importer *importer, const char *script_fields,
                      struct pmu_span text)
{
    static struct pmu_sink *(*const exporters[])(struct pmu_output *, struct pmu_notes *) = {
        pmu_script_exporter_create, pmu_brstack_exporter_create, pmu_pprof_exporter_create};
    importer->recognize(text);
    PMU_AUTO(pmu_output_deinit) struct pmu_output output = {.fd = -1};
    PMU_AUTO(pmu_notes_deinit) struct pmu_notes notes = {0};
    PMU_AUTO_SINK *sink = exporters[text.size % PMU_COUNT_OF(exporters)](&output, &notes);
    PMU_AUTO(pmu_input_destroy_at) struct pmu_input *input = pmu_input_from_memory(text);
    struct pmu_import_options options = {.salvage = true, .script_fields = script_fields};
    struct pmu_error *error =
        importer->import(&(struct pmu_import){.input = input, .options = &options, .sink = sink});
    pmu_error_destroy(error ? error : pmu_send_finish(sink));
}
