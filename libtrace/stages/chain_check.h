// Tells whole call chains from truncated ones, and cuts off the frames that a walk through missing
// frame pointers made up. It goes by the catalog and the samples' flags alone, so an archive gives
// the same answer without its binaries. pmu-agg(1) has the rules.
#pragma once

#include "libtrace/model/batch.h"
#include "libtrace/model/run.h"

// Why a chain is truncated. Each cause has its own remedy.
enum pmu_truncation {
    PMU_NOT_TRUNCATED,
    PMU_TRUNCATED_EARLIER, // it came with the mark
    PMU_LACKS_FRAME_POINTERS,
    PMU_JIT_LACKS_FRAME_POINTERS,
    PMU_DEEPER_THAN_SYSCTL,
    PMU_DEEPER_THAN_ASKED,
    PMU_DEEPER_THAN_LBR,
    PMU_DEEPER_THAN_DUMP,
    PMU_DEEPER_THAN_ANY_DUMP,
    PMU_LACKS_UNWIND_RULES,
    PMU_LACKS_UNWIND_FILE,
    PMU_TRUNCATION_LIMIT,
};

// What to do about it, as the end of a sentence.
const char *pmu_truncation_remedy(enum pmu_truncation cause);

// For one run. Set `run`, and zero the rest.
struct pmu_chain_check {
    struct pmu_run *run;
    PMU_VEC(struct pmu_chain_method) methods; // by event
    PMU_VEC(uint8_t) traits;                  // by location; 0 until known
    PMU_VEC(struct pmu_chain_state) states;   // by frame
    pmu_u32_vec copies[2];                    // by frame: without the mark, and under it
    PMU_SET(struct pmu_frame) made;           // the frames of those copies
    pmu_u32_vec id_of_made;                   // in the catalog
    pmu_id mark;                              // the frame PMU_TRUNCATED_NAME, once it is needed
    pmu_u32_vec pending;
};

void pmu_chain_check_deinit(struct pmu_chain_check *check);

// Leaves only true callers in the batch's chains, and puts those that are truncated under the mark.
// It changes the chains and the flags, and gives each row's enum pmu_truncation in `causes`.
void pmu_check_chains(struct pmu_chain_check *check, struct pmu_batch *batch, uint8_t *causes);
