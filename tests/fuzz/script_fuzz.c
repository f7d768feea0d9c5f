#include "tests/fuzz/fuzz.h"
#include "tests/support/text_fuzzing.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    static const char *const stated[] = {"+addr,+weight,+phys_addr", "pid,ip,brstack"};
    fuzz_sample_text(&pmu_script_importer, NULL, pmu_span(bytes, size));
    fuzz_sample_text(&pmu_script_importer, stated[size % PMU_COUNT_OF(stated)],
                     pmu_span(bytes, size));
    return 0;
}
