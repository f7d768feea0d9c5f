// list-insns ELF: the address and text of each instruction in the file's .text, for comparison
// with another disassembler. Fails if the decoder for control flow reads any differently.
#include <err.h>
#include <inttypes.h>
#include <stdio.h>

#include "tests/support/program_file.h"

int main(int argc, char **argv)
{
    if (argc != 2)
        errx(2, "usage: list-insns ELF");
    PMU_AUTO(program_file_close) struct program_file file = {0};
    program_file_open(&file, argv[1]);
    struct pmu_machine_code code = program_section(&file, ".text");
    struct pmu_decoder *decoder = pmu_decoder_create(), *skimmer = pmu_flow_decoder_create();
    PMU_AUTO_BUFFER text = {0};
    for (uint64_t at = code.address; at - code.address < code.bytes.size; text.count = 0) {
        struct pmu_insn insn = pmu_decode(decoder, &code, at, &text);
        struct pmu_insn skimmed = pmu_decode(skimmer, &code, at, NULL);
        if (skimmed.size != insn.size || skimmed.kind != insn.kind ||
            skimmed.target != insn.target || skimmed.is_conditional != insn.is_conditional ||
            skimmed.is_indirect != insn.is_indirect || skimmed.is_far != insn.is_far)
            errx(1, "the decoders differ at 0x%" PRIx64 ": %s", at, pmu_buffer_text(&text));
        printf("%" PRIx64 "\t%s\n", at, pmu_buffer_text(&text));
        at += insn.size;
    }
    pmu_decoder_destroy(decoder);
    pmu_decoder_destroy(skimmer);
    return 0;
}
