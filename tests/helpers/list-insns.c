// list-insns ELF: the address and text of each instruction in the file's .text, for comparison
// with another disassembler.
#include <err.h>
#include <fcntl.h>
#include <gelf.h>
#include <inttypes.h>
#include <stdio.h>

#include "libtrace/insn/insn.h"

static struct pmu_machine_code text_of(Elf *elf)
{
    GElf_Ehdr file;
    size_t names = 0;
    if (!gelf_getehdr(elf, &file) || elf_getshdrstrndx(elf, &names) != 0)
        errx(1, "%s", elf_errmsg(-1));
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        gelf_getshdr(section, &header);
        if (strcmp(elf_strptr(elf, names, header.sh_name), ".text") == 0)
            return (struct pmu_machine_code){
                pmu_span(elf_getdata(section, NULL)->d_buf, header.sh_size), header.sh_addr,
                pmu_isa_of(file.e_machine, false)};
    }
    errx(1, "the file has no .text");
}

int main(int argc, char **argv)
{
    if (argc != 2)
        errx(2, "usage: list-insns ELF");
    elf_version(EV_CURRENT);
    PMU_AUTO_CLOSE int fd = open(argv[1], O_RDONLY);
    Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
    struct pmu_machine_code code = text_of(elf);
    struct pmu_decoder *decoder = pmu_decoder_create();
    PMU_AUTO_BUFFER text = {0};
    for (uint64_t at = code.address; at - code.address < code.bytes.size; text.count = 0) {
        struct pmu_insn insn = pmu_decode(decoder, &code, at, &text);
        printf("%" PRIx64 "\t%s\n", at, pmu_buffer_text(&text));
        at += insn.size;
    }
    pmu_decoder_destroy(decoder);
    elf_end(elf);
    return 0;
}
