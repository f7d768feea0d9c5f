// Tables: our own, and anyone's CSV or TSV.
#include "tests/fuzz/importing.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    fuzz_importer(&pmu_table_importer, pmu_span(bytes, size));
    return 0;
}
