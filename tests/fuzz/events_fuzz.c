// The text that the recorder parses: lists of events, /proc/PID/maps and /proc/modules.
#include "tests/fuzz/fuzz.h"

#include "libtrace/capture/selectors.h"
#include "libtrace/capture/synthesize.h"

enum {
    MAX_SIZE = 512 // suggestions for a longer name only take time
};

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    PMU_AUTO_FREE char *text = pmu_span_copy(pmu_span_head(pmu_span(bytes, size), MAX_SIZE));
    PMU_AUTO_MACHINE machine;
    pmu_machine_init(&machine, "/nonexistent");
    for (int is_hybrid = 0; is_hybrid <= 1; is_hybrid++) {
        if (is_hybrid) {
            pmu_vec_push(&machine.devices,
                         (struct pmu_device){"cpu_atom", .type = 10, .is_core = true});
            machine.core_count = 2;
        }
        PMU_AUTO_SELECTORS selection = {0};
        pmu_error_destroy(pmu_select(&selection, &machine, text));
    }
    PMU_AUTO_BUFFER records = {0};
    pmu_synthesize_mappings(&records, 1, pmu_span(bytes, size), true);
    pmu_synthesize_modules(&records, pmu_span(bytes, size));
    return 0;
}
