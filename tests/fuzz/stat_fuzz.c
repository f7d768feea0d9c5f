// The logs of perf stat. Its three importers differ only in what they recognize.
#include "tests/fuzz/importing.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    pmu_stat_csv_importer.recognize(pmu_span(bytes, size));
    pmu_stat_json_importer.recognize(pmu_span(bytes, size));
    fuzz_importer(&pmu_stat_importer, pmu_span(bytes, size));
    return 0;
}
