// The decoder of Arm SPE. The input is a whole perf.data, so that the joining of pieces and the
// replay of side records, which all traces share, are tried too.
#include "tests/fuzz/tracing.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    fuzz_trace(pmu_span(bytes, size));
    return 0;
}
