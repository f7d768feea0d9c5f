// Capstone, as the decoders of all instruction sets use it.
#include "libtrace/insn/decoder.h"

static const struct isa {
    cs_arch arch;
    cs_mode mode;
} isas[PMU_ISA_LIMIT] = {
    [PMU_ISA_X86] = {CS_ARCH_X86, CS_MODE_32},
    [PMU_ISA_X86_64] = {CS_ARCH_X86, CS_MODE_64},
    [PMU_ISA_ARM] = {CS_ARCH_ARM, CS_MODE_ARM},
    [PMU_ISA_THUMB] = {CS_ARCH_ARM, CS_MODE_THUMB},
    [PMU_ISA_AARCH64] = {CS_ARCH_AARCH64, CS_MODE_ARM},
};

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
