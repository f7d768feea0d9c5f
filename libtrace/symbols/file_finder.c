#include "libtrace/symbols/file_finder.h"

#include <sys/stat.h>
#include <unistd.h>

#include "libtrace/symbols/mapping_time.h"

static struct pmu_error *add_executable(struct pmu_file_finder *finder, const char *argument)
{
    struct pmu_executable executable = {0};
    struct pmu_span path = pmu_span_of(argument);
    const char *at = strrchr(argument, '@');
    if (at && access(argument, F_OK) != 0 && !strchr(at, '/')) {
        if (!pmu_parse_hex(pmu_span_of(at + 1), &executable.base))
            return pmu_misuse("--exe %s: what follows '@' must be a hexadecimal address", argument);
        executable.has_base = true;
        path.size = (size_t)(at - argument);
    }
    PMU_AUTO_FREE char *file = pmu_span_copy(path);
    PMU_TRY(pmu_error_within(pmu_elf_cache_open(&finder->cache, file, false, &executable.binary),
                             "--exe %s", file));
    executable.path = PMU_TAKE(file);
    pmu_vec_push(&finder->executables, executable);
    return NULL;
}

static struct pmu_error *check_folder(const char *option, const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return pmu_fail_errno("%s %s", option, path);
    return S_ISDIR(status.st_mode) ? NULL : pmu_fail("%s %s: not a folder", option, path);
}

struct pmu_error *pmu_finder_init(struct pmu_file_finder *finder,
                                  const struct pmu_symbolizer_options *options)
{
    *finder = (struct pmu_file_finder){.started = pmu_wall_time()};
    uname(&finder->system);
    pmu_elf_cache_init(&finder->cache, options);
    if (options->symfs)
        PMU_TRY(check_folder("--symfs", options->symfs));
    pmu_each (folder, &options->debug_directories)
        PMU_TRY(check_folder("--debug-dir", *folder));
    pmu_each (argument, &options->executables)
        PMU_TRY(add_executable(finder, *argument));
    if (options->vmlinux)
        PMU_TRY(pmu_error_within(
            pmu_elf_cache_open(&finder->cache, options->vmlinux, false, &finder->vmlinux),
            "--vmlinux %s", options->vmlinux));
    struct pmu_kallsyms *kallsyms = NULL;
    if (options->kallsyms)
        PMU_TRY(pmu_error_within(pmu_load_kallsyms(finder, options->kallsyms, &kallsyms),
                                 "--kallsyms %s", options->kallsyms));
    return NULL;
}

void pmu_finder_deinit(struct pmu_file_finder *finder)
{
    pmu_each (executable, &finder->executables)
        free(executable->path);
    pmu_vec_deinit(&finder->executables);
    pmu_each (kallsyms, &finder->kallsyms)
        pmu_kallsyms_destroy(*kallsyms);
    pmu_vec_deinit(&finder->kallsyms);
    pmu_strings_deinit(&finder->kallsyms_paths);
    pmu_binary_destroy(finder->own_vdso);
    pmu_elf_cache_deinit(&finder->cache);
    free(finder->own_kernel_id);
}

struct pmu_error *pmu_load_kallsyms(struct pmu_file_finder *finder, const char *path,
                                    struct pmu_kallsyms **kallsyms)
{
    uint32_t id = pmu_strings_intern(&finder->kallsyms_paths, pmu_span_of(path));
    pmu_vec_extend_to(&finder->kallsyms, (size_t)id + 1);
    if (!finder->kallsyms.at[id]) {
        PMU_AUTO(pmu_input_destroy_at) struct pmu_input *input = NULL;
        PMU_TRY(pmu_input_open(path, &input));
        PMU_TRY(pmu_kallsyms_read(input, finder->cache.options->keep_mangled,
                                  &finder->kallsyms.at[id]));
    }
    if (!finder->kallsyms.at[id]->symbols.entries.count)
        return pmu_fail("it shows no symbol with an address, as where kernel.kptr_restrict hides "
                        "them from all but root");
    *kallsyms = finder->kallsyms.at[id];
    return NULL;
}

void pmu_found_deinit(struct pmu_found *found)
{
    free(found->path);
    free(found->detail);
    pmu_jit_map_destroy(found->jit_map);
    *found = (struct pmu_found){0};
}

void pmu_found_note(struct pmu_found *found, enum pmu_image_status status, const char *path,
                    const char *format, ...)
{
    if (found->detail && status <= found->status)
        return;
    free(found->path);
    free(found->detail);
    found->status = status;
    found->path = pmu_copy_string(path);
    va_list arguments;
    va_start(arguments, format);
    found->detail = pmu_vformat(format, arguments);
    va_end(arguments);
}

bool pmu_find_by_build_id(struct pmu_file_finder *finder, const struct pmu_search *search,
                          struct pmu_list *paths, struct pmu_found *found)
{
    const char *build_id = pmu_search_text(search, search->module.build_id);
    if (!build_id[0])
        return false;
    pmu_elf_cache_add_paths(&finder->cache, paths, build_id,
                            pmu_search_text(search, search->module.path));
    struct pmu_binary *binary = pmu_elf_cache_pick(&finder->cache, paths, build_id);
    if (!binary)
        return false;
    found->binary = binary;
    pmu_found_note(found, PMU_IMAGE_VERIFIED, binary->file->path, "same build id");
    return true;
}

static bool is_recording(const struct pmu_file_finder *finder)
{
    return finder->cache.options->embed == PMU_EMBED_HOST;
}

// A guest's code is on another machine, whatever the run says of its host.
static bool is_of_guest(const struct pmu_search *search)
{
    return search->module.mode == PMU_MODE_GUEST_KERNEL ||
           search->module.mode == PMU_MODE_GUEST_USER;
}

bool pmu_is_this_host(const struct pmu_file_finder *finder, const struct pmu_search *search)
{
    const char *host = pmu_run_tag(search->run, PMU_TAG_HOST);
    return !is_of_guest(search) &&
           (is_recording(finder) || (host && strcmp(host, finder->system.nodename) == 0));
}

bool pmu_is_this_release(const struct pmu_file_finder *finder, const struct pmu_search *search)
{
    const char *release = pmu_run_fact(search->run, PMU_FACT_KERNEL);
    return pmu_is_this_host(finder, search) &&
           (is_recording(finder) || (release && strcmp(release, finder->system.release) == 0));
}

bool pmu_is_this_boot(const struct pmu_file_finder *finder, const struct pmu_search *search)
{
    return pmu_is_this_host(finder, search) &&
           (is_recording(finder) || pmu_is_of_this_boot(search->run, finder->started));
}

bool pmu_may_be_live(const struct pmu_file_finder *finder, const struct pmu_search *search)
{
    return pmu_is_this_host(finder, search) && pmu_recording_end(search->run) == UINT64_MAX;
}

// Several builds of a kernel can have one release.
void pmu_note_running_kernel(const struct pmu_file_finder *finder, const struct pmu_search *search,
                             const char *path, struct pmu_found *found)
{
    if (search->module.build_id)
        pmu_found_note(found, PMU_IMAGE_VERIFIED, path, "same build id");
    else if (pmu_is_this_boot(finder, search))
        pmu_found_note(found, PMU_IMAGE_VERIFIED, path, "same host and boot");
    else
        pmu_found_note(found, PMU_IMAGE_UNCHECKED, path,
                       "only the host name and the kernel release tie it to the run");
}

bool pmu_is_another_system(const struct pmu_file_finder *finder, const struct pmu_search *search)
{
    const char *release = pmu_run_fact(search->run, PMU_FACT_KERNEL);
    return is_of_guest(search) || (!pmu_is_this_host(finder, search) && release &&
                                   strcmp(release, finder->system.release) != 0);
}

bool pmu_found_address(const struct pmu_found *found, uint64_t offset, enum pmu_location_role role,
                       uint64_t *address)
{
    *address = offset - found->slide;
    if (found->is_by_address || !found->binary)
        return pmu_found_is_usable(found);
    const struct pmu_elf *file = found->binary->file;
    const struct pmu_elf_segment *segment =
        role == PMU_AT_DATA ? pmu_elf_first_code(file) : pmu_elf_segment_of_offset(file, offset);
    if (segment)
        *address = offset - segment->offset + segment->address;
    return segment;
}

struct pmu_span pmu_found_code(const struct pmu_found *found, uint64_t offset)
{
    uint64_t address = 0;
    if (!found->binary || !pmu_found_address(found, offset, PMU_AT_INSTRUCTION, &address))
        return pmu_span("", 0);
    return pmu_elf_code_from(found->binary->file, address);
}

struct pmu_lines *pmu_found_lines(const struct pmu_found *found, uint64_t offset, uint64_t *address)
{
    return found->binary && pmu_found_address(found, offset, PMU_AT_INSTRUCTION, address)
               ? pmu_binary_lines(found->binary)
               : NULL;
}
