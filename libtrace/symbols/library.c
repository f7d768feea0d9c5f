#include "libtrace/symbols/library.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <unistd.h>

void pmu_add_path(struct pmu_list *paths, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    pmu_vec_push(paths, pmu_vformat(format, arguments));
    va_end(arguments);
}

static void add_root(struct pmu_library *library, const char *base, const char *folder)
{
    if (!base)
        return;
    PMU_AUTO_FREE char *path = pmu_format("%s%s", base, folder);
    if (access(path, X_OK) == 0 && !pmu_list_has(&library->roots, path))
        pmu_list_add(&library->roots, pmu_span_of(path));
}

void pmu_library_init(struct pmu_library *library, const struct pmu_symbolizer_options *options)
{
    *library = (struct pmu_library){.options = options};
    pmu_each (folder, &options->debug_directories)
        add_root(library, *folder, "");
    add_root(library, options->symfs, "/usr/lib/debug");
    add_root(library, options->symfs, "/.debug");
    add_root(library, "", "/usr/lib/debug");
    add_root(library, getenv("PERF_BUILDID_DIR"), "");
    add_root(library, getenv("HOME"), "/.debug");
    add_root(library, getenv("DEBUGINFOD_CACHE_PATH"), "");
    add_root(library, getenv("XDG_CACHE_HOME"), "/debuginfod_client");
    add_root(library, getenv("HOME"), "/.cache/debuginfod_client");
    add_root(library, getenv("HOME"), "/.debuginfod_client_cache");
}

void pmu_library_deinit(struct pmu_library *library)
{
    pmu_each (binary, &library->binaries)
        pmu_binary_destroy(*binary);
    pmu_vec_deinit(&library->binaries);
    pmu_strings_deinit(&library->identities);
    pmu_list_deinit(&library->roots);
}

struct pmu_error *pmu_library_open(struct pmu_library *library, const char *path,
                                   struct pmu_binary **binary)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return pmu_fail("%s", strerror(errno));
    const uint64_t identity[] = {status.st_dev, status.st_ino, (uint64_t)status.st_size,
                                 (uint64_t)status.st_ctim.tv_sec, (uint64_t)status.st_ctim.tv_nsec};
    uint32_t id = pmu_strings_intern(&library->identities, pmu_span(identity, sizeof(identity)));
    pmu_vec_extend_to(&library->binaries, (size_t)id + 1);
    if (!library->binaries.at[id]) {
        struct pmu_elf *file = NULL;
        PMU_TRY(pmu_elf_open(path, &file));
        library->binaries.at[id] = pmu_binary_create(file, library->options->keep_mangled);
    }
    *binary = library->binaries.at[id];
    return NULL;
}

static struct pmu_binary *try_open(struct pmu_library *library, const char *path)
{
    struct pmu_binary *binary = NULL;
    pmu_error_destroy(pmu_library_open(library, path, &binary));
    return binary;
}

struct pmu_binary *pmu_library_pick(struct pmu_library *library, const struct pmu_list *paths,
                                    const char *build_id)
{
    struct pmu_binary *without_code = NULL;
    pmu_each (path, paths) {
        struct pmu_binary *binary = try_open(library, *path);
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

void pmu_library_add_paths(const struct pmu_library *library, struct pmu_list *paths,
                           const char *build_id, const char *recorded_path)
{
    static const char padding[] = "00000000"; // old recordings pad ids of 8 or 16 bytes to 20
    const char *name = pmu_base_name(pmu_span_of(recorded_path)).at;
    bool is_id = build_id[0] && !build_id[strspn(build_id, "0123456789abcdef")];
    pmu_each (root, &library->roots) {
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

static struct pmu_span folder_of(const char *path)
{
    return pmu_span(path, strlen(path) - pmu_base_name(pmu_span_of(path)).size);
}

// Where GDB looks for the file that a debug link in `path` names.
static void add_linked_paths(const struct pmu_library *library, struct pmu_list *paths,
                             const char *path, const char *link)
{
    struct pmu_span folder = folder_of(path);
    pmu_add_path(paths, "%.*s%s", PMU_SPAN_ARGS(folder), link);
    pmu_add_path(paths, "%.*s.debug/%s", PMU_SPAN_ARGS(folder), link);
    pmu_each (root, &library->roots) {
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

static struct pmu_binary *find_debug(struct pmu_library *library, const struct pmu_binary *binary,
                                     const char *recorded_path)
{
    const struct pmu_elf *file = binary->file;
    PMU_AUTO(pmu_list_deinit) struct pmu_list paths = {0};
    GElf_Word checksum = 0;
    const char *link = dwelf_elf_gnu_debuglink(file->handle, &checksum);
    if (link) {
        add_linked_paths(library, &paths, file->path, link);
        add_linked_paths(library, &paths, recorded_path, link);
    }
    pmu_library_add_paths(library, &paths, file->build_id, recorded_path);
    struct pmu_binary *with_symbols = NULL;
    pmu_each (path, &paths) {
        struct pmu_binary *debug = try_open(library, *path);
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
static struct pmu_binary *find_shared(struct pmu_library *library, const struct pmu_elf *file)
{
    struct pmu_elf_section section;
    struct pmu_span path, id;
    if (!pmu_elf_find_section(file, ".gnu_debugaltlink", &section) ||
        !pmu_span_cut(pmu_elf_section_bytes(file, &section), '\0', &path, &id))
        return NULL;
    PMU_AUTO_FREE char *build_id = pmu_build_id_text(id);
    PMU_AUTO(pmu_list_deinit) struct pmu_list paths = {0};
    if (path.at[0] == '/')
        pmu_add_path(&paths, "%s%s", pmu_symfs(library), path.at);
    else
        pmu_add_path(&paths, "%.*s%s", PMU_SPAN_ARGS(folder_of(file->path)), path.at);
    pmu_library_add_paths(library, &paths, build_id, path.at);
    return pmu_library_pick(library, &paths, build_id);
}

void pmu_library_attach_debug(struct pmu_library *library, struct pmu_binary *binary,
                              const char *recorded_path)
{
    if (binary->has_looked_for_debug)
        return;
    binary->has_looked_for_debug = true;
    if (!binary->file->has_dwarf || !pmu_elf_has_section(binary->file, ".symtab"))
        binary->debug = find_debug(library, binary, recorded_path);
    struct pmu_binary *holder = pmu_binary_with_dwarf(binary);
    if (holder)
        holder->shared = find_shared(library, holder->file);
}
