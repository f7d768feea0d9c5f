#include "tests/support/program_file.h"

#include <elfutils/libdwelf.h>
#include <err.h>
#include <fcntl.h>
#include <gelf.h>
#include <unistd.h>

static char *build_id_of(Elf *elf)
{
    const void *bytes = NULL;
    ssize_t size = dwelf_elf_gnu_build_id(elf, &bytes);
    struct pmu_buffer hex = {0};
    for (ssize_t i = 0; i < size; i++)
        pmu_putf(&hex, "%02x", ((const uint8_t *)bytes)[i]);
    if (hex.count)
        pmu_buffer_text(&hex);
    return hex.at;
}

void program_file_open(struct program_file *file, const char *path)
{
    elf_version(EV_CURRENT);
    *file = (struct program_file){.fd = open(path, O_RDONLY | O_CLOEXEC)};
    if (file->fd < 0)
        err(1, "%s", path);
    file->elf = elf_begin(file->fd, ELF_C_READ_MMAP, NULL);
    GElf_Ehdr header;
    if (!gelf_getehdr(file->elf, &header))
        errx(1, "%s is not an ELF file", path);
    file->path = realpath(path, NULL);
    file->build_id = build_id_of(file->elf);
    file->is_relocatable = header.e_type == ET_DYN;
    GElf_Phdr segment;
    for (int i = 0; !file->code_size && gelf_getphdr(file->elf, i, &segment); i++) {
        if (segment.p_type == PT_LOAD && segment.p_flags & PF_X) {
            file->code_offset = segment.p_offset;
            file->code_address = segment.p_vaddr;
            file->code_size = segment.p_filesz;
        }
    }
}

void program_file_close(struct program_file *file)
{
    elf_end(file->elf);
    close(file->fd);
    free(file->path);
    free(file->build_id);
}

// The first section of that name, or NULL.
static Elf_Scn *find_section(const struct program_file *file, const char *name, GElf_Shdr *header)
{
    size_t names = 0;
    elf_getshdrstrndx(file->elf, &names);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
        if (gelf_getshdr(section, header) &&
            strcmp(elf_strptr(file->elf, names, header->sh_name), name) == 0)
            return section;
    return NULL;
}

struct pmu_machine_code program_section(const struct program_file *file, const char *name)
{
    GElf_Ehdr elf;
    GElf_Shdr header;
    Elf_Scn *section = find_section(file, name, &header);
    if (!section || !gelf_getehdr(file->elf, &elf))
        return (struct pmu_machine_code){0};
    return (struct pmu_machine_code){pmu_span(elf_getdata(section, NULL)->d_buf, header.sh_size),
                                     header.sh_addr, pmu_isa_of(elf.e_machine, false)};
}

struct program_function program_function(const struct program_file *file, struct pmu_span name)
{
    GElf_Shdr header;
    GElf_Sym symbol;
    Elf_Scn *table = find_section(file, ".symtab", &header);
    for (int i = 0; table && gelf_getsym(elf_getdata(table, NULL), i, &symbol); i++)
        if (pmu_span_is(name, elf_strptr(file->elf, header.sh_link, symbol.st_name)))
            return (struct program_function){symbol.st_value, symbol.st_size};
    errx(1, "%s has no function %.*s", file->path, PMU_SPAN_ARGS(name));
}
