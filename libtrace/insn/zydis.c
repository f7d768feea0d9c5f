// The x86 instructions that go to Zydis, if it is built in.
#include "libtrace/insn/decoder.h"

#if PMU_WITH_ZYDIS
#include <Zydis/Zydis.h>

// Zydis gives a size suffix to many mnemonics that have none. One is due only where the registers
// leave the size of the memory operand open.
static const char *suffix_of(const ZydisDecodedInstruction *reading,
                             const ZydisDecodedOperand *operands)
{
    const ZydisDecodedOperand *memory = NULL;
    for (size_t i = 0; i < reading->operand_count_visible; i++)
        if (operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY)
            memory = &operands[i];
    if (!memory || reading->avx.broadcast.mode != ZYDIS_BROADCAST_MODE_INVALID)
        return "";
    struct pmu_span name = pmu_span_of(ZydisMnemonicGetString(reading->mnemonic));
    if (pmu_span_contains(name, "si2s") || pmu_span_is(name, "ptwrite"))
        return memory->size == 64 ? "q" : "l";
    bool narrows = pmu_span_starts(name, "vcvt") && !pmu_span_contains(name, "ne2") &&
                   operands->type == ZYDIS_OPERAND_TYPE_REGISTER &&
                   ZydisRegisterGetClass(operands->reg.value) == ZYDIS_REGCLASS_XMM &&
                   operands->element_size < memory->element_size && memory->size >= 128;
    if (!narrows && !pmu_span_starts(name, "vfpclassp"))
        return "";
    return memory->size == 128 ? "x" : memory->size == 256 ? "y" : "z";
}

// Zydis writes "%zmm1 {rn-sae}" where assemblers take "{rn-sae}, %zmm1", or "%rax, {rn-sae}".
static void put_operands(struct pmu_buffer *text, struct pmu_span rest)
{
    for (struct pmu_span operand, name, rounding; rest.size;) {
        pmu_span_cut_text(rest, ", ", &operand, &rest);
        if (pmu_span_ends(operand, "sae}") && pmu_span_cut(operand, ' ', &name, &rounding)) {
            bool is_vector = pmu_span_contains(name, "mm");
            pmu_put_span(text, is_vector ? rounding : name);
            pmu_put(text, ", ");
            operand = is_vector ? name : rounding;
        }
        pmu_put_span(text, operand);
        pmu_put(text, rest.size ? ", " : "");
    }
}

static void put_zydis_text(const struct pmu_insn_request *request,
                           const ZydisDecodedInstruction *reading,
                           const ZydisDecodedOperand *operands)
{
    ZydisFormatter formatter;
    char text[256] = "";
    ZydisFormatterInit(&formatter, ZYDIS_FORMATTER_STYLE_ATT);
    ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE);
    ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_FORCE_RELATIVE_RIPREL, ZYAN_TRUE);
    ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_DISP_PADDING,
                              ZYDIS_PADDING_DISABLED);
    ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_IMM_PADDING, ZYDIS_PADDING_DISABLED);
    ZydisFormatterFormatInstruction(&formatter, reading, operands, reading->operand_count_visible,
                                    text, sizeof(text), request->insn->address, NULL);
    const char *name = ZydisMnemonicGetString(reading->mnemonic), *at = strstr(text, name);
    at = at ? at : text;
    pmu_putf(request->text, "%.*s%s%s", (int)(at - text), text, name, suffix_of(reading, operands));
    if ((at = strchr(at, ' '))) {
        pmu_put_char(request->text, ' ');
        put_operands(request->text, pmu_span_of(at + 1));
    }
}

bool pmu_zydis_decode(const struct pmu_insn_request *request)
{
    ZydisDecoder zydis;
    if (request->isa == PMU_ISA_X86_64)
        ZydisDecoderInit(&zydis, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    else
        ZydisDecoderInit(&zydis, ZYDIS_MACHINE_MODE_LEGACY_32, ZYDIS_STACK_WIDTH_32);
    ZydisDecodedInstruction reading;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    if (!ZYAN_SUCCESS(
            ZydisDecoderDecodeFull(&zydis, request->bytes, request->available, &reading, operands)))
        return false;

    struct pmu_insn *insn = request->insn;
    insn->size = reading.length;
    insn->kind = reading.mnemonic == ZYDIS_MNEMONIC_UD1 ? PMU_INSN_TRAP : PMU_INSN_OTHER;
    for (size_t i = 0; i < reading.operand_count; i++) {
        if (operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY) {
            insn->reads_memory |= (operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_READ) != 0;
            insn->writes_memory |= (operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0;
        }
    }
    if (request->text)
        put_zydis_text(request, &reading, operands);
    return true;
}

#else

bool pmu_zydis_decode(const struct pmu_insn_request *request)
{
    (void)request;
    return false;
}

#endif
