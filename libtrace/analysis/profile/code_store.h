// Keeps code, symbols, lines and sources after their runs have ended, in one run of its own that
// names.h can be asked about. A module is one module across runs, wherever it was loaded, as long
// as it is the same build.
#pragma once

#include "libtrace/model/names.h"

// Tells what the ids of one run are in the store.
struct pmu_kept_ids {
    struct pmu_run *store;
    const struct pmu_run *run;
    pmu_id *modules, *symbols, *scopes;
};

#define PMU_AUTO_KEPT_IDS PMU_AUTO(pmu_kept_ids_deinit) struct pmu_kept_ids

void pmu_kept_ids_deinit(struct pmu_kept_ids *ids);

// Copies what the store lacks from a run that has ended.
struct pmu_kept_ids pmu_keep_code(struct pmu_run *store, const struct pmu_run *run);

// Copies a location of that run with its names, and returns its id in the store.
pmu_id pmu_keep_location(const struct pmu_kept_ids *ids, pmu_id location);
