// The CSV of Google Benchmark.
#include "tests/fuzz/importing.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    fuzz_importer(&pmu_gbench_csv_importer, pmu_span(bytes, size));
    return 0;
}
