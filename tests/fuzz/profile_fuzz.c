// Partial profiles, with their histograms and qualifiers, added to themselves.
#include "formats/read/importer.h"
#include "libtrace/reports/profile/flat.h"
#include "libtrace/reports/profile/profile.h"
#include "tests/fuzz/fuzz.h"

static struct pmu_error *add_part(struct pmu_span bytes, struct pmu_sink *sink)
{
    PMU_AUTO(pmu_input_destroy_at) struct pmu_input *input = pmu_input_from_memory(bytes);
    struct pmu_import_options options = {0};
    return pmu_table_importer.import(&(struct pmu_import){input, NULL, &options, sink});
}

static struct pmu_error *merge_twice(struct pmu_span bytes)
{
    struct pmu_profile_options options = {0};
    PMU_AUTO_SINK *sink = NULL;
    PMU_TRY(pmu_profile_create(&options, &sink));
    PMU_TRY(add_part(bytes, sink));
    PMU_TRY(add_part(bytes, sink));
    PMU_AUTO_TABLE table = {0};
    PMU_TRY(pmu_send_finish(sink));
    struct pmu_flat_view view = pmu_profile_view(pmu_profile_aggregate(sink));
    return pmu_flat_table(pmu_profile_aggregate(sink), &view, &table);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    pmu_error_destroy(merge_twice(pmu_span(bytes, size)));
    return 0;
}
