// The logs of perf stat. Its three importers read alike.
#include "tests/fuzz/importing.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    fuzz_importer(&pmu_stat_importer, pmu_span(bytes, size));
    return 0;
}
