#include "libtrace/symbols/find_module.h"

#include <link.h>
#include <sys/auxv.h>
#include <sys/stat.h>

#include "libtrace/symbols/file_check.h"
#include "libtrace/symbols/jitdump.h"

static void consider(struct pmu_file_finder *finder, const struct pmu_search *search,
                     struct pmu_binary *binary, const char *path, bool is_chosen,
                     struct pmu_found *found)
{
    const struct pmu_elf *file = binary->file;
    if (!search->module.build_id) {
        struct pmu_file_check check = pmu_check_file(finder, search, file, path, is_chosen);
        pmu_found_note(found, check.status, path, "%s", check.reason);
    } else if (pmu_elf_is_of_module(file, &search->run->catalog, &search->module)) {
        pmu_found_note(found, PMU_IMAGE_VERIFIED, path, "same build id");
    } else {
        pmu_found_note(found, PMU_IMAGE_REFUSED, path, "it has %s%s",
                       file->build_id[0] ? "build id " : "no build id", file->build_id);
    }
    if (pmu_found_is_usable(found))
        found->binary = binary;
}

static bool has_name(const char *path, struct pmu_span recorded_path)
{
    return pmu_span_equal(pmu_base_name(pmu_span_of(path)), pmu_base_name(recorded_path));
}

static void consider_executables(struct pmu_file_finder *finder, const struct pmu_search *search,
                                 struct pmu_span path, struct pmu_found *found)
{
    for (int by_name = 0; by_name <= 1; by_name++) {
        pmu_each (executable, &finder->executables) {
            if (found->binary ||
                !(by_name ? has_name(executable->path, path)
                          : pmu_elf_is_of_module(executable->binary->file, &search->run->catalog,
                                                 &search->module)))
                continue;
            executable->is_used = true;
            consider(finder, search, executable->binary, executable->path, true, found);
        }
    }
}

static void consider_recorded_path(struct pmu_file_finder *finder, const struct pmu_search *search,
                                   struct pmu_span recorded, struct pmu_found *found)
{
    const char *symfs = pmu_symfs(&finder->cache);
    PMU_AUTO_FREE char *path =
        pmu_format("%s%s%.*s", symfs, symfs[0] && !pmu_span_starts(recorded, "/") ? "/" : "",
                   PMU_SPAN_ARGS(recorded));
    struct pmu_binary *binary = NULL;
    // Code and lines are read later, by when the recorded command may have overwritten the file.
    bool copies = pmu_may_be_live(finder, search) && !pmu_is_system_file(path);
    struct pmu_error *error = pmu_elf_cache_open(&finder->cache, path, copies, &binary);
    if (error)
        pmu_found_note(found, PMU_IMAGE_MISSING, path, "%s", error->message);
    else
        consider(finder, search, binary, path, symfs[0], found);
    pmu_error_destroy(error);
}

static void consider_debug_folders(struct pmu_file_finder *finder, const struct pmu_search *search,
                                   const char *recorded, struct pmu_found *found)
{
    PMU_AUTO(pmu_list_deinit) struct pmu_list paths = {0};
    if (!search->module.hash) {
        pmu_find_by_build_id(finder, search, &paths, found);
        return;
    }
    pmu_elf_cache_add_paths(&finder->cache, &paths, "", recorded);
    pmu_each (path, &paths) {
        struct pmu_binary *binary = pmu_elf_cache_try(&finder->cache, *path);
        if (binary && !found->binary &&
            pmu_elf_is_of_module(binary->file, &search->run->catalog, &search->module))
            consider(finder, search, binary, *path, true, found);
    }
}

static void find_file(struct pmu_file_finder *finder, const struct pmu_search *search,
                      struct pmu_found *found)
{
    struct pmu_span path = pmu_undeleted_path(pmu_search_text(search, search->module.path));
    PMU_AUTO_FREE char *recorded = pmu_span_copy(path);
    struct pmu_search trusted = *search;
    const char *doubt = pmu_doubt_build_id(finder, search, recorded);
    if (doubt)
        trusted.module.build_id = 0;

    consider_executables(finder, &trusted, path, found);
    if (!found->binary && doubt && !finder->cache.options->symfs)
        pmu_found_note(found, PMU_IMAGE_REFUSED, recorded,
                       "perf read the build id when the recording ended, and %s", doubt);
    else if (!found->binary)
        consider_recorded_path(finder, &trusted, path, found);
    if (!found->binary)
        consider_debug_folders(finder, &trusted, recorded, found);
    if (found->binary && found->binary->file->is_debug_only &&
        !pmu_restore_offsets(found->binary->file, &search->mapping)) {
        PMU_AUTO_FREE char *debug_path = PMU_TAKE(found->path);
        pmu_found_deinit(found);
        pmu_found_note(
            found, PMU_IMAGE_MISSING, debug_path,
            "only this debug file was found, and it cannot be placed without the binary");
    }
}

// The vDSO that the kernel gave this process, or NULL.
static struct pmu_binary *own_vdso(struct pmu_file_finder *finder)
{
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the address comes as a number
    const ElfW(Ehdr) *header = (const ElfW(Ehdr) *)getauxval(AT_SYSINFO_EHDR);
    if (finder->own_vdso || !header)
        return finder->own_vdso;
    size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
    struct pmu_elf *file = NULL;
    pmu_error_destroy(pmu_elf_from_memory("this host's vDSO", pmu_span(header, size), &file));
    if (file)
        finder->own_vdso = pmu_binary_create(file, true);
    return finder->own_vdso;
}

static void find_vdso(struct pmu_file_finder *finder, const struct pmu_search *search,
                      struct pmu_found *found)
{
    const char *build_id = pmu_search_text(search, search->module.build_id);
    struct pmu_binary *own = own_vdso(finder);
    // A 32-bit process has another vDSO under the same name.
    if (own &&
        (build_id[0] ? pmu_build_id_matches(build_id, own->file->build_id)
                     : pmu_is_this_release(finder, search) &&
                           (search->mapping.start > UINT32_MAX) == (own->file->bits == 64))) {
        found->binary = own;
        pmu_note_running_kernel(finder, search, own->file->path, found);
    }
    PMU_AUTO(pmu_list_deinit) struct pmu_list paths = {0};
    if (!found->binary && !pmu_find_by_build_id(finder, search, &paths, found))
        pmu_found_note(found, PMU_IMAGE_MISSING, "", "%s this host's vDSO",
                       build_id[0] && own ? "it is not" : "nothing shows that it is");
}

static void read_more_of_dump(const struct pmu_run *run, int fd, struct pmu_found *found)
{
    PMU_AUTO_BUFFER bytes = {0};
    struct pmu_jit_map *map = found->jit_map;
    pmu_read_from(fd, map->size_taken, SIZE_MAX, &bytes);
    uint64_t clock = 0;
    bool is_monotonic = pmu_run_fact_u64(run, PMU_FACT_CLOCK, &clock) && clock == CLOCK_MONOTONIC;
    map->file_size = map->size_taken + bytes.count;
    found->is_cut = !pmu_jit_map_add_dump(map, pmu_buffer_span(&bytes),
                                          (struct pmu_jitdump_clock){is_monotonic}, PMU_ANY_TIME);
}

bool pmu_catch_up_with_jit(const struct pmu_run *run, struct pmu_found *found)
{
    struct pmu_jit_map *map = found->jit_map;
    struct stat status;
    if (!map || stat(found->path, &status) != 0 || (uint64_t)status.st_size <= map->file_size)
        return true;
    PMU_AUTO_CLOSE int fd = pmu_open_in_root(NULL, found->path);
    if (!pmu_jit_map_is_dump(map))
        return map->size_taken && pmu_jit_map_read_text(map, fd, false);
    if (!found->is_cut)
        read_more_of_dump(run, fd, found);
    return true;
}

static void find_jit_map(struct pmu_file_finder *finder, const struct pmu_search *search,
                         struct pmu_found *found)
{
    if (!search->needs_names)
        return;
    const char *symfs = pmu_symfs(&finder->cache);
    PMU_AUTO_FREE char *dump =
        pmu_format("%s%s", symfs, pmu_search_text(search, search->module.anchor));
    PMU_AUTO_FREE char *map =
        pmu_format("%s%s", symfs, pmu_search_text(search, search->module.path));
    // One that is missing is kept too, as empty, and so is sought anew when it appears.
    found->jit_map = PMU_NEW(struct pmu_jit_map);
    PMU_AUTO_CLOSE int fd = search->module.anchor ? pmu_open_in_root(NULL, dump) : -1;
    const char *path = fd >= 0 ? dump : map;
    struct pmu_error *error = fd >= 0 ? NULL : pmu_open_file(NULL, map, &fd);
    if (error) {
        pmu_found_note(found, PMU_IMAGE_MISSING, search->module.anchor ? dump : map, "%s",
                       error->message);
        pmu_error_destroy(error);
        return;
    }
    if (path == dump)
        read_more_of_dump(search->run, fd, found);
    else
        pmu_jit_map_read_text(found->jit_map, fd, !pmu_may_be_live(finder, search));
    if (!symfs[0] && pmu_is_this_boot(finder, search))
        pmu_found_note(found, PMU_IMAGE_VERIFIED, path, "same host, boot and process id");
    else
        pmu_found_note(found, PMU_IMAGE_UNCHECKED, path, "only the process id ties it to the run");
}

static void (*const searches[])(struct pmu_file_finder *, const struct pmu_search *,
                                struct pmu_found *) = {
    [PMU_MODULE_FILE] = find_file,
    [PMU_MODULE_KERNEL] = pmu_find_kernel,
    [PMU_MODULE_KERNEL_MODULE] = pmu_find_kernel_module,
    [PMU_MODULE_VDSO] = find_vdso,
    [PMU_MODULE_JIT] = find_jit_map,
};

bool pmu_module_has_image(enum pmu_module_kind kind)
{
    return kind < PMU_COUNT_OF(searches) && searches[kind];
}

struct pmu_found pmu_find_module(struct pmu_file_finder *finder, const struct pmu_search *search)
{
    struct pmu_found found = {0};
    if (pmu_module_has_image(search->module.kind))
        searches[search->module.kind](finder, search, &found);
    if (found.binary && pmu_elf_is_lost(found.binary->file))
        pmu_found_deinit(&found);
    if (!pmu_found_is_usable(&found))
        found.binary = NULL;
    if (found.binary)
        pmu_elf_cache_attach_debug(&finder->cache, found.binary,
                                   pmu_search_text(search, search->module.path));
    return found;
}
