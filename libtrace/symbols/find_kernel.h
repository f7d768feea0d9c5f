// The searches for the symbols of the kernel and of its modules.
#pragma once

#include "libtrace/symbols/file_finder.h"

void pmu_find_kernel(struct pmu_file_finder *finder, const struct pmu_search *search,
                     struct pmu_found *found);
void pmu_find_kernel_module(struct pmu_file_finder *finder, const struct pmu_search *search,
                            struct pmu_found *found);

// The build id of a loaded module, or with NULL of the running kernel. To be freed.
char *pmu_running_build_id(const char *module);
