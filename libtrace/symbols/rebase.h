// For dumps without mappings: moves the bare numbers that lie in a program given by --exe into a
// module of that file, as a recording with mappings would have had them.
#pragma once

#include "libtrace/model/batch.h"
#include "libtrace/symbols/load_address.h"
#include "libtrace/symbols/namer.h"

// For one run. Set `namer`, and zero the rest.
struct pmu_rebaser {
    struct pmu_namer *namer;

    PMU_VEC(struct pmu_placement) placements;
    size_t modules_seen;
    struct pmu_decoder *decoder;
    pmu_u32_vec new_location, new_frame, new_edge; // by old id
};

void pmu_rebaser_deinit(struct pmu_rebaser *rebaser);

// Places the programs by what the catalog holds so far, and says whether there is anything to
// move. Fails if one fits at several bases, or at another than the one that was given.
PMU_MUST_CHECK struct pmu_error *pmu_rebaser_place(struct pmu_rebaser *rebaser, bool *is_needed);

// Moves the batch's locations, callers and branches into the programs that have been placed.
void pmu_rebase(struct pmu_rebaser *rebaser, struct pmu_batch *batch);

// At the end of the run: fails if a program's base is needed and still unknown.
PMU_MUST_CHECK struct pmu_error *pmu_rebaser_check(const struct pmu_rebaser *rebaser);
