// One catalog for many runs, which outlasts them. A build that ran in several is one module here,
// wherever it was loaded. It is a run like any other, and names.h answers questions about it.
#pragma once

#include "libtrace/aggregate/display_names.h"

// How much is kept of the source. Each level includes those before it. Finding lines can cost more
// than all the rest of a report.
enum pmu_source_detail {
    PMU_NO_LINES,
    PMU_LINES_OF_LOCATIONS,
    PMU_ALL_LINES,     // of every instruction
    PMU_INLINE_CHAINS, // and what else compilers need, of all parts of a function
    PMU_WHOLE_SOURCE,  // text, and the symbols that the code may refer to
};

struct pmu_merged_catalog {
    struct pmu_run *run;
    enum pmu_source_detail detail;
    struct pmu_map module_of_identity;
    // Scopes and lines are many, and need not be looked up while they are sure to be new.
    bool has_run;    // that has ended
    bool may_repeat; // a module has come twice
    // The functions that the locations lie in. A tuple has two, as a row of edges does.
    struct pmu_tuples functions;
    struct pmu_display_names names;
    pmu_u32_vec function_of_symbol; // 0 until it is asked for
    // What the ids of the run at hand have become; 0 until they are asked for.
    pmu_u32_vec strings, modules, locations, edges, symbols, scopes;
    pmu_u32_vec pending_scopes; // scratch
};

void pmu_merged_catalog_init(struct pmu_merged_catalog *merged, enum pmu_source_detail detail);
void pmu_merged_catalog_deinit(struct pmu_merged_catalog *merged);

// These give the merged catalog's id for one of a run that has ended, adding it if need be.
pmu_id pmu_merged_location(struct pmu_merged_catalog *merged, const struct pmu_run *from,
                           pmu_id location);
pmu_id pmu_merged_edge(struct pmu_merged_catalog *merged, const struct pmu_run *from, pmu_id edge);

// Takes the code of the modules that those lie in, and gets ready for another run. Where runs have
// different texts under one path, the last source of that path is empty.
void pmu_merged_catalog_end_run(struct pmu_merged_catalog *merged, const struct pmu_run *from);

// The value in `functions` of a symbol that has a name.
pmu_value_id pmu_merged_function(struct pmu_merged_catalog *merged, pmu_id symbol);

// The same as it is shown: with its qualifier if the locations lie in several of its name.
struct pmu_function_name pmu_shown_function(struct pmu_merged_catalog *merged, pmu_id symbol);

// Puts " (QUALIFIER)" if that is shown.
void pmu_merged_catalog_put_qualifier(struct pmu_buffer *text, struct pmu_merged_catalog *merged,
                                      pmu_id symbol);
