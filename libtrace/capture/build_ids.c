#include "libtrace/capture/build_ids.h"

#include <link.h>
#include <sys/auxv.h>

#include "libtrace/capture/sysfs.h"
#include "libtrace/symbols/elf_file.h"

static struct pmu_build_id from_digits(const char *digits)
{
    struct pmu_build_id id = {0};
    uint64_t byte = 0;
    for (struct pmu_span rest = pmu_span_of(digits);
         id.size < PMU_MAX_BUILD_ID_SIZE && pmu_parse_hex(pmu_span_head(rest, 2), &byte);
         rest = pmu_span_after(rest, 2))
        id.bytes[id.size++] = (uint8_t)byte;
    return id;
}

static struct pmu_build_id from_notes(struct pmu_span notes)
{
    PMU_AUTO_FREE char *digits = pmu_build_id_in_notes(notes);
    return from_digits(digits);
}

static struct pmu_build_id from_notes_file(const char *path)
{
    PMU_AUTO_BUFFER notes = {0};
    pmu_sysfs_bytes(path, &notes);
    return from_notes(pmu_buffer_span(&notes));
}

// `name` is in brackets.
static struct pmu_build_id of_kernel_module(const char *name)
{
    PMU_AUTO_FREE char *path = pmu_format("/sys/module/%.*s/notes/.note.gnu.build-id",
                                          (int)strcspn(name + 1, "]"), name + 1);
    return from_notes_file(path);
}

// Every process of our word size has the vDSO that we have.
static struct pmu_build_id of_vdso(void)
{
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel gives the address as a number
    const char *image = (const char *)getauxval(AT_SYSINFO_EHDR);
    const ElfW(Ehdr) *header = (const void *)image;
    for (size_t i = 0; image && i < header->e_phnum; i++) {
        const ElfW(Phdr) *segment = (const void *)(image + header->e_phoff + i * sizeof(*segment));
        if (segment->p_type == PT_NOTE)
            return from_notes(pmu_span(image + segment->p_offset, segment->p_filesz));
    }
    return (struct pmu_build_id){0};
}

static struct pmu_build_id of_file(const char *path, const struct pmu_module *module)
{
    struct pmu_elf *elf = NULL;
    struct pmu_error *error = pmu_elf_open(path, &elf);
    if (error) {
        pmu_error_destroy(error); // whoever looks for its names will say that it is missing
        return (struct pmu_build_id){0};
    }
    bool is_same =
        elf->status.st_ino == module->inode &&
        (!module->generation || !elf->generation || elf->generation == module->generation);
    struct pmu_build_id id = from_digits(is_same ? elf->build_id : "");
    pmu_elf_destroy(elf);
    return id;
}

struct pmu_build_id pmu_find_host_build_id(void *catalog, const struct pmu_module *module)
{
    const char *path = pmu_text(catalog, module->path);
    switch (module->kind) {
    case PMU_MODULE_FILE:
        return of_file(path, module);
    case PMU_MODULE_KERNEL:
        return from_notes_file("/sys/kernel/notes");
    case PMU_MODULE_KERNEL_MODULE:
        return path[0] == '[' ? of_kernel_module(path) : (struct pmu_build_id){0};
    case PMU_MODULE_VDSO:
        return strcmp(path, "[vdso]") == 0 ? of_vdso() : (struct pmu_build_id){0};
    default:
        return (struct pmu_build_id){0};
    }
}
