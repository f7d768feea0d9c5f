#include <elf.h>

#include "libtrace/insn/decoder.h"

static const struct isa {
    cs_arch arch;
    cs_mode mode;
    void (*decode)(const struct pmu_insn_request *request);
} isas[PMU_ISA_LIMIT] = {
    [PMU_ISA_X86] = {CS_ARCH_X86, CS_MODE_32, pmu_decode_x86},
    [PMU_ISA_X86_64] = {CS_ARCH_X86, CS_MODE_64, pmu_decode_x86},
    [PMU_ISA_ARM] = {CS_ARCH_ARM, CS_MODE_ARM, pmu_decode_arm},
    [PMU_ISA_THUMB] = {CS_ARCH_ARM, CS_MODE_THUMB, pmu_decode_arm},
    [PMU_ISA_AARCH64] = {CS_ARCH_AARCH64, CS_MODE_ARM, pmu_decode_aarch64},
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

// False if Capstone was built without this instruction set.
static bool open_engine(struct pmu_engine *engine, const struct isa *isa)
{
    if (cs_open(isa->arch, isa->mode, &engine->handle) != CS_ERR_OK)
        return false;
    if (isa->arch != CS_ARCH_AARCH64) // whose operands we read from the encoding
        cs_option(engine->handle, CS_OPT_DETAIL, CS_OPT_ON);
    if (isa->arch == CS_ARCH_X86)
        cs_option(engine->handle, CS_OPT_SYNTAX, CS_OPT_SYNTAX_ATT);
    engine->last = cs_malloc(engine->handle);
    if (!engine->last)
        pmu_out_of_memory();
    return true;
}

// Capstone remembers an open IT block until it has read the four instructions that one can have.
static void leave_it_block(const struct pmu_engine *engine)
{
    static const uint8_t nops[] = {0x00, 0xbf, 0x00, 0xbf, 0x00, 0xbf, 0x00, 0xbf};
    cs_insn *readings = NULL;
    size_t count = cs_disasm(engine->handle, nops, sizeof(nops), 0, 0, &readings);
    cs_free(readings, count);
}

const cs_insn *pmu_engine_decode(const struct pmu_insn_request *request)
{
    struct pmu_engine *engine = request->engine;
    if (!engine->last && !open_engine(engine, &isas[request->isa]))
        return NULL;
    if (request->isa == PMU_ISA_THUMB && engine->next_address != request->insn->address)
        leave_it_block(engine);
    const uint8_t *bytes = request->bytes;
    size_t available = request->available;
    engine->next_address = request->insn->address;
    if (!cs_disasm_iter(engine->handle, &bytes, &available, &engine->next_address, engine->last))
        return NULL;
    return engine->last;
}

void pmu_accept_reading(const struct pmu_insn_request *request, const cs_insn *reading)
{
    request->insn->size = reading->size;
    request->insn->kind = PMU_INSN_OTHER;
    if (request->text)
        pmu_putf(request->text, "%s%s%s", reading->mnemonic, reading->op_str[0] ? " " : "",
                 reading->op_str);
}

bool pmu_reading_starts(const cs_insn *reading, const char *mnemonic_prefix)
{
    return pmu_span_starts(pmu_span_of(reading->mnemonic), mnemonic_prefix);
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

struct pmu_insn pmu_decode(struct pmu_decoder *decoder, const struct pmu_machine_code *code,
                           uint64_t address, struct pmu_buffer *text)
{
    struct pmu_span rest = pmu_span_after(code->bytes, address - code->address);
    struct pmu_insn insn = {.address = address};
    struct pmu_insn_request request = {
        &decoder->engines[code->isa], code->isa, (const uint8_t *)rest.at, rest.size, &insn, text,
        decoder->is_for_flow,
    };
    if (code->isa != PMU_ISA_UNKNOWN)
        isas[code->isa].decode(&request);
    if (insn.size == 0 || insn.size > rest.size)
        insn = (struct pmu_insn){.address = address, .size = 1, .is_size_unknown = true};
    if (text && insn.kind == PMU_INSN_UNDECODED)
        put_undecoded(&request);
    return insn;
}

// The nearest offset in the code after `offset` where an instruction is known to start.
static size_t next_known_start(const struct pmu_machine_code *code, size_t offset,
                               const uint64_t *starts, size_t start_count,
                               const pmu_u64_vec *targets)
{
    uint64_t nearest = code->bytes.size;
    for (size_t i = 0; i < start_count + targets->count; i++) {
        uint64_t start = i < start_count ? starts[i] : targets->at[i - start_count];
        if (start - code->address > offset)
            nearest = PMU_MIN(nearest, start - code->address);
    }
    return PMU_MIN(nearest, offset + (uint64_t)UINT32_MAX);
}

void pmu_decode_all(struct pmu_decoder *decoder, const struct pmu_machine_code *code,
                    const uint64_t *starts, size_t start_count, pmu_insn_vec *insns)
{
    PMU_AUTO(pmu_free_at) pmu_u64_vec targets = {0};
    for (size_t offset = 0; offset < code->bytes.size;) {
        struct pmu_insn insn = pmu_decode(decoder, code, code->address + offset, NULL);
        if (insn.is_size_unknown)
            insn.size =
                (uint32_t)(next_known_start(code, offset, starts, start_count, &targets) - offset);
        if (pmu_insn_has_target(&insn))
            pmu_vec_push(&targets, insn.target);
        pmu_vec_push(insns, insn);
        offset += insn.size;
    }
}
