// The x86 instructions that go to Zydis, if it is built in.
#include "libtrace/insn/decoder.h"

#if PMU_WITH_ZYDIS
#include <Zydis/Zydis.h>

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
    pmu_put(request->text, text);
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
