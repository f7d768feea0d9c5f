#include "libtrace/symbols/file_check.h"

#include "libtrace/symbols/cfi.h"
#include "libtrace/symbols/mapping_time.h"

#define VERIFIED(reason) ((struct pmu_file_check){PMU_IMAGE_VERIFIED, reason})
#define UNCHECKED(reason) ((struct pmu_file_check){PMU_IMAGE_UNCHECKED, reason})
#define REFUSED(reason) ((struct pmu_file_check){PMU_IMAGE_REFUSED, reason})

enum {
    SMALL_PAGE = 4096,
    LARGE_PAGE = 65536,
};

// How far apart the times that one command leaves on two files may be.
#define SAME_MOMENT UINT64_C(20000000)

// ---- What the file holds ----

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

bool pmu_is_system_file(const char *path)
{
    static const char *const folders[] = {"/bin/",   "/sbin/",  "/lib/",
                                          "/lib32/", "/lib64/", "/usr/"};
    for (size_t i = 0; i < PMU_COUNT_OF(folders); i++)
        if (pmu_span_starts(pmu_span_of(path), folders[i]))
            return !pmu_span_starts(pmu_span_of(path), "/usr/local/");
    return false;
}

bool pmu_restore_offsets(struct pmu_elf *file, const struct pmu_mapping *mapping)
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

// ---- What the file system says of it ----

// perf record keeps a folder for each sampled build, with a hard link to the file or else a copy.
struct cache_entry {
    struct pmu_file_stamp folder, file;
};

static bool find_cache_entry(const char *root, const char *build_id, struct cache_entry *entry)
{
    PMU_AUTO_FREE char *folder =
        pmu_format("%s/.build-id/%.2s/%s", root, build_id, build_id + strnlen(build_id, 2));
    PMU_AUTO_FREE char *file = pmu_format("%s/elf", folder);
    return pmu_stamp_file(folder, &entry->folder) && pmu_stamp_file(file, &entry->file);
}

// Making the link counts as a change.
static bool was_last_changed_by_perf(const struct pmu_file_finder *finder,
                                     const struct pmu_elf *file)
{
    struct cache_entry entry;
    pmu_each (root, &finder->cache.roots)
        if (find_cache_entry(*root, file->build_id, &entry) &&
            entry.file.device == file->stamp.device && entry.file.inode == file->stamp.inode &&
            file->stamp.changed <= entry.folder.modified + SAME_MOMENT)
            return true;
    return false;
}

// Package managers replace files and never write into them, and perf run by root links and unlinks
// them all the time.
static bool seems_as_installed(const struct pmu_elf *file)
{
    return pmu_is_system_file(file->path) && file->stamp.modified <= file->stamp.created;
}

// Any program can set the time of modification, so only the time of change shows that a file is as
// it was. That also moves when nothing but a mode, a name or a link changes.
static struct pmu_file_check check_stamp(const struct pmu_file_finder *finder,
                                         const struct pmu_search *search,
                                         const struct pmu_elf *file)
{
    const struct pmu_file_stamp *stamp = &file->stamp;
    if (!pmu_has_inode_of(stamp, &search->module))
        return REFUSED("its inode is not the one that was mapped");
    struct pmu_time_range mapped = pmu_mapping_time(search->run, &search->module, finder->started);
    if (stamp->changed <= mapped.earliest)
        return VERIFIED("same inode, unchanged since it was mapped");
    if (stamp->changed <= mapped.latest)
        return UNCHECKED("it has the recorded inode, but nothing shows that it has not changed");
    if (stamp->modified > mapped.latest)
        return REFUSED("it was modified after the recording began");
    if (was_last_changed_by_perf(finder, file) || seems_as_installed(file))
        return UNCHECKED("its status changed after the recording began, perhaps only by a link");
    return REFUSED("its content or its attributes changed after the recording began");
}

// ---- Both together ----

struct pmu_file_check pmu_check_file(const struct pmu_file_finder *finder,
                                     const struct pmu_search *search, const struct pmu_elf *file,
                                     const char *path, bool is_chosen)
{
    const struct pmu_module *module = &search->module;
    if (module->hash)
        return module->hash == file->hash ? VERIFIED("same hash")
                                          : REFUSED("its hash is not that of the file that ran");
    if (file->is_debug_only)
        return REFUSED("it is a debug file, and no build id ties it to the run");
    if (!fits_machine(file, search->run))
        return REFUSED("it is for another kind of machine");
    // The text of perf script has inodes but often no host. The same device is then taken for it.
    bool is_same_device =
        !pmu_run_tag(search->run, PMU_TAG_HOST) && file->stamp.device == module->device;
    if (module->inode && (is_same_device || pmu_is_this_host(finder, search))) {
        // The user may know of a good copy, or that a change left the content alone.
        struct pmu_file_check check = check_stamp(finder, search, file);
        if (!is_chosen || check.status == PMU_IMAGE_VERIFIED)
            return check;
    }
    if (!is_chosen && pmu_is_system_file(path) && pmu_is_another_system(finder, search))
        return REFUSED(
            "it is part of this system, and nothing shows that the run used this system");
    if (!fits_mapping(file, &search->mapping))
        return REFUSED("it does not fit the recorded mapping");
    return UNCHECKED("no build id or hash ties it to the run");
}

// ---- The build ids of perf's header ----

// Whether the run itself shows that another file took the module's place.
static bool has_successor(const struct pmu_run *run, const struct pmu_module *module)
{
    pmu_each (other, &run->catalog.modules)
        if (other->path == module->path && other->build_id == module->build_id &&
            other->device == module->device && other->mapped > module->mapped &&
            (other->inode != module->inode ||
             (module->generation && other->generation && other->generation != module->generation)))
            return true;
    return false;
}

// Whether the file, which has the header's build id, took its place or its content between the
// mapping and the end of the recording. What happened after that has no bearing on the header.
static bool came_too_late(const struct pmu_file_finder *finder, const struct pmu_search *search,
                          const struct pmu_elf *file)
{
    const struct pmu_file_stamp *stamp = &file->stamp;
    const struct pmu_module *module = &search->module;
    bool is_mapped_inode = pmu_has_inode_of(stamp, module);
    uint64_t came = stamp->created ? stamp->created : stamp->changed;
    // perf links the file into its cache as it writes the header, and that may be another user's.
    if (is_mapped_inode)
        came = stamp->links > 1 || seems_as_installed(file) ? stamp->modified : stamp->changed;
    if (came > pmu_recording_end(search->run))
        return false;
    // On one device, inode numbers decide. An overlay or a subvolume may have numbers of its own.
    if (!is_mapped_inode && stamp->device == module->device)
        return true;
    uint64_t changed = is_mapped_inode ? came : stamp->changed;
    return !pmu_precedes_recording(search->run, changed) &&
           changed > pmu_mapping_time(search->run, module, finder->started).latest;
}

// Whether perf, as it ended this recording, linked another file into its cache than was mapped.
// That still shows once the path has been given to yet another.
static bool has_cached_another(const struct pmu_file_finder *finder,
                               const struct pmu_search *search)
{
    const struct pmu_module *module = &search->module;
    struct cache_entry entry;
    pmu_each (root, &finder->cache.roots)
        if (find_cache_entry(*root, pmu_search_text(search, module->build_id), &entry) &&
            entry.file.device == module->device && !pmu_has_inode_of(&entry.file, module) &&
            entry.file.created < entry.folder.created &&
            entry.folder.created <= pmu_recording_end(search->run) &&
            !pmu_precedes_recording(search->run, entry.folder.created) &&
            entry.folder.created > pmu_mapping_time(search->run, module, finder->started).latest)
            return true;
    return false;
}

const char *pmu_doubt_build_id(struct pmu_file_finder *finder, const struct pmu_search *search,
                               const char *recorded_path)
{
    // The kernel reports a build id in place of the inode, and pmu-rec checks those that it reads.
    // perf inject --jit makes its files after the run, together with their mappings and ids.
    const char *source = pmu_run_fact(search->run, PMU_FACT_SOURCE);
    if (!search->module.build_id || !search->module.inode ||
        pmu_span_starts(pmu_base_name(pmu_span_of(recorded_path)), "jitted-") ||
        (source && strcmp(source, PMU_SOURCE_RECORDER) == 0))
        return NULL;
    if (has_successor(search->run, &search->module))
        return "the run mapped another file at this path later";
    if (!pmu_is_this_host(finder, search))
        return NULL;
    if (has_cached_another(finder, search))
        return "the file that it cached then has another inode than was mapped";
    struct pmu_binary *binary = pmu_elf_cache_try(&finder->cache, recorded_path);
    bool is_doubtful = binary &&
                       pmu_build_id_matches(pmu_search_text(search, search->module.build_id),
                                            binary->file->build_id) &&
                       came_too_late(finder, search, binary->file);
    return is_doubtful ? "the file here that has it may not be what was mapped" : NULL;
}
