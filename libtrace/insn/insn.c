#include <elf.h>

#include "libtrace/insn/decoder.h"

static void (*const decoders[PMU_ISA_LIMIT])(const struct pmu_insn_request *request) = {
    [PMU_ISA_X86] = pmu_decode_x86,         [PMU_ISA_X86_64] = pmu_decode_x86,
    [PMU_ISA_ARM] = pmu_decode_arm,         [PMU_ISA_THUMB] = pmu_decode_arm,
    [PMU_ISA_AARCH64] = pmu_decode_aarch64,
};

struct pmu_decoder {
    struct pmu_engine engines[PMU_ISA_LIMIT];
    bool is_for_flow;
};

enum pmu_isa pmu_isa_of(uint32_t elf_machine, bool is_thumb)
{
    switch (elf_machine) {
    case EM_386:
        return PMU_ISA_X86;
    case EM_X86_64:
        return PMU_ISA_X86_64;
    case EM_ARM:
        return is_thumb ? PMU_ISA_THUMB : PMU_ISA_ARM;
    case EM_AARCH64:
        return PMU_ISA_AARCH64;
    default:
        return PMU_ISA_UNKNOWN;
    }
}

struct pmu_decoder *pmu_decoder_create(void)
{
    return PMU_NEW(struct pmu_decoder);
}

struct pmu_decoder *pmu_flow_decoder_create(void)
{
    struct pmu_decoder *decoder = pmu_decoder_create();
    decoder->is_for_flow = true;
    return decoder;
}

void pmu_decoder_destroy(struct pmu_decoder *decoder)
{
    for (size_t isa = 0; decoder && isa < PMU_ISA_LIMIT; isa++) {
        struct pmu_engine *engine = &decoder->engines[isa];
        if (engine->last) {
            cs_free(engine->last, 1);
            cs_close(&engine->handle);
        }
    }
    free(decoder);
}

const char *pmu_library_lacking_for(const struct pmu_insn *insn, enum pmu_isa isa)
{
    bool is_x86 = isa == PMU_ISA_X86 || isa == PMU_ISA_X86_64;
    bool has_shape = insn->kind == PMU_INSN_UNDECODED && !insn->is_size_unknown;
    return !PMU_WITH_ZYDIS && is_x86 && has_shape ? "Zydis" : NULL;
}

static void put_undecoded(const struct pmu_insn_request *request)
{
    const uint8_t *bytes = request->bytes;
    uint32_t size = request->insn->size;
    if (size == 4 && (request->isa == PMU_ISA_AARCH64 || request->isa == PMU_ISA_ARM)) {
        pmu_putf(request->text, ".inst 0x%02x%02x%02x%02x", bytes[3], bytes[2], bytes[1], bytes[0]);
        return;
    }
    for (uint32_t i = 0; i < size; i++)
        pmu_putf(request->text, "%s0x%02x", i ? ", " : ".byte ", bytes[i]);
}

static inline void decode(struct pmu_decoder *decoder, const struct pmu_machine_code *code,
                          size_t offset, struct pmu_buffer *text, struct pmu_insn *insn)
{
    struct pmu_span rest = pmu_span_after(code->bytes, offset);
    *insn = (struct pmu_insn){.address = code->address + offset};
    struct pmu_insn_request request = {
        &decoder->engines[code->isa], code->isa, (const uint8_t *)rest.at, rest.size, insn, text};
    bool may_skim = decoder->is_for_flow && !text && decoders[code->isa] == pmu_decode_x86;
    if (!(may_skim && pmu_x86_skim(&request)) && code->isa != PMU_ISA_UNKNOWN)
        decoders[code->isa](&request);
    if (insn->size == 0 || insn->size > rest.size)
        *insn = (struct pmu_insn){.address = insn->address, .size = 1, .is_size_unknown = true};
    if (text && insn->kind == PMU_INSN_UNDECODED)
        put_undecoded(&request);
}

struct pmu_insn pmu_decode(struct pmu_decoder *decoder, const struct pmu_machine_code *code,
                           uint64_t address, struct pmu_buffer *text)
{
    struct pmu_insn insn;
    decode(decoder, code, address - code->address, text, &insn);
    return insn;
}

void pmu_decode_all(struct pmu_decoder *decoder, const struct pmu_machine_code *code,
                    const uint64_t *starts, size_t start_count, pmu_insn_vec *insns)
{
    // By offset. The last flag takes the marks of all addresses outside the code.
    size_t size = code->bytes.size;
    PMU_AUTO_FREE bool *is_start = pmu_alloc(size + 1, sizeof(*is_start));
    for (size_t i = 0; i < start_count; i++)
        is_start[PMU_MIN(starts[i] - code->address, size)] = true;
    for (size_t offset = 0; offset < size;) {
        pmu_vec_reserve(insns, 1);
        struct pmu_insn *insn = &insns->at[insns->count++];
        decode(decoder, code, offset, NULL, insn);
        while (insn->is_size_unknown && insn->size < PMU_MIN(size - offset, UINT32_MAX) &&
               !is_start[offset + insn->size])
            insn->size++;
        is_start[PMU_MIN(insn->target - code->address, size)] = true; // a target of 0 does no harm
        offset += insn->size;
    }
}
