// Finds the file that a module of a run was loaded from, and checks that it is that very file.
// Whatever needs a module's symbols or code starts here.
#pragma once

#include "libtrace/symbols/find_kernel.h"

// Whether modules of this kind have a file or a list of symbols to look for.
bool pmu_module_has_image(enum pmu_module_kind kind);

struct pmu_found pmu_find_module(struct pmu_file_finder *finder, const struct pmu_search *search);

// Adds what a JIT has written to its map or dump since it was found. False if the file must be
// sought anew.
bool pmu_catch_up_with_jit(const struct pmu_run *run, struct pmu_found *found);
