// AArch64. Kinds come from the encoding, because Capstone 4 does not know the branches that
// authenticate their target, or the atomics.
#include <inttypes.h>

#include "libtrace/insn/decoder.h"

enum {
    INSN_SIZE = 4
};

enum trait {
    CONDITIONAL = 1 << 0,
    INDIRECT = 1 << 1,
    FAR = 1 << 2,
};

static const struct transfer {
    uint32_t mask, value;
    const char *name;
    enum pmu_insn_kind kind;
    unsigned traits;
    unsigned offset_shift, offset_bits; // of a direct target, which counts instructions
} transfers[] = {
    {0xfc000000, 0x14000000, "b", PMU_INSN_JUMP, 0, 0, 26},
    {0xfc000000, 0x94000000, "bl", PMU_INSN_CALL, 0, 0, 26},
    {0xff00000e, 0x5400000e, "b.al", PMU_INSN_JUMP, 0, 5, 19},
    {0xff000000, 0x54000000, "bc.cond", PMU_INSN_JUMP, CONDITIONAL, 5, 19},
    {0x7e000000, 0x34000000, "cbz", PMU_INSN_JUMP, CONDITIONAL, 5, 19},
    {0x7e000000, 0x36000000, "tbz", PMU_INSN_JUMP, CONDITIONAL, 5, 14},
    {0xfffffc1f, 0xd61f0000, "br", PMU_INSN_JUMP, INDIRECT},
    {0xfffffc1f, 0xd61f081f, "braaz", PMU_INSN_JUMP, INDIRECT},
    {0xfffffc1f, 0xd61f0c1f, "brabz", PMU_INSN_JUMP, INDIRECT},
    {0xfffffc00, 0xd71f0800, "braa", PMU_INSN_JUMP, INDIRECT},
    {0xfffffc00, 0xd71f0c00, "brab", PMU_INSN_JUMP, INDIRECT},
    {0xfffffc1f, 0xd63f0000, "blr", PMU_INSN_CALL, INDIRECT},
    {0xfffffc1f, 0xd63f081f, "blraaz", PMU_INSN_CALL, INDIRECT},
    {0xfffffc1f, 0xd63f0c1f, "blrabz", PMU_INSN_CALL, INDIRECT},
    {0xfffffc00, 0xd73f0800, "blraa", PMU_INSN_CALL, INDIRECT},
    {0xfffffc00, 0xd73f0c00, "blrab", PMU_INSN_CALL, INDIRECT},
    {0xfffffc1f, 0xd65f0000, "ret", PMU_INSN_RETURN},
    {0xffffffff, 0xd65f0bff, "retaa", PMU_INSN_RETURN},
    {0xffffffff, 0xd65f0fff, "retab", PMU_INSN_RETURN},
    {0xffffffff, 0xd69f03e0, "eret", PMU_INSN_RETURN, FAR},
    {0xffffffff, 0xd69f0bff, "eretaa", PMU_INSN_RETURN, FAR},
    {0xffffffff, 0xd69f0fff, "eretab", PMU_INSN_RETURN, FAR},
    {0xffe0001c, 0xd4000000, "svc", PMU_INSN_SYSCALL, FAR}, // also hvc and smc
    {0xffe0001f, 0xd4200000, "brk", PMU_INSN_TRAP},
    {0xffff0000, 0x00000000, "udf", PMU_INSN_TRAP},
};

static uint32_t bits(uint32_t word, unsigned shift, unsigned count)
{
    return word >> shift & ((1U << count) - 1);
}

static void put_transfer(struct pmu_buffer *text, const struct transfer *transfer, uint32_t word,
                         uint64_t target)
{
    pmu_put(text, transfer->name);
    if (transfer->offset_bits)
        pmu_putf(text, " #0x%" PRIx64, target);
    if (transfer->traits & INDIRECT)
        pmu_putf(text, " x%" PRIu32, bits(word, 5, 5));
    if (transfer->traits & INDIRECT && !bits(transfer->mask, 0, 5))
        pmu_putf(text, bits(word, 0, 5) == 31 ? ", sp" : ", x%" PRIu32, bits(word, 0, 5));
}

static void describe_transfer(const struct transfer *transfer, uint32_t word, struct pmu_insn *insn)
{
    insn->kind = transfer->kind;
    insn->is_conditional = transfer->traits & CONDITIONAL;
    insn->is_indirect = transfer->traits & INDIRECT;
    insn->is_far = transfer->traits & FAR;
    if (transfer->offset_bits) {
        uint64_t sign = (uint64_t)1 << (transfer->offset_bits - 1);
        uint64_t offset = (bits(word, transfer->offset_shift, transfer->offset_bits) ^ sign) - sign;
        insn->target = insn->address + offset * INSN_SIZE;
    }
}

static void describe_memory(uint32_t word, const cs_insn *reading, struct pmu_insn *insn)
{
    bool is_load_or_store = (word & 0x0a000000) == 0x08000000;
    bool is_atomic = (word & 0x3f200c00) == 0x38200000 && (word & 0xf000) != 0xc000;
    bool is_compare_and_swap = (word & 0x3fa07c00) == 0x08a07c00;
    if (is_atomic || is_compare_and_swap) {
        insn->reads_memory = insn->writes_memory = true;
    } else if (is_load_or_store && reading) {
        insn->writes_memory = pmu_reading_starts(reading, "st");
        insn->reads_memory = !insn->writes_memory;
    }
}

void pmu_decode_aarch64(const struct pmu_insn_request *request)
{
    struct pmu_insn *insn = request->insn;
    insn->size = INSN_SIZE;
    if (request->available < INSN_SIZE)
        return;
    uint32_t word = 0;
    for (unsigned i = 0; i < INSN_SIZE; i++)
        word |= (uint32_t)request->bytes[i] << 8 * i;

    const cs_insn *reading = pmu_engine_decode(request);
    if (reading)
        pmu_accept_reading(request, reading);
    describe_memory(word, reading, insn);
    for (size_t i = 0; i < PMU_COUNT_OF(transfers); i++) {
        if ((word & transfers[i].mask) == transfers[i].value) {
            describe_transfer(&transfers[i], word, insn);
            if (!reading && request->text)
                put_transfer(request->text, &transfers[i], word, insn->target);
            return;
        }
    }
}
