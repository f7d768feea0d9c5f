// What the searches for each kind of module share. Only the finder's own files include this.
#pragma once

#include "libtrace/symbols/files.h"
#include "libtrace/symbols/finder.h"

typedef void pmu_searcher(struct pmu_finder *finder, const struct pmu_search *search,
                          struct pmu_found *found);

pmu_searcher pmu_find_file, pmu_find_vdso, pmu_find_jit_map;
pmu_searcher pmu_find_kernel, pmu_find_kernel_module;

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

// Takes the first of the files, or of those in the library's roots, that has the module's build id.
bool pmu_find_by_build_id(struct pmu_finder *finder, const struct pmu_search *search,
                          struct pmu_list *paths, struct pmu_found *found);

// Whether the run says that the module ran on this host; and under the release that runs now.
bool pmu_is_this_host(const struct pmu_finder *finder, const struct pmu_search *search);
bool pmu_is_this_release(const struct pmu_finder *finder, const struct pmu_search *search);
// Whether something shows that it ran on this host since the last boot.
bool pmu_is_this_boot(const struct pmu_finder *finder, const struct pmu_search *search);
// Whether it says that both host and release were others.
bool pmu_is_another_system(const struct pmu_finder *finder, const struct pmu_search *search);

// Notes the use of a part of the running kernel that has the module's build id, or else its
// release.
void pmu_note_running_kernel(const struct pmu_finder *finder, const struct pmu_search *search,
                             const char *path, struct pmu_found *found);

// Reads a kallsyms file, once. The error gives only the cause.
PMU_MUST_CHECK struct pmu_error *pmu_load_kallsyms(struct pmu_finder *finder, const char *path,
                                                   struct pmu_kallsyms **kallsyms);
