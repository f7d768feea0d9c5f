#include "libtrace/symbols/held_files.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "libtrace/symbols/elf_symbols.h"
#include "libtrace/symbols/jit_watch.h"
#include "libtrace/symbols/mapping_time.h"

#define NARROW_VDSO "[vdso32]"
#define ROOT_CHANGING_CALLS "chroot pivot_root setns unshare clone"

enum {
    MAX_HELD_FILES = 4096,
    MAX_VDSO_SIZE = 1024 * 1024,
};

void pmu_held_files_deinit(struct pmu_held_files *held)
{
    pmu_each (file, &held->files)
        if (!file->binary->file->stamp.inode)
            pmu_binary_destroy(file->binary); // a vDSO, which the cache does not have
    pmu_elf_cache_deinit(&held->cache);
    pmu_vec_deinit(&held->files);
    pmu_map_deinit(&held->file_of_binary);
    pmu_map_deinit(&held->commands);
    pmu_vec_deinit(&held->own_jits);
    pmu_roots_deinit(&held->roots);
}

// ---- Finding the file of a mapping ----

// NULL unless it is an ELF file.
static struct pmu_binary *add_to_cache(struct pmu_held_files *held, int fd,
                                       const struct pmu_root *root, const char *path)
{
    struct pmu_binary *binary = NULL;
    pmu_error_destroy(pmu_elf_cache_add(&held->cache, fd, root, pmu_path_in_root(root, path),
                                        held->makes_copies, &binary));
    return binary;
}

static bool has_build_id(const struct pmu_binary *binary, const char *build_id)
{
    return binary && pmu_build_id_matches(build_id, binary->file->build_id);
}

// A way to a file that may be the one.
struct route {
    const struct pmu_root *root;
    const char *path;
    bool is_a_guess; // so an equal inode number may be that of another file system
};

static bool is_at_own_path(int fd, const char *path)
{
    struct stat opened, named;
    return fstat(fd, &opened) == 0 && stat(path, &named) == 0 && opened.st_dev == named.st_dev &&
           opened.st_ino == named.st_ino;
}

// A file that we have at the same path is ours if its process has only mounts of its own. In a
// container it may be on a shared volume, and must not lead us to the host's files.
static int try_route(struct pmu_held_files *held, const struct pmu_live_mapping *mapping,
                     const char *path, struct route route, const struct pmu_root **root)
{
    int fd = pmu_open_in_root(route.root, route.path);
    struct stat status;
    if (fd < 0)
        return -1;
    bool is_ours = *root && (*root)->has_our_folder && is_at_own_path(fd, path);
    const struct pmu_root *home = is_ours ? NULL : *root;
    if (mapping->build_id[0] ? has_build_id(add_to_cache(held, fd, home, path), mapping->build_id)
                             : fstat(fd, &status) == 0 && status.st_ino == mapping->inode &&
                                   (!route.is_a_guess || status.st_dev == mapping->device)) {
        *root = home;
        return fd;
    }
    close(fd);
    return -1;
}

// Only root may open map_files, while a process's owner may open exe. Our own path is tried
// last, for a process that has ended and for a kernel that cannot look into other roots.
static int open_mapped_file(struct pmu_held_files *held, const struct pmu_live_mapping *mapping,
                            bool is_alive, const struct pmu_root **root)
{
    PMU_AUTO_FREE char *path = pmu_span_copy(pmu_undeleted_path(mapping->path));
    PMU_AUTO_FREE char *by_address =
        pmu_format("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, (int)mapping->pid, mapping->start,
                   mapping->start + mapping->size);
    PMU_AUTO_FREE char *program = pmu_format("/proc/%d/exe", (int)mapping->pid);
    const struct route routes[] = {
        {*root, pmu_path_in_root(*root, path)}, {NULL, by_address}, {NULL, program, true}};
    int fd = -1;
    for (size_t i = 0; is_alive && fd < 0 && i < PMU_COUNT_OF(routes); i++)
        fd = try_route(held, mapping, path, routes[i], root);
    if (fd < 0 && (!is_alive || *root))
        fd = try_route(held, mapping, path, (struct route){NULL, path, is_alive}, root);
    // A process that has ended may have been in any root that is known.
    for (size_t i = held->roots.count; !is_alive && fd < 0 && i--;) {
        *root = held->roots.at[i];
        fd = try_route(held, mapping, path, (struct route){*root, path, true}, root);
    }
    return fd;
}

int pmu_open_jitdump(struct pmu_held_files *held, const struct pmu_live_mapping *mapping,
                     const struct pmu_root **root)
{
    bool is_alive = pmu_root_of(&held->roots, mapping->pid, root);
    int fd = open_mapped_file(held, mapping, is_alive, root);
    if (fd >= 0 && is_alive && !*root)
        pmu_vec_push(&held->own_jits, (uint32_t)mapping->pid);
    return fd;
}

// ---- Holding ----

static bool add_command(struct pmu_held_files *held, const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || access(path, X_OK) != 0)
        return false;
    pmu_map_slot(&held->commands, pmu_hash_mix(pmu_hash_mix(0, status.st_dev), status.st_ino));
    return true;
}

static bool is_command(struct pmu_held_files *held, const struct pmu_file_stamp *stamp)
{
    return pmu_map_find(&held->commands,
                        pmu_hash_mix(pmu_hash_mix(0, stamp->device), stamp->inode));
}

void pmu_expect_command(struct pmu_held_files *held, const char *name)
{
    const char *folders = getenv("PATH");
    if (strchr(name, '/') || !folders) {
        add_command(held, name);
        return;
    }
    pmu_each_part (folder, pmu_span_of(folders), ':') {
        PMU_AUTO_FREE char *path = pmu_format("%.*s/%s", PMU_SPAN_ARGS(folder), name);
        if (add_command(held, folder.size ? path : name))
            return;
    }
}

static struct pmu_held_file *entry_of(struct pmu_held_files *held, struct pmu_binary *binary,
                                      uint64_t device)
{
    uint64_t *rank = pmu_map_slot(&held->file_of_binary, pmu_hash_mix(device, (uintptr_t)binary));
    if (!*rank) {
        struct pmu_held_file file = {binary, device};
        file.may_change_root = pmu_elf_may_call(binary->file, ROOT_CHANGING_CALLS);
        pmu_vec_push(&held->files, file);
        *rank = held->files.count;
    }
    return &held->files.at[*rank - 1];
}

bool pmu_hold_file(struct pmu_held_files *held, const struct pmu_live_mapping *mapping)
{
    if (held->cache.binaries.count > MAX_HELD_FILES) {
        held->has_missed_any = true;
        return false;
    }
    uint64_t now = pmu_wall_time();
    const struct pmu_root *root = NULL;
    bool is_alive = pmu_root_of(&held->roots, mapping->pid, &root);
    PMU_AUTO_CLOSE int fd = open_mapped_file(held, mapping, is_alive, &root);
    PMU_AUTO_FREE char *path = pmu_span_copy(pmu_undeleted_path(mapping->path));
    struct pmu_binary *binary = fd >= 0 ? add_to_cache(held, fd, root, path) : NULL;
    held->has_missed_any |= !binary;
    if (!binary)
        return false;
    // It may have been taken for ours, for a process that had ended before its root was known.
    if (!binary->file->root && strcmp(binary->file->path, path) == 0)
        binary->file->root = root;
    struct pmu_held_file *file = entry_of(held, binary, mapping->device);
    file->last_seen = now;
    file->is_out_of_reach |= root || !is_at_own_path(fd, path);
    file->ran_here |= (is_alive && !root) || is_command(held, &binary->file->stamp);
    return true;
}

static const struct pmu_held_file *held_vdso(const struct pmu_held_files *held)
{
    pmu_each (file, &held->files)
        if (!file->binary->file->stamp.inode)
            return file;
    return NULL;
}

void pmu_hold_vdso(struct pmu_held_files *held, const struct pmu_live_mapping *mapping)
{
    if (sizeof(void *) == sizeof(uint32_t) || mapping->start > UINT32_MAX || held_vdso(held))
        return;
    PMU_AUTO_FREE char *path = pmu_format("/proc/%d/mem", (int)mapping->pid);
    PMU_AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    PMU_AUTO_BUFFER bytes = {0};
    pmu_read_from(fd, mapping->start, PMU_MIN(mapping->size, MAX_VDSO_SIZE), &bytes);
    struct pmu_elf *file = NULL;
    pmu_error_destroy(pmu_elf_from_memory(NARROW_VDSO, pmu_buffer_span(&bytes), &file));
    if (file)
        entry_of(held, pmu_binary_create(file, true), 0)->is_out_of_reach = true;
}

// ---- Which module ----

// A file that was replaced soon after it was mapped may have left neither build id nor hash.
static bool is_of_module(const struct pmu_held_file *held, const struct pmu_run *run,
                         const struct pmu_module *module)
{
    const struct pmu_elf *file = held->binary->file;
    if (module->build_id || module->hash)
        return pmu_elf_is_of_module(file, &run->catalog, module);
    if (!module->inode || held->device != module->device || !pmu_has_inode_of(&file->stamp, module))
        return false;
    if (!module->mapped) // it was found mapped, and held at once
        return true;
    struct pmu_time_range mapped = pmu_mapping_time(run, module, 0);
    return file->stamp.changed <= mapped.earliest && mapped.latest <= held->last_seen;
}

const struct pmu_held_file *pmu_held_file_of(const struct pmu_held_files *held,
                                             const struct pmu_run *run,
                                             const struct pmu_module *module)
{
    if (module->kind == PMU_MODULE_VDSO)
        return strcmp(pmu_text(&run->catalog, module->path), NARROW_VDSO) ? NULL : held_vdso(held);
    if (module->kind != PMU_MODULE_FILE)
        return NULL;
    // Of several copies of a build, only that at the module's path tells whose root it is in.
    PMU_AUTO_FREE char *path =
        pmu_span_copy(pmu_undeleted_path(pmu_text(&run->catalog, module->path)));
    const struct pmu_held_file *found = NULL;
    pmu_each (file, &held->files)
        if (is_of_module(file, run, module) && pmu_elf_is_intact(file->binary->file) &&
            (!found || (strcmp(found->binary->file->path, path) != 0 &&
                        strcmp(file->binary->file->path, path) == 0)))
            found = file;
    return found;
}

// Most processes of a script or a build end before they can be seen. They are in the root of the
// command, unless some other code that it ran has led them out.
static bool may_have_left_our_root(const struct pmu_held_files *held,
                                   const struct pmu_held_file *file)
{
    if (!held->is_of_command || held->has_missed_any || held->roots.count)
        return true;
    pmu_each (other, &held->files)
        if (other != file && other->may_change_root)
            return true;
    return false;
}

bool pmu_ran_in_our_root(const struct pmu_held_files *held, const struct pmu_run *run,
                         const struct pmu_module *module)
{
    if (module->kind == PMU_MODULE_FILE) {
        const struct pmu_held_file *file = pmu_held_file_of(held, run, module);
        return file && !file->binary->file->root &&
               (file->ran_here || !may_have_left_our_root(held, file));
    }
    if (module->kind != PMU_MODULE_JIT || !module->anchor)
        return true;
    pmu_each (pid, &held->own_jits)
        if ((pid_t)*pid == pmu_pid_of_jit_map(pmu_text(&run->catalog, module->path)))
            return true;
    return false;
}
