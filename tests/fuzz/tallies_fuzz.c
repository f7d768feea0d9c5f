// The record of a partial result of pmu-lbr in format 1.0.
#include "tests/fuzz/branch_views.h"

static struct pmu_error *send_record(struct pmu_sink *sink, struct pmu_run *run,
                                     struct pmu_span body)
{
    return pmu_send_records(sink, run, &(struct pmu_record){.body = body, .type = 0x4c425201}, 1);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    report_on_part(send_record, pmu_span(bytes, size));
    return 0;
}
