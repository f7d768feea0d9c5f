// perf's tracing data, and a sample of each tracepoint in it. The input is the sample's size in a
// byte, the sample, and the data. The child that runs libtraceevent may die, but nothing else.
#include "tests/fuzz/fuzz.h"

#include "formats/read/perf/events.h"
#include "libtrace/tracepoints/fields.h"

enum {
    MOST_EVENTS = 2
};

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct pmu_cursor input = pmu_cursor(pmu_span(bytes, size), false);
    struct pmu_span raw = pmu_read_bytes(&input, pmu_read_u8(&input));
    PMU_AUTO(pmu_perf_events_deinit) struct pmu_perf_events events = {0};
    pmu_perf_events_read_tracing_data(&events, pmu_read_bytes(&input, input.left));

    PMU_AUTO_RUN *run = pmu_run_create();
    PMU_AUTO(pmu_batch_deinit) struct pmu_batch batch = {0};
    pmu_batch_reset(&batch, PMU_FIELD(RAW));
    for (size_t i = 0; i < PMU_MIN(events.format_of_tracepoint.values.count, MOST_EVENTS); i++) {
        struct pmu_span format =
            pmu_strings_get(&events.names, (uint32_t)events.format_of_tracepoint.values.at[i]);
        struct pmu_event event = {PMU_FIELD(RAW), .format = pmu_intern(&run->catalog, format)};
        size_t row = pmu_batch_add(&batch);
        batch.event[row] = (pmu_id)run->catalog.events.count;
        pmu_batch_add_bytes(&batch, &batch.raw, raw);
        pmu_vec_push(&run->catalog.events, event);
    }

    static const char *const names[] = {"prev_state", "path", PMU_TRACEPOINT_TEXT};
    PMU_AUTO(pmu_field_values_deinit) struct pmu_field_values values = {0};
    for (size_t i = 0; i < PMU_COUNT_OF(names); i++) {
        pmu_error_destroy(pmu_decode_field(run, &batch, names[i], &values));
        for (size_t row = 0; row < batch.count; row++)
            if (strlen(pmu_field_value(&values, row)) > PMU_MAX_VALUE_SIZE)
                abort();
    }
    return 0;
}
