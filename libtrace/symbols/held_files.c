#include "libtrace/symbols/held_files.h"

#include "libtrace/symbols/mapping_time.h"

enum {
    MAX_HELD_FILES = 4096
};

void pmu_hold_file(struct pmu_held_files *held, const char *path)
{
    uint64_t now = pmu_wall_time();
    struct pmu_binary *binary = NULL;
    if (held->cache.binaries.count <= MAX_HELD_FILES)
        pmu_error_destroy(pmu_elf_cache_open(&held->cache, path, held->makes_copies, &binary));
    if (binary)
        binary->last_seen = now;
}

// False if the file is only mapped, and may have been written over.
static bool is_intact(const struct pmu_elf *file)
{
    struct pmu_file_stamp now;
    return !file->is_mapped || !pmu_stamp_file(file->path, &now) ||
           now.device != file->stamp.device || now.inode != file->stamp.inode ||
           (now.size == file->stamp.size && now.changed <= file->stamp.changed);
}

// A file that was replaced soon after it was mapped may have left neither build id nor hash.
static bool is_of_module(const struct pmu_binary *binary, const struct pmu_run *run,
                         const struct pmu_module *module)
{
    const struct pmu_elf *file = binary->file;
    if (module->build_id || module->hash)
        return pmu_elf_is_of_module(file, &run->catalog, module);
    if (!module->inode || !pmu_has_inode_of(&file->stamp, module))
        return false;
    struct pmu_time_range mapped = pmu_mapping_time(run, module, 0);
    return file->stamp.changed <= mapped.earliest && mapped.latest <= binary->last_seen;
}

struct pmu_binary *pmu_held_file_of(const struct pmu_held_files *held, const struct pmu_run *run,
                                    const struct pmu_module *module)
{
    pmu_each (binary, &held->cache.binaries)
        if (*binary && is_of_module(*binary, run, module) && is_intact((*binary)->file))
            return *binary;
    return NULL;
}
