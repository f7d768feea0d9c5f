// The searches for code that runs in user mode: files, the vDSO and JITs.
#include "libtrace/symbols/search.h"

#include <link.h>
#include <sys/auxv.h>

#include "libtrace/symbols/cfi.h"

enum {
    SMALL_PAGE = 4096,
    LARGE_PAGE = 65536,
};

static uint64_t round_up(uint64_t value, uint64_t page)
{
    return (value + page - 1) & ~(page - 1);
}

// Whether the loader could have made this mapping from the file.
static bool fits_mapping(const struct pmu_elf *file, const struct pmu_mapping *mapping)
{
    if (!mapping->size || !file->segments.count)
        return file->segments.count;
    bool is_x86 = file->machine == EM_X86_64 || file->machine == EM_386;
    uint64_t page = is_x86 ? SMALL_PAGE : LARGE_PAGE;
    const struct pmu_elf_segment *last = &file->segments.at[file->segments.count - 1];
    // The loader starts by mapping the whole span of the file with the first segment's rights.
    uint64_t span =
        round_up(last->address + last->memory_size, page) - file->segments.at[0].address;
    pmu_each (segment, &file->segments) {
        uint64_t start = segment->offset & ~(page - 1);
        uint64_t end = round_up(segment->offset + segment->size, page);
        bool is_within = mapping->offset >= start && mapping->offset < end &&
                         mapping->size <= end - mapping->offset;
        bool is_whole_file = !mapping->offset && mapping->size >= end && mapping->size <= span;
        bool is_in_place = mapping->start - mapping->offset == segment->address - segment->offset;
        if (segment->is_code && (is_within || is_whole_file) &&
            (file->type != ET_EXEC || is_in_place))
            return true;
    }
    return false;
}

// False only where the run's machine is known to run no such code.
static bool fits_machine(const struct pmu_elf *file, const struct pmu_run *run)
{
    const char *arch = pmu_run_fact(run, PMU_FACT_ARCH);
    const struct pmu_abi *narrow = arch ? pmu_abi_of(arch, sizeof(uint32_t)) : NULL;
    return !narrow || file->machine == narrow->machine ||
           file->machine == pmu_abi_of(arch, sizeof(uint64_t))->machine;
}

// Every system has its own file at such a path, and often one of the same size.
static bool is_part_of_system(const char *path)
{
    static const char *const folders[] = {"/bin/",   "/sbin/",  "/lib/",
                                          "/lib32/", "/lib64/", "/usr/"};
    for (size_t i = 0; i < PMU_COUNT_OF(folders); i++)
        if (pmu_span_starts(pmu_span_of(path), folders[i]))
            return !pmu_span_starts(pmu_span_of(path), "/usr/local/");
    return false;
}

// A debug file has lost its offsets, but a mapping of its whole code segment gives them back.
static bool restore_offsets(struct pmu_elf *file, const struct pmu_mapping *mapping)
{
    const struct pmu_elf_segment *code = pmu_elf_first_code(file);
    pmu_each (segment, &file->segments)
        if (segment->is_code && segment != code)
            return false;
    for (uint64_t page = SMALL_PAGE; code && page <= LARGE_PAGE; page *= 4) {
        uint64_t lead = code->address % page, offset = mapping->offset + lead;
        if (mapping->size != round_up(lead + code->memory_size, page))
            continue;
        pmu_each (segment, &file->segments) {
            segment->offset = segment == code ? offset : 0;
            segment->size = segment == code ? code->memory_size : 0;
        }
        return true;
    }
    return false;
}

// Judges a file on the recording host, by what the kernel said of the one that ran.
static void judge_inode(const struct pmu_module *module, const struct pmu_elf *file,
                        const char *path, struct timespec input_time, struct pmu_found *found)
{
    bool has_generations = module->generation && file->generation;
    if (module->inode != file->status.st_ino ||
        (has_generations && (uint32_t)module->generation != file->generation))
        pmu_found_note(found, PMU_IMAGE_REFUSED, path, "it was replaced after the recording");
    else if (input_time.tv_sec && pmu_is_later(file->status.st_mtim, input_time) &&
             pmu_is_later(file->status.st_ctim, input_time))
        pmu_found_note(found, PMU_IMAGE_REFUSED, path, "it was changed after the recording");
    else if (has_generations ||
             (input_time.tv_sec && !pmu_is_later(file->status.st_ctim, input_time)))
        pmu_found_note(found, PMU_IMAGE_VERIFIED, path, "same inode");
    else
        pmu_found_note(found, PMU_IMAGE_UNCHECKED, path,
                       "the recording has no build id for it, and inode numbers are reused");
}

static void consider(struct pmu_finder *finder, const struct pmu_search *search,
                     struct pmu_binary *binary, const char *path, bool is_at_recorded_path,
                     struct pmu_found *found)
{
    const struct pmu_elf *file = binary->file;
    const char *build_id = pmu_search_text(search, search->module.build_id);
    if (pmu_build_id_matches(build_id, file->build_id))
        pmu_found_note(found, PMU_IMAGE_VERIFIED, path, "same build id");
    else if (build_id[0])
        pmu_found_note(found, PMU_IMAGE_REFUSED, path, "it has %s%s",
                       file->build_id[0] ? "build id " : "no build id", file->build_id);
    else if (is_at_recorded_path && search->module.inode && pmu_is_this_host(finder, search))
        judge_inode(&search->module, file, path, finder->library.options->input_time, found);
    else if (is_at_recorded_path && is_part_of_system(path) &&
             pmu_is_another_system(finder, search))
        pmu_found_note(found, PMU_IMAGE_REFUSED, path,
                       "it is part of this system, and the recording is from another");
    else if (!fits_machine(file, search->run))
        pmu_found_note(found, PMU_IMAGE_REFUSED, path, "it is for another kind of machine");
    else if (file->is_debug_only || !fits_mapping(file, &search->mapping))
        pmu_found_note(found, PMU_IMAGE_REFUSED, path, "it does not fit the recorded mapping");
    else
        pmu_found_note(found, PMU_IMAGE_UNCHECKED, path, "the recording has no build id for it");
    if (pmu_found_is_usable(found))
        found->binary = binary;
}

static bool has_name(const char *path, struct pmu_span recorded_path)
{
    return pmu_span_equal(pmu_base_name(pmu_span_of(path)), pmu_base_name(recorded_path));
}

static void consider_executables(struct pmu_finder *finder, const struct pmu_search *search,
                                 struct pmu_span path, struct pmu_found *found)
{
    const char *build_id = pmu_search_text(search, search->module.build_id);
    for (int by_name = 0; by_name <= 1; by_name++) {
        pmu_each (executable, &finder->executables) {
            if (found->binary ||
                !(by_name ? has_name(executable->path, path)
                          : pmu_build_id_matches(build_id, executable->binary->file->build_id)))
                continue;
            executable->is_used = true;
            consider(finder, search, executable->binary, executable->path, false, found);
        }
    }
}

static void consider_recorded_path(struct pmu_finder *finder, const struct pmu_search *search,
                                   struct pmu_span recorded, struct pmu_found *found)
{
    const char *symfs = pmu_symfs(&finder->library);
    PMU_AUTO_FREE char *path =
        pmu_format("%s%s%.*s", symfs, symfs[0] && !pmu_span_starts(recorded, "/") ? "/" : "",
                   PMU_SPAN_ARGS(recorded));
    struct pmu_binary *binary = NULL;
    struct pmu_error *error = pmu_library_open(&finder->library, path, &binary);
    if (error)
        pmu_found_note(found, PMU_IMAGE_MISSING, path, "%s", error->message);
    else
        consider(finder, search, binary, path, !symfs[0], found);
    pmu_error_destroy(error);
}

void pmu_find_file(struct pmu_finder *finder, const struct pmu_search *search,
                   struct pmu_found *found)
{
    static const char deleted[] = " (deleted)";
    struct pmu_span path = pmu_span_of(pmu_search_text(search, search->module.path));
    if (pmu_span_ends(path, deleted))
        path.size -= strlen(deleted);
    consider_executables(finder, search, path, found);
    if (!found->binary)
        consider_recorded_path(finder, search, path, found);
    PMU_AUTO(pmu_list_deinit) struct pmu_list paths = {0};
    if (!found->binary)
        pmu_find_by_build_id(finder, search, &paths, found);
    if (found->binary && found->binary->file->is_debug_only &&
        !restore_offsets(found->binary->file, &search->mapping)) {
        PMU_AUTO_FREE char *debug_path = PMU_TAKE(found->path);
        pmu_found_deinit(found);
        pmu_found_note(
            found, PMU_IMAGE_MISSING, debug_path,
            "only this debug file was found, and it cannot be placed without the binary");
    }
}

// The vDSO that the kernel gave this process, or NULL.
static struct pmu_binary *own_vdso(struct pmu_finder *finder)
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

void pmu_find_vdso(struct pmu_finder *finder, const struct pmu_search *search,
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
        pmu_found_note(found, PMU_IMAGE_VERIFIED, own->file->path,
                       build_id[0] ? "same build id" : "same host and kernel release");
    }
    PMU_AUTO(pmu_list_deinit) struct pmu_list paths = {0};
    if (!found->binary && !pmu_find_by_build_id(finder, search, &paths, found))
        pmu_found_note(found, PMU_IMAGE_MISSING, "", "it is not this host's vDSO");
}

void pmu_find_jit_map(struct pmu_finder *finder, const struct pmu_search *search,
                      struct pmu_found *found)
{
    if (!search->needs_names)
        return;
    const char *symfs = pmu_symfs(&finder->library);
    PMU_AUTO_FREE char *path =
        pmu_format("%s%s", symfs, pmu_search_text(search, search->module.path));
    struct pmu_buffer text = {0};
    struct pmu_error *error = pmu_read_file(path, &text);
    // One that is missing is kept too, as empty, and so goes stale when it appears.
    found->jit_map = pmu_jit_map_create(text, finder->library.options->embed != PMU_EMBED_HOST);
    if (error) {
        pmu_found_note(found, PMU_IMAGE_MISSING, path, "%s", error->message);
        pmu_error_destroy(error);
        return;
    }
    found->table = &found->jit_map->symbols;
    if (!symfs[0] && pmu_is_this_host(finder, search))
        pmu_found_note(found, PMU_IMAGE_VERIFIED, path, "same host and process id");
    else
        pmu_found_note(found, PMU_IMAGE_UNCHECKED, path, "only the process id ties it to the run");
}
