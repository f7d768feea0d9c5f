// Holds on to the files that measured programs map, so that their names can be read after the
// recording, though a rebuild or an upgrade has replaced them by then.
#pragma once

#include "libtrace/symbols/elf_cache.h"

// A zeroed one is empty. Deinitialize its cache.
struct pmu_held_files {
    struct pmu_elf_cache cache;
    bool makes_copies; // of small files, which then also outlast being overwritten in place
};

// Holds what is at a path now, if that is an ELF file. No symbols or DWARF are read.
void pmu_hold_file(struct pmu_held_files *held, const char *path);

// The file that is known to be a module's, or NULL.
struct pmu_binary *pmu_held_file_of(const struct pmu_held_files *held, const struct pmu_run *run,
                                    const struct pmu_module *module);
