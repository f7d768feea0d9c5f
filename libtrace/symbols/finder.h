// Finds the file that a module of a run was loaded from, and checks that it is that very file.
// Whatever needs a module's symbols or code starts here.
#pragma once

#include <sys/utsname.h>

#include "libtrace/symbols/jit_map.h"
#include "libtrace/symbols/kallsyms.h"
#include "libtrace/symbols/library.h"

#define PMU_LIVE_KALLSYMS "/proc/kallsyms"

// A file named by --exe.
struct pmu_executable {
    char *path;
    struct pmu_binary *binary;
    bool has_base, is_used;
    uint64_t base; // where its first byte was loaded
};

// What lasts from run to run.
struct pmu_finder {
    struct pmu_library library;
    PMU_VEC(struct pmu_executable) executables;
    struct pmu_binary *vmlinux, *own_vdso;
    struct pmu_strings kallsyms_paths;
    PMU_VEC(struct pmu_kallsyms *) kallsyms; // by path; NULL if it cannot be read
    char *own_kernel_id;
    struct utsname system;
    uint64_t started; // in nanoseconds since 1970
};

// Fails if a file that the options name cannot be used. Deinitialize it either way.
PMU_MUST_CHECK struct pmu_error *pmu_finder_init(struct pmu_finder *finder,
                                                 const struct pmu_symbolizer_options *options);
void pmu_finder_deinit(struct pmu_finder *finder);

// Reads a kallsyms file now, so that no search has to. Any failure is left for the search to
// report.
void pmu_finder_read_kallsyms(struct pmu_finder *finder, const char *path);

struct pmu_search {
    const struct pmu_run *run;
    struct pmu_module module;
    struct pmu_mapping mapping; // one of the module's, or zeroed
    bool needs_names;           // else only an ELF file will do, and no list of symbols is read
};

// A zeroed one is missing. It must not outlive the finder.
struct pmu_found {
    enum pmu_image_status status;
    char *path, *detail;
    struct pmu_binary *binary;      // or NULL
    struct pmu_symbol_table *table; // where there is no binary; or NULL
    struct pmu_symbol_table *extra; // for what the other two do not cover; or NULL
    struct pmu_jit_map *jit_map;    // of a JIT
    // The module's offsets are addresses, this far above those of the binary or table.
    bool is_by_address;
    uint64_t slide;
};

void pmu_found_deinit(struct pmu_found *found);

// Whether it is the map of a JIT that has written more since.
bool pmu_found_is_stale(const struct pmu_found *found);

// Whether modules of this kind have a file or a list of symbols to look for.
bool pmu_module_has_image(enum pmu_module_kind kind);

// The kallsyms file that a search for the kernel's names would read, if none has been read yet.
// To be freed.
char *pmu_unread_kallsyms(struct pmu_finder *finder, const struct pmu_search *search);

struct pmu_found pmu_find_module(struct pmu_finder *finder, const struct pmu_search *search);

// The address in the binary or table of an offset in the module. False if it has none.
bool pmu_found_address(const struct pmu_found *found, uint64_t offset, enum pmu_location_role role,
                       uint64_t *address);

// The bytes from an offset in the module to the end of their code segment; empty if there are none.
struct pmu_span pmu_found_code(const struct pmu_found *found, uint64_t offset);

// The lines of the module's file, and the address in them of an offset; or NULL.
struct pmu_lines *pmu_found_lines(const struct pmu_found *found, uint64_t offset,
                                  uint64_t *address);
