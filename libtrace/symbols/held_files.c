#include "libtrace/symbols/held_files.h"

#include "libtrace/symbols/mapping_time.h"

enum {
    MAX_KEPT_FILES = 4096,
    MAX_COPY_SIZE = 16 * 1024 * 1024,
    MAX_COPIED_BYTES = 128 * 1024 * 1024,
};

struct pmu_held_file {
    struct pmu_binary *binary; // or NULL
    uint64_t last_seen;        // at its path and unchanged; by the wall clock
};

void pmu_held_files_deinit(struct pmu_held_files *held_files)
{
    pmu_each (kept, &held_files->files)
        pmu_binary_destroy(kept->binary);
    pmu_vec_deinit(&held_files->files);
    pmu_strings_deinit(&held_files->identities);
}

static bool is_same_inode(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static bool is_unwritten_since(const struct stat *old, const struct stat *new)
{
    return old->st_size == new->st_size && !pmu_is_later(new->st_ctim, old->st_ctim);
}

// Or NULL, if the file changed meanwhile.
static struct pmu_elf *copy_of(const struct pmu_elf *file)
{
    PMU_AUTO_BUFFER bytes = {0};
    struct pmu_elf *copy = NULL;
    struct stat status;
    struct pmu_error *error = pmu_read_file(file->path, &bytes);
    if (!error && stat(file->path, &status) == 0 && is_same_inode(&file->status, &status) &&
        is_unwritten_since(&file->status, &status))
        error = pmu_elf_from_memory(file->path, pmu_buffer_span(&bytes), &copy);
    pmu_error_destroy(error);
    if (copy) {
        copy->status = file->status;
        copy->stamp = file->stamp;
        copy->hash = file->hash;
    }
    return copy;
}

static struct pmu_binary *keep(struct pmu_held_files *held_files, const char *path)
{
    struct pmu_elf *file = NULL, *copy = NULL;
    pmu_error_destroy(pmu_elf_open(path, &file));
    if (!file)
        return NULL;
    if (held_files->makes_copies &&
        file->bytes.size <= PMU_MIN(MAX_COPY_SIZE, MAX_COPIED_BYTES - held_files->copied_bytes))
        copy = copy_of(file);
    if (copy) {
        held_files->copied_bytes += file->bytes.size;
        pmu_elf_destroy(file);
    }
    return pmu_binary_create(copy ? copy : file, false);
}

void pmu_hold_file(struct pmu_held_files *held_files, const char *path)
{
    uint64_t now = pmu_wall_time();
    struct stat status;
    if (held_files->files.count > MAX_KEPT_FILES || stat(path, &status) != 0)
        return;
    const uint64_t identity[] = {status.st_dev, status.st_ino, (uint64_t)status.st_size,
                                 pmu_nanoseconds(status.st_ctim)};
    uint32_t id = pmu_strings_intern(&held_files->identities, pmu_span(identity, sizeof(identity)));
    pmu_vec_extend_to(&held_files->files, (size_t)id + 1);
    struct pmu_held_file *kept = &held_files->files.at[id];
    if (!kept->last_seen)
        kept->binary = keep(held_files, path);
    kept->last_seen = now;
}

// A file that is only mapped shows whatever is written over it.
static bool is_intact(const struct pmu_elf *file)
{
    struct stat status;
    return file->copy || stat(file->path, &status) != 0 || !is_same_inode(&file->status, &status) ||
           is_unwritten_since(&file->status, &status);
}

// A file that was replaced soon after it was mapped may have left neither build id nor hash.
static bool is_of_module(const struct pmu_held_file *kept, const struct pmu_run *run,
                         const struct pmu_module *module)
{
    const struct pmu_elf *file = kept->binary->file;
    if (module->build_id || module->hash)
        return pmu_elf_is_of_module(file, &run->catalog, module);
    if (!module->inode || !pmu_has_inode_of(&file->stamp, module))
        return false;
    struct pmu_time_range mapped = pmu_mapping_time(run, module, 0);
    return file->stamp.changed <= mapped.earliest && mapped.latest <= kept->last_seen;
}

struct pmu_binary *pmu_held_file_of(const struct pmu_held_files *held_files,
                                    const struct pmu_run *run, const struct pmu_module *module)
{
    pmu_each (kept, &held_files->files)
        if (kept->binary && is_of_module(kept, run, module) && is_intact(kept->binary->file))
            return kept->binary;
    return NULL;
}
