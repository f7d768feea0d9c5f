// What the searches for modules' files share: the files that are open, what is known of this host,
// and the result of a search. See find_module.h.
#pragma once

#include <sys/utsname.h>

#include "libtrace/symbols/elf_cache.h"
#include "libtrace/symbols/jit_map.h"
#include "libtrace/symbols/kallsyms.h"

#define PMU_LIVE_KALLSYMS "/proc/kallsyms"

// A file named by --exe.
struct pmu_executable {
    char *path;
    struct pmu_binary *binary;
    bool has_base, is_used;
    uint64_t base; // where its first byte was loaded
};

// The files and the facts about this host that all searches share, from run to run.
struct pmu_file_finder {
    struct pmu_elf_cache cache;
    PMU_VEC(struct pmu_executable) executables;
    struct pmu_binary *vmlinux, *own_vdso;
    struct pmu_strings kallsyms_paths;
    PMU_VEC(struct pmu_kallsyms *) kallsyms; // by path; NULL if it cannot be read
    char *own_kernel_id;
    struct utsname system;
    uint64_t started; // in nanoseconds since 1970
};

// Fails if a file that the options name cannot be used. Deinitialize it either way.
PMU_MUST_CHECK struct pmu_error *pmu_finder_init(struct pmu_file_finder *finder,
                                                 const struct pmu_symbolizer_options *options);
void pmu_finder_deinit(struct pmu_file_finder *finder);

// A module to find the file of.
struct pmu_search {
    const struct pmu_run *run;
    struct pmu_module module;
    struct pmu_mapping mapping; // one of the module's, or zeroed
    bool needs_names;           // else only an ELF file will do, and no list of symbols is read
};

// The result of a search. A zeroed one is missing. It must not outlive the finder.
struct pmu_found {
    enum pmu_image_status status;
    char *path, *detail;
    struct pmu_binary *binary;      // or NULL
    struct pmu_symbol_table *table; // where there is no binary; or NULL
    struct pmu_symbol_table *extra; // for what the other two do not cover; or NULL
    struct pmu_jit_map *jit_map;    // of a JIT
    const struct pmu_root *root;    // of the process, if the file was found in another than ours
    bool is_cut;                    // a JIT's list could be read only in part
    // The module's offsets are addresses, this far above those of the binary or table.
    bool is_by_address;
    uint64_t slide;
};

void pmu_found_deinit(struct pmu_found *found);

// The address in the binary or table of an offset in the module. False if it has none.
bool pmu_found_address(const struct pmu_found *found, uint64_t offset, enum pmu_location_role role,
                       uint64_t *address);

// The bytes from an offset in the module to the end of their code segment; empty if there are none.
struct pmu_span pmu_found_code(const struct pmu_found *found, uint64_t offset);

// The lines of the module's file, and the address in them of an offset; or NULL.
struct pmu_lines *pmu_found_lines(const struct pmu_found *found, uint64_t offset,
                                  uint64_t *address);

// ---- For the searches ----

static inline const char *pmu_search_text(const struct pmu_search *search, pmu_id string)
{
    return pmu_text(&search->run->catalog, string);
}

static inline bool pmu_found_is_usable(const struct pmu_found *found)
{
    return found->status >= PMU_IMAGE_UNCHECKED;
}

// Keeps an outcome if it is the first, or better than the one before.
PMU_PRINTF(4, 5)
void pmu_found_note(struct pmu_found *found, enum pmu_image_status status, const char *path,
                    const char *format, ...);

// Takes the first of the files, or of those in the debug folders, that has the module's build id.
bool pmu_find_by_build_id(struct pmu_file_finder *finder, const struct pmu_search *search,
                          struct pmu_list *paths, struct pmu_found *found);

// Whether the run says that the module ran on this host; and under the release that runs now.
bool pmu_is_this_host(const struct pmu_file_finder *finder, const struct pmu_search *search);
bool pmu_is_this_release(const struct pmu_file_finder *finder, const struct pmu_search *search);
// Whether something shows that it ran on this host since the last boot.
bool pmu_is_this_boot(const struct pmu_file_finder *finder, const struct pmu_search *search);
// Whether it ran on this host and has no known end, so that its files may yet change.
bool pmu_may_be_live(const struct pmu_file_finder *finder, const struct pmu_search *search);
// Whether it says that both host and release were others.
bool pmu_is_another_system(const struct pmu_file_finder *finder, const struct pmu_search *search);

// Notes the use of a part of the running kernel that has the module's build id, or else its
// release.
void pmu_note_running_kernel(const struct pmu_file_finder *finder, const struct pmu_search *search,
                             const char *path, struct pmu_found *found);

// Reads a kallsyms file, once. The error gives only the cause.
PMU_MUST_CHECK struct pmu_error *pmu_load_kallsyms(struct pmu_file_finder *finder, const char *path,
                                                   struct pmu_kallsyms **kallsyms);
