#include "tests/fuzz/fuzz.h"
#include "tests/support/text_fuzzing.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    fuzz_sample_text(&pmu_folded_importer, NULL, pmu_span(bytes, size));
    return 0;
}
