// Reads the symbols and lines of several files at once, ahead of the look-ups that need them.
// It changes no answer: what it leaves out is read on demand.
#pragma once

#include "libtrace/base/map.h"
#include "libtrace/symbols/find_module.h"

// Set the first two, and zero the rest.
struct pmu_preload {
    struct pmu_file_finder *finder;
    bool wants_lines;

    char *kallsyms_path; // or NULL
    PMU_VEC(struct pmu_load_task) tasks;
    struct pmu_map task_of_part; // by the address of a binary: the position, plus one
};

// Notes that an address is about to be looked up.
void pmu_preload_address(struct pmu_preload *preload, struct pmu_binary *binary, uint64_t address);

// Notes that the names of a kernel without a vmlinux are about to be sought.
void pmu_preload_kernel(struct pmu_preload *preload, const struct pmu_search *search);

// Does the reading, and frees what the preload holds.
void pmu_preload_finish(struct pmu_preload *preload);
