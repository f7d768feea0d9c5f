// Every ELF file that has been opened, each read once however many runs and paths lead to it, and
// the folders where files are kept by build id. Nothing is ever fetched.
#pragma once

#include "libtrace/symbols/binary.h"
#include "libtrace/symbols/symbolizer.h"

// A zeroed one can open files, and looks in no folder.
struct pmu_elf_cache {
    const struct pmu_symbolizer_options *options;
    struct pmu_list roots; // debug folders and caches that exist
    struct pmu_strings identities;
    PMU_VEC(struct pmu_binary *) binaries; // by identity; NULL for what is no ELF file
    size_t copied_bytes;
};

void pmu_elf_cache_init(struct pmu_elf_cache *cache, const struct pmu_symbolizer_options *options);
void pmu_elf_cache_deinit(struct pmu_elf_cache *cache);

// The cache keeps the binary. A file that has changed since is opened anew. The error gives only
// the cause. With `copies`, a small file is read into memory, where it outlasts being overwritten.
PMU_MUST_CHECK struct pmu_error *pmu_elf_cache_open(struct pmu_elf_cache *cache, const char *path,
                                                    bool copies, struct pmu_binary **binary);
// The same for a file that is open, and was at that path under that root.
PMU_MUST_CHECK struct pmu_error *pmu_elf_cache_add(struct pmu_elf_cache *cache, int fd,
                                                   const struct pmu_root *root, const char *path,
                                                   bool copies, struct pmu_binary **binary);
// The first without a copy, and NULL for any failure.
struct pmu_binary *pmu_elf_cache_try(struct pmu_elf_cache *cache, const char *path);

// The first of these files that has the build id, preferring one with code; or NULL.
struct pmu_binary *pmu_elf_cache_pick(struct pmu_elf_cache *cache, const struct pmu_list *paths,
                                      const char *build_id);

// Adds the paths in the roots where a file with this build id and recorded path may be.
void pmu_elf_cache_add_paths(const struct pmu_elf_cache *cache, struct pmu_list *paths,
                             const char *build_id, const char *recorded_path);

// Looks for a binary's separate debug files, the first time that it is asked to.
void pmu_elf_cache_attach_debug(struct pmu_elf_cache *cache, struct pmu_binary *binary,
                                const char *recorded_path);

PMU_PRINTF(2, 3) void pmu_add_path(struct pmu_list *paths, const char *format, ...);

static inline const char *pmu_symfs(const struct pmu_elf_cache *cache)
{
    return cache->options->symfs ? cache->options->symfs : "";
}
