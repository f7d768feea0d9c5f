#include "libtrace/symbols/elf_cache.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#define SYSTEM_DEBUG_FOLDER "/usr/lib/debug"

enum {
    MAX_COPY_SIZE = 16 * 1024 * 1024,
    MAX_COPIED_BYTES = 128 * 1024 * 1024,
};

void pmu_add_path(struct pmu_list *paths, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    pmu_vec_push(paths, pmu_vformat(format, arguments));
    va_end(arguments);
}

static void add_root(struct pmu_elf_cache *cache, const char *base, const char *folder)
{
    if (!base)
        return;
    PMU_AUTO_FREE char *path = pmu_format("%s%s", base, folder);
    if (access(path, X_OK) == 0 && !pmu_list_has(&cache->roots, path))
        pmu_list_add(&cache->roots, pmu_span_of(path));
}

void pmu_elf_cache_init(struct pmu_elf_cache *cache, const struct pmu_symbolizer_options *options)
{
    *cache = (struct pmu_elf_cache){.options = options};
    pmu_each (folder, &options->debug_directories)
        add_root(cache, *folder, "");
    add_root(cache, options->symfs, SYSTEM_DEBUG_FOLDER);
    add_root(cache, options->symfs, "/.debug");
    add_root(cache, "", SYSTEM_DEBUG_FOLDER);
    add_root(cache, getenv("PERF_BUILDID_DIR"), "");
    add_root(cache, getenv("HOME"), "/.debug");
    add_root(cache, getenv("DEBUGINFOD_CACHE_PATH"), "");
    add_root(cache, getenv("XDG_CACHE_HOME"), "/debuginfod_client");
    add_root(cache, getenv("HOME"), "/.cache/debuginfod_client");
    add_root(cache, getenv("HOME"), "/.debuginfod_client_cache");
}

void pmu_elf_cache_deinit(struct pmu_elf_cache *cache)
{
    pmu_each (binary, &cache->binaries)
        pmu_binary_destroy(*binary);
    pmu_vec_deinit(&cache->binaries);
    pmu_strings_deinit(&cache->identities);
    pmu_list_deinit(&cache->roots);
}

struct pmu_error *pmu_elf_cache_add(struct pmu_elf_cache *cache, int fd,
                                    const struct pmu_root *root, const char *path, bool copies,
                                    struct pmu_binary **binary)
{
    struct stat status;
    if (fstat(fd, &status) != 0)
        return pmu_fail("%s", strerror(errno));
    uint64_t size = (uint64_t)status.st_size;
    const uint64_t identity[] = {status.st_dev, status.st_ino, size,
                                 pmu_nanoseconds(status.st_ctim)};
    uint32_t id = pmu_strings_intern(&cache->identities, pmu_span(identity, sizeof(identity)));
    pmu_vec_extend_to(&cache->binaries, (size_t)id + 1);
    if (!cache->binaries.at[id]) {
        struct pmu_elf *file = NULL;
        copies &= size <= PMU_MIN(MAX_COPY_SIZE, MAX_COPIED_BYTES - cache->copied_bytes);
        PMU_TRY(pmu_elf_from_fd(fd, root, path, copies, &file));
        cache->copied_bytes += copies ? size : 0;
        cache->binaries.at[id] =
            pmu_binary_create(file, cache->options && cache->options->keep_mangled);
    }
    *binary = cache->binaries.at[id];
    return NULL;
}

struct pmu_error *pmu_elf_cache_open(struct pmu_elf_cache *cache, const char *path, bool copies,
                                     struct pmu_binary **binary)
{
    PMU_AUTO_CLOSE int fd = -1;
    PMU_TRY(pmu_open_file(NULL, path, &fd));
    return pmu_elf_cache_add(cache, fd, NULL, path, copies, binary);
}

static struct pmu_binary *try_in_root(struct pmu_elf_cache *cache, const struct pmu_root *root,
                                      const char *path)
{
    struct pmu_binary *binary = NULL;
    PMU_AUTO_CLOSE int fd = pmu_open_in_root(root, path);
    if (fd >= 0)
        pmu_error_destroy(pmu_elf_cache_add(cache, fd, root, path, false, &binary));
    return binary;
}

struct pmu_binary *pmu_elf_cache_try(struct pmu_elf_cache *cache, const char *path)
{
    return try_in_root(cache, NULL, path);
}

struct pmu_binary *pmu_elf_cache_pick(struct pmu_elf_cache *cache, const struct pmu_list *paths,
                                      const char *build_id)
{
    struct pmu_binary *without_code = NULL;
    pmu_each (path, paths) {
        struct pmu_binary *binary = pmu_elf_cache_try(cache, *path);
        if (!binary || !pmu_build_id_matches(build_id, binary->file->build_id))
            continue;
        if (!binary->file->is_debug_only)
            return binary;
        if (!without_code)
            without_code = binary;
    }
    return without_code;
}

static void add_paths_by_id(struct pmu_list *paths, const char *root, struct pmu_span id)
{
    static const char *const in_tree[] = {"", ".debug", "/elf", "/debug", "/vdso"};
    static const char *const in_debuginfod_cache[] = {"executable", "debuginfo"};
    for (size_t i = 0; i < PMU_COUNT_OF(in_tree); i++)
        pmu_add_path(paths, "%s/.build-id/%.2s/%.*s%s", root, id.at,
                     PMU_SPAN_ARGS(pmu_span_after(id, 2)), in_tree[i]);
    for (size_t i = 0; i < PMU_COUNT_OF(in_debuginfod_cache); i++)
        pmu_add_path(paths, "%s/%.*s/%s", root, PMU_SPAN_ARGS(id), in_debuginfod_cache[i]);
}

void pmu_elf_cache_add_paths(const struct pmu_elf_cache *cache, struct pmu_list *paths,
                             const char *build_id, const char *recorded_path)
{
    static const char padding[] = "00000000"; // old recordings pad ids of 8 or 16 bytes to 20
    const char *name = pmu_base_name(pmu_span_of(recorded_path)).at;
    bool is_id = build_id[0] && !build_id[strspn(build_id, "0123456789abcdef")];
    pmu_each (root, &cache->roots) {
        for (struct pmu_span id = pmu_span_of(build_id); is_id; id.size -= strlen(padding)) {
            add_paths_by_id(paths, *root, id);
            if (!pmu_span_ends(id, padding))
                break;
        }
        pmu_add_path(paths, "%s/%s", *root, recorded_path + (recorded_path[0] == '/'));
        pmu_add_path(paths, "%s/%s.debug", *root, recorded_path + (recorded_path[0] == '/'));
        pmu_add_path(paths, "%s/%s", *root, name);
        pmu_add_path(paths, "%s/%s.debug", *root, name);
    }
}

// Where GDB looks for the file that a debug link in `path` names.
static void add_linked_paths(const struct pmu_list *roots, struct pmu_list *paths, const char *path,
                             const char *link)
{
    struct pmu_span folder = pmu_folder_of(path);
    pmu_add_path(paths, "%.*s%s", PMU_SPAN_ARGS(folder), link);
    pmu_add_path(paths, "%.*s.debug/%s", PMU_SPAN_ARGS(folder), link);
    pmu_each (root, roots) {
        pmu_add_path(paths, "%s/%.*s%s", *root, PMU_SPAN_ARGS(folder), link);
        pmu_add_path(paths, "%s/%s", *root, link);
    }
}

static bool belongs_to(struct pmu_elf *debug, const struct pmu_elf *file)
{
    GElf_Word checksum = 0;
    if (file->build_id[0])
        return strcmp(file->build_id, debug->build_id) == 0;
    return dwelf_elf_gnu_debuglink(file->handle, &checksum) && pmu_elf_checksum(debug) == checksum;
}

static struct pmu_binary *find_debug(struct pmu_elf_cache *cache, const struct pmu_binary *binary,
                                     const char *recorded_path)
{
    const struct pmu_elf *file = binary->file;
    PMU_AUTO(pmu_list_deinit) struct pmu_list paths = {0};
    GElf_Word checksum = 0;
    const char *link = dwelf_elf_gnu_debuglink(file->handle, &checksum);
    struct pmu_list foreign_roots = {(char *[]){(char[]){SYSTEM_DEBUG_FOLDER}}, 1};
    if (link)
        add_linked_paths(file->root ? &foreign_roots : &cache->roots, &paths, file->path, link);
    if (link && !file->root && strcmp(recorded_path, file->path) != 0)
        add_linked_paths(&cache->roots, &paths, recorded_path, link);
    if (file->root && file->build_id[0])
        add_paths_by_id(&paths, SYSTEM_DEBUG_FOLDER, pmu_span_of(file->build_id));
    // What a file names is sought under its own root. Our folders go by its id and recorded path.
    size_t own_count = paths.count;
    pmu_elf_cache_add_paths(cache, &paths, file->build_id, recorded_path);
    struct pmu_binary *with_symbols = NULL;
    for (size_t i = 0; i < paths.count; i++) {
        struct pmu_binary *debug =
            try_in_root(cache, i < own_count ? file->root : NULL, paths.at[i]);
        if (!debug || debug == binary || !belongs_to(debug->file, file))
            continue;
        if (debug->file->has_dwarf)
            return debug;
        if (!with_symbols && pmu_elf_has_section(debug->file, ".symtab"))
            with_symbols = debug;
    }
    return with_symbols;
}

// .gnu_debugaltlink holds a path, a NUL and a build id.
static struct pmu_binary *find_shared(struct pmu_elf_cache *cache, const struct pmu_elf *file)
{
    struct pmu_elf_section section;
    struct pmu_span path, id;
    if (!pmu_elf_find_section(file, ".gnu_debugaltlink", &section) ||
        !pmu_span_cut(pmu_elf_section_bytes(file, &section), '\0', &path, &id))
        return NULL;
    PMU_AUTO_FREE char *build_id = pmu_build_id_text(id);
    PMU_AUTO(pmu_list_deinit) struct pmu_list paths = {0};
    if (path.at[0] == '/')
        pmu_add_path(&paths, "%s%s", pmu_symfs(cache), path.at);
    else
        pmu_add_path(&paths, "%.*s%s", PMU_SPAN_ARGS(pmu_folder_of(file->path)), path.at);
    if (file->root) {
        add_paths_by_id(&paths, SYSTEM_DEBUG_FOLDER, pmu_span_of(build_id));
        pmu_each (candidate, &paths) {
            struct pmu_binary *shared = try_in_root(cache, file->root, *candidate);
            if (shared && pmu_build_id_matches(build_id, shared->file->build_id))
                return shared;
        }
        return NULL;
    }
    pmu_elf_cache_add_paths(cache, &paths, build_id, path.at);
    return pmu_elf_cache_pick(cache, &paths, build_id);
}

void pmu_elf_cache_attach_debug(struct pmu_elf_cache *cache, struct pmu_binary *binary,
                                const char *recorded_path)
{
    if (binary->has_looked_for_debug)
        return;
    binary->has_looked_for_debug = true;
    if (!binary->file->has_dwarf || !pmu_elf_has_section(binary->file, ".symtab"))
        binary->debug = find_debug(cache, binary, recorded_path);
    struct pmu_binary *holder = pmu_binary_with_dwarf(binary);
    if (!holder || holder->program)
        return;
    holder->program = binary->file->path;
    holder->lacks_shared = pmu_elf_has_section(holder->file, ".gnu_debugaltlink") &&
                           !(holder->shared = find_shared(cache, holder->file));
}
