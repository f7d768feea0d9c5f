// Holds on to the files that measured programs map, so that their names can be read after the
// recording, though a rebuild or an upgrade has replaced them by then.
#pragma once

#include "libtrace/model/run.h"
#include "libtrace/symbols/binary.h"

// A zeroed keeper is empty.
struct pmu_keeper {
    bool makes_copies; // of small files, which then also outlast being overwritten in place

    struct pmu_strings identities;
    PMU_VEC(struct pmu_kept_file) files; // by identity
    size_t copied_bytes;
};

void pmu_keeper_deinit(struct pmu_keeper *keeper);

// Keeps what is at a path now, if that is an ELF file. No symbols or DWARF are read.
void pmu_keeper_add(struct pmu_keeper *keeper, const char *path);

// The file that is known to be a module's, or NULL. It lasts as long as the keeper.
struct pmu_binary *pmu_keeper_find(const struct pmu_keeper *keeper, const struct pmu_run *run,
                                   const struct pmu_module *module);
