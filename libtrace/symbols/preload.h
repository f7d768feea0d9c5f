// Reads the symbols and lines of several files at once, ahead of the look-ups that need them.
// It changes no answer: what it leaves out is read on demand.
#pragma once

#include "libtrace/base/map.h"
#include "libtrace/symbols/binary.h"

// A zeroed one is empty.
struct pmu_preload {
    PMU_VEC(struct pmu_load_task) tasks;
    struct pmu_map task_of_part; // by the address of a binary: the position, plus one
};

// Notes that an address is about to be looked up.
void pmu_preload_address(struct pmu_preload *preload, struct pmu_binary *binary, uint64_t address);

// Does the reading, and frees what the preload holds.
void pmu_preload_finish(struct pmu_preload *preload, unsigned threads);
