// The perf.data importer. What it sends is written in our format, which must read back.
// It takes another way for a sink that wants no times.
#include "formats/read/importer.h"
#include "libtrace/stream/writer.h"
#include "tests/fuzz/fuzz.h"

static bool import(struct pmu_span bytes, const char *kind, bool salvage, struct pmu_sink *sink)
{
    PMU_AUTO(pmu_input_destroy_at) struct pmu_input *input = pmu_input_from_memory(bytes);
    struct pmu_import_options options = {.salvage = salvage};
    struct pmu_error *error = pmu_import(&(struct pmu_import){input, NULL, &options, sink}, kind);
    bool is_read = !error;
    pmu_error_destroy(error);
    return is_read;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    PMU_AUTO(pmu_output_deinit) struct pmu_output output = {.fd = -1};
    PMU_AUTO_SINK *writer = pmu_writer_create(&(struct pmu_writer_options){0}, &output);
    struct pmu_sink reader = {&(struct pmu_sink_ops){0}, NULL, PMU_ALL_FIELDS | PMU_WANT_RECORDS};
    if (import(pmu_span(bytes, size), "perf-data", true, writer) &&
        !import(pmu_buffer_span(&output.pending), "pmu", false, &reader))
        abort();
    import(pmu_span(bytes, size), "perf-data", true, &(struct pmu_sink){&(struct pmu_sink_ops) {
               0
           }});
    return 0;
}
