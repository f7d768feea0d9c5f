// The build ids that the kernel's records do not carry, from the files of this host.
#include <link.h>
#include <sys/auxv.h>

#include "libtrace/capture/live_code.h"
#include "libtrace/symbols/find_kernel.h"
#include "libtrace/symbols/mapping_time.h"

// Every process of our word size has the vDSO that we have. Returns hex digits, to be freed.
static char *of_vdso(void)
{
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel gives the address as a number
    const char *image = (const char *)getauxval(AT_SYSINFO_EHDR);
    const ElfW(Ehdr) *header = (const void *)image;
    for (size_t i = 0; image && i < header->e_phnum; i++) {
        const ElfW(Phdr) *segment = (const void *)(image + header->e_phoff + i * sizeof(*segment));
        if (segment->p_type == PT_NOTE)
            return pmu_build_id_in_notes(pmu_span(image + segment->p_offset, segment->p_filesz));
    }
    return NULL;
}

static bool is_as_mapped(const struct pmu_run *run, const struct pmu_file_stamp *stamp,
                         const struct pmu_module *module)
{
    return pmu_has_inode_of(stamp, module) &&
           (pmu_precedes_recording(run, stamp->changed) ||
            stamp->changed <= pmu_mapping_time(run, module, 0).earliest);
}

// A file that is gone or has changed since it was mapped gets nothing.
static void identify_file(struct pmu_run *run, struct pmu_module *module,
                          const struct pmu_module *earlier)
{
    const char *path = pmu_text(&run->catalog, module->path);
    struct pmu_file_stamp stamp;
    if (earlier && pmu_stamp_file(path, &stamp) && is_as_mapped(run, &stamp, earlier)) {
        module->build_id = earlier->build_id;
        module->hash = earlier->hash;
        return;
    }
    struct pmu_elf *elf = NULL;
    pmu_error_destroy(pmu_elf_open(NULL, path, false, &elf));
    // The stamp is taken last, so that it covers a change made while the file was read.
    if (elf && pmu_stamp_file(path, &stamp) && is_as_mapped(run, &stamp, module)) {
        module->build_id = pmu_intern_text(&run->catalog, elf->build_id);
        module->hash = elf->hash;
    }
    pmu_elf_destroy(elf);
}

void pmu_find_host_build_id(void *context, struct pmu_module *module,
                            const struct pmu_module *earlier)
{
    const struct pmu_live_code *code = context;
    struct pmu_catalog *catalog = &code->run->catalog;
    const struct pmu_held_file *held = pmu_held_file_of(&code->files, code->run, module);
    if (held) {
        module->build_id = pmu_intern_text(catalog, held->binary->file->build_id);
        module->hash = held->binary->file->hash;
        return;
    }
    const char *path = pmu_text(catalog, module->path);
    PMU_AUTO_FREE char *digits = NULL;
    PMU_AUTO_FREE char *name = pmu_span_copy(pmu_span_after(pmu_span(path, strcspn(path, "]")), 1));
    if (module->kind == PMU_MODULE_FILE)
        identify_file(code->run, module, earlier);
    else if (module->kind == PMU_MODULE_KERNEL)
        digits = pmu_running_build_id(NULL);
    else if (module->kind == PMU_MODULE_KERNEL_MODULE && path[0] == '[')
        digits = pmu_running_build_id(name);
    else if (module->kind == PMU_MODULE_VDSO && strcmp(path, "[vdso]") == 0)
        digits = of_vdso();
    if (digits)
        module->build_id = pmu_intern_text(catalog, digits);
}
