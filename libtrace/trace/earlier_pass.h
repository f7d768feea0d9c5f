// The samples that an earlier pass made of a run's Intel PT. They wait for the end of the run, when
// it is known whether that pass lacked code that can be found now.
#pragma once

#include "libtrace/trace/decoding.h"

// A zeroed one is empty.
struct pmu_earlier_pass {
    struct pmu_spill_buffer waiting;
    PMU_VEC(bool) had_code; // by module
    struct pmu_batch whole, part;
};

void pmu_earlier_pass_deinit(struct pmu_earlier_pass *earlier);

// Keeps the batch's decoded samples, and sends the others on.
PMU_MUST_CHECK struct pmu_error *pmu_earlier_pass_take(struct pmu_earlier_pass *earlier,
                                                       struct pmu_decoding *decoding,
                                                       const struct pmu_batch *batch);

// Whether decoding again may gain some code and lose none. Warns if it would do both.
bool pmu_should_decode_again(const struct pmu_earlier_pass *earlier, struct pmu_decoding *decoding,
                             struct pmu_notes *notes);

// Sends on all that was kept.
PMU_MUST_CHECK struct pmu_error *pmu_earlier_pass_send(struct pmu_earlier_pass *earlier,
                                                       struct pmu_decoding *decoding);
