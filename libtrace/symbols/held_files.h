// Holds on to the files that measured programs map, so that their names can be read after the
// recording, though a rebuild or an upgrade has replaced them by then.
#pragma once

#include "libtrace/model/run.h"
#include "libtrace/symbols/binary.h"

// A zeroed keeper is empty.
struct pmu_held_files {
    bool makes_copies; // of small files, which then also outlast being overwritten in place

    struct pmu_strings identities;
    PMU_VEC(struct pmu_held_file) files; // by identity
    size_t copied_bytes;
};

void pmu_held_files_deinit(struct pmu_held_files *held_files);

// Keeps what is at a path now, if that is an ELF file. No symbols or DWARF are read.
void pmu_hold_file(struct pmu_held_files *held_files, const char *path);

// The file that is known to be a module's, or NULL. It lasts as long as the keeper.
struct pmu_binary *pmu_held_file_of(const struct pmu_held_files *held_files,
                                    const struct pmu_run *run, const struct pmu_module *module);
