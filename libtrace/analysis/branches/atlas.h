// One catalog for many runs. A file that ran in several is one module here, so that their ranges
// meet by module and offset. It is a run like any other, and names.h answers questions about it.
#pragma once

#include "libtrace/model/run.h"

struct pmu_atlas {
    struct pmu_run *run;
    struct pmu_map module_of_identity;
    // What the ids of the run at hand have become; 0 until they are asked for.
    pmu_u32_vec modules, locations, edges, symbols, scopes;
};

void pmu_atlas_init(struct pmu_atlas *atlas);
void pmu_atlas_deinit(struct pmu_atlas *atlas);

// These give the atlas's id for one of a run that has ended, adding it if need be.
pmu_id pmu_atlas_module(struct pmu_atlas *atlas, const struct pmu_run *from, pmu_id module);
pmu_id pmu_atlas_edge(struct pmu_atlas *atlas, const struct pmu_run *from, pmu_id edge);

// Takes the code of the modules that were asked for, perhaps with the source lines within it,
// and gets ready for another run.
void pmu_atlas_end_run(struct pmu_atlas *atlas, const struct pmu_run *from, bool with_lines);
