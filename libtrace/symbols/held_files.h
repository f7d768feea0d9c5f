// Holds on to the files that measured processes map, as those processes see them. Their names can
// then be read later, though they were rebuilt or upgraded, or their container is gone.
#pragma once

#include "libtrace/symbols/elf_cache.h"

// Code that a process has mapped, as the kernel reports it.
struct pmu_live_mapping {
    pid_t pid;
    uint64_t start, size;
    const char *path;
    const char *build_id;   // or "", and then it has the next two
    uint64_t device, inode; // which in an overlay may not be those of stat()
};

struct pmu_held_file {
    struct pmu_binary *binary;
    uint64_t device;      // as a mapping had it
    uint64_t last_seen;   // unchanged, by the wall clock
    bool is_out_of_reach; // it is in another root, or its path leads to no such file
    bool ran_here;        // it is our command, or a living process had it in our own root
    bool may_change_root; // its code may put a process in another root
};

// A zeroed one is empty.
struct pmu_held_files {
    struct pmu_elf_cache cache;
    PMU_VEC(struct pmu_held_file) files;
    struct pmu_map file_of_binary; // by its address and the device: the position, plus one
    struct pmu_roots roots;
    struct pmu_map commands; // the files that we execute ourselves, by device and inode
    pmu_u32_vec own_jits;    // the processes that were seen with a jitdump in our own root
    bool is_of_command;      // only our command and its descendants are measured
    bool has_missed_any;     // a mapped file could not be held
    bool makes_copies;       // of small files, which then also outlast being overwritten in place
};

void pmu_held_files_deinit(struct pmu_held_files *held);

// Opens the jitdump of a mapping. The caller closes the descriptor; it is -1 if the file cannot be
// had. *root is the one under which the file has that path.
int pmu_open_jitdump(struct pmu_held_files *held, const struct pmu_live_mapping *mapping,
                     const struct pmu_root **root);

// False unless it is an ELF file and could be had.
bool pmu_hold_file(struct pmu_held_files *held, const struct pmu_live_mapping *mapping);

// Notes the program that execvp() will find for us, which may end before it can be seen.
void pmu_expect_command(struct pmu_held_files *held, const char *name);

// Copies the vDSO of a 32-bit process, if ours is another, out of its memory.
void pmu_hold_vdso(struct pmu_held_files *held, const struct pmu_live_mapping *mapping);

// False for a file or a jitdump, unless it was seen in our own root, or is a file that had no way
// into another.
bool pmu_ran_in_our_root(const struct pmu_held_files *held, const struct pmu_run *run,
                         const struct pmu_module *module);

// The file that is known to be a module's, or NULL. The pointer holds until a file is added.
const struct pmu_held_file *pmu_held_file_of(const struct pmu_held_files *held,
                                             const struct pmu_run *run,
                                             const struct pmu_module *module);
