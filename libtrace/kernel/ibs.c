#include "libtrace/kernel/ibs.h"

#include "libtrace/kernel/sample.h"

// Bit positions in the capabilities and the registers, from AMD's programming references.
enum {
    CAPABILITY_ZEN4 = 11,

    OP_TAG_TO_RETIRE = 16,
    OP_TAKEN = 35,
    OP_MISPREDICTED = 36,
    OP_BRANCH = 37,
    OP_RIP_INVALID = 38,

    SOURCE_REMOTE_NODE = 4,
    SOURCE_HIT_IS_OWNED = 5,
    SOURCE_HIGH_BITS = 6,

    ACCESS_LOAD = 0,
    ACCESS_STORE = 1,
    ACCESS_L1_TLB_MISS = 2,
    ACCESS_L2_TLB_MISS = 3,
    ACCESS_L1_MISS = 7,
    ACCESS_UNCACHED = 14,
    ACCESS_LOCKED = 15,
    ACCESS_JOINED_MISS = 16,
    ACCESS_ADDRESS_VALID = 17,
    ACCESS_PHYSICAL_VALID = 18,
    ACCESS_L2_MISS = 20,
    ACCESS_PREFETCH = 21,
    ACCESS_MISS_LATENCY = 32,

    FETCH_LATENCY = 32,
    FETCH_COMPLETED = 50,
    FETCH_L1_MISS = 51,
    FETCH_PHYSICAL_VALID = 52,
    FETCH_L1_TLB_MISS = 55,
    FETCH_L2_TLB_MISS = 56,
    FETCH_L2_MISS = 58,
    FETCH_L3_MISS = 61,
};

// Where a load was served from. Before Zen 4 the codes differ, and are mapped to these.
enum source {
    FROM_LOCAL_CACHE = 1,
    FROM_NEAR_CACHE = 2,
    FROM_DRAM = 3,
    FROM_FAR_CACHE = 5,
    FROM_PERSISTENT = 6,
    FROM_IO = 7,
    FROM_EXTENSION = 8,
    FROM_PEER_AGENT = 12,
};

// Level numbers of data_src that an installed header may lack.
enum {
    LEVEL_UNCACHED = 8,
    LEVEL_CXL = 9,
    LEVEL_IO = 10,
};

#define BITS(field, value) ((uint64_t)(value) << PERF_MEM_##field##_SHIFT)
#define HIT(mask, number) (BITS(LVL, PERF_MEM_LVL_HIT | (mask)) | BITS(LVLNUM, number))
#define UNKNOWN_LEVEL (PERF_MEM_S(LVL, NA) | PERF_MEM_S(LVLNUM, NA))
#define UNKNOWN_SOURCE                                                                   \
    (PERF_MEM_S(OP, NA) | UNKNOWN_LEVEL | PERF_MEM_S(SNOOP, NA) | PERF_MEM_S(LOCK, NA) | \
     PERF_MEM_S(TLB, NA))

static bool bit(uint64_t word, unsigned position)
{
    return word >> position & 1;
}

// A cpuid reads "AuthenticAMD,25,1,1": vendor, family, model and stepping.
static bool is_zen3(const char *cpuid)
{
    struct pmu_span rest = pmu_span_of(cpuid), model_text;
    uint64_t model = 0;
    return pmu_span_take(&rest, "AuthenticAMD,25,") &&
           pmu_span_cut(rest, ',', &model_text, &rest) && pmu_parse_u64(model_text, &model) &&
           model < 16;
}

enum pmu_ibs_kind pmu_ibs_kind_of(const struct pmu_attr *attr, const char *pmu, const char *cpuid)
{
    if (!(attr->sample_type & PERF_SAMPLE_RAW))
        return PMU_IBS_NONE;
    if (pmu && strcmp(pmu, "ibs_fetch") == 0)
        return PMU_IBS_FETCH;
    // The kernel hands precise core events to IBS.
    bool is_forwarded = cpuid && pmu_span_starts(pmu_span_of(cpuid), "AuthenticAMD") &&
                        pmu_attr_precision(attr) && pmu_attr_pmu_type(attr) == PERF_TYPE_RAW;
    if (!is_forwarded && !(pmu && strcmp(pmu, "ibs_op") == 0))
        return PMU_IBS_NONE;
    return cpuid && is_zen3(cpuid) ? PMU_IBS_OP_ZEN3 : PMU_IBS_OP;
}

pmu_fields pmu_ibs_fields(enum pmu_ibs_kind kind)
{
    if (kind == PMU_IBS_NONE)
        return 0;
    return PMU_FIELD(DATA_ADDRESS) | PMU_FIELD(DATA_LOCATION) | PMU_FIELD(DATA_SOURCE) |
           PMU_FIELD(PHYSICAL_ADDRESS) | PMU_FIELD(LATENCY) |
           (kind == PMU_IBS_FETCH ? 0 : PMU_FIELD(INSN_LATENCY));
}

static uint64_t tlb_outcome(bool missed_l1, bool missed_l2)
{
    if (!missed_l1)
        return PERF_MEM_S(TLB, L1) | PERF_MEM_S(TLB, HIT);
    return PERF_MEM_S(TLB, L2) | (missed_l2 ? PERF_MEM_S(TLB, MISS) : PERF_MEM_S(TLB, HIT));
}

struct op {
    uint64_t source, access; // IbsOpData2 and IbsOpData3
    bool is_zen4, is_l2_miss_known;
};

static unsigned source_of(const struct op *op)
{
    static const uint8_t of_old_code[8] = {
        [2] = FROM_LOCAL_CACHE, [3] = FROM_DRAM, [4] = FROM_FAR_CACHE, [7] = FROM_IO};
    unsigned low = op->source & 7, high = op->source >> SOURCE_HIGH_BITS & 3;
    return op->is_zen4 ? high << 3 | low : of_old_code[low];
}

// 0 if the source is not known.
static uint64_t level_beyond_l2(const struct op *op)
{
    uint64_t remote = bit(op->source, SOURCE_REMOTE_NODE) ? PERF_MEM_S(REMOTE, REMOTE) : 0;
    switch (source_of(op)) {
    case FROM_LOCAL_CACHE:
        return HIT(PERF_MEM_LVL_L3, PERF_MEM_LVLNUM_L3);
    case FROM_NEAR_CACHE:
        return HIT(PERF_MEM_LVL_REM_CCE1, PERF_MEM_LVLNUM_ANY_CACHE) | PERF_MEM_S(REMOTE, REMOTE);
    case FROM_FAR_CACHE:
        return HIT(PERF_MEM_LVL_REM_CCE2, PERF_MEM_LVLNUM_ANY_CACHE) | PERF_MEM_S(REMOTE, REMOTE);
    case FROM_DRAM:
        return HIT(remote ? PERF_MEM_LVL_REM_RAM1 : PERF_MEM_LVL_LOC_RAM, PERF_MEM_LVLNUM_RAM) |
               remote;
    case FROM_PERSISTENT:
        return HIT(0, PERF_MEM_LVLNUM_PMEM) | remote;
    case FROM_IO:
        return HIT(PERF_MEM_LVL_IO, LEVEL_IO) | remote;
    case FROM_EXTENSION:
    case FROM_PEER_AGENT:
        return HIT(0, LEVEL_CXL) | remote;
    default:
        return 0;
    }
}

static uint64_t snoop_outcome(const struct op *op)
{
    unsigned source = source_of(op);
    if (source != FROM_LOCAL_CACHE && source != FROM_NEAR_CACHE && source != FROM_FAR_CACHE)
        return PERF_MEM_S(SNOOP, NA);
    return bit(op->source, SOURCE_HIT_IS_OWNED) ? PERF_MEM_S(SNOOP, HIT) : PERF_MEM_S(SNOOP, HITM);
}

static uint64_t level_and_snoop(const struct op *op)
{
    uint64_t no_snoop = PERF_MEM_S(SNOOP, NA);
    if (bit(op->access, ACCESS_UNCACHED) && source_of(op) != FROM_IO)
        return HIT(PERF_MEM_LVL_UNC, LEVEL_UNCACHED) | no_snoop;
    if (!bit(op->access, ACCESS_L1_MISS))
        return HIT(PERF_MEM_LVL_L1, PERF_MEM_LVLNUM_L1) | no_snoop;
    if (op->is_l2_miss_known && !bit(op->access, ACCESS_L2_MISS))
        return HIT(PERF_MEM_LVL_L2, PERF_MEM_LVLNUM_L2) | no_snoop;
    if (bit(op->access, ACCESS_LOAD) && level_beyond_l2(op))
        return level_beyond_l2(op) | snoop_outcome(op);
    if (bit(op->access, ACCESS_JOINED_MISS))
        return HIT(PERF_MEM_LVL_LFB, PERF_MEM_LVLNUM_LFB) | no_snoop;
    return UNKNOWN_LEVEL | no_snoop;
}

static uint64_t op_data_source(const struct op *op)
{
    bool is_load = bit(op->access, ACCESS_LOAD);
    if (!is_load && !bit(op->access, ACCESS_STORE))
        return UNKNOWN_SOURCE;
    uint64_t tlb =
        tlb_outcome(bit(op->access, ACCESS_L1_TLB_MISS), bit(op->access, ACCESS_L2_TLB_MISS));
    return (is_load ? PERF_MEM_S(OP, LOAD) : PERF_MEM_S(OP, STORE)) | level_and_snoop(op) |
           (bit(op->access, ACCESS_ADDRESS_VALID) ? tlb : PERF_MEM_S(TLB, NA)) |
           (bit(op->access, ACCESS_LOCKED) ? PERF_MEM_S(LOCK, LOCKED) : PERF_MEM_S(LOCK, NA));
}

static void fill(uint64_t *field, bool is_valid, uint64_t value)
{
    if (is_valid && !*field)
        *field = value;
}

static void decode_op(struct pmu_cursor *raw, bool is_zen4, bool has_erratum,
                      struct pmu_sample *sample, struct pmu_sample_tail *tail)
{
    pmu_read_u64(raw); // the control register
    uint64_t rip = pmu_read_u64(raw);
    uint64_t outcome = pmu_read_u64(raw);
    struct op op = {.source = pmu_read_u64(raw), .is_zen4 = is_zen4, .is_l2_miss_known = true};
    op.access = pmu_read_u64(raw);
    uint64_t address = pmu_read_u64(raw);
    uint64_t physical_address = pmu_read_u64(raw);
    if (raw->overrun)
        return;
    if (has_erratum && (bit(op.access, ACCESS_JOINED_MISS) || bit(op.access, ACCESS_PREFETCH))) {
        op.source = 0;
        op.is_l2_miss_known = false;
    }
    if (!bit(outcome, OP_RIP_INVALID) && rip == sample->ip)
        sample->flags |= PMU_SAMPLE_EXACT;
    if (bit(outcome, OP_BRANCH))
        sample->flags |= PMU_SAMPLE_BRANCH | (bit(outcome, OP_TAKEN) ? PMU_SAMPLE_TAKEN : 0) |
                         (bit(outcome, OP_MISPREDICTED) ? PMU_SAMPLE_MISPREDICTED : 0);
    fill(&sample->address, bit(op.access, ACCESS_ADDRESS_VALID), address);
    fill(&tail->physical_address, bit(op.access, ACCESS_PHYSICAL_VALID), physical_address);
    fill(&tail->latency, bit(op.access, ACCESS_LOAD) && bit(op.access, ACCESS_L1_MISS),
         (uint16_t)(op.access >> ACCESS_MISS_LATENCY));
    tail->insn_latency = (uint16_t)(outcome >> OP_TAG_TO_RETIRE);
    // Before Linux 6.1 the kernel reports "not available" for every sample.
    if (!(tail->data_source & (PERF_MEM_S(OP, LOAD) | PERF_MEM_S(OP, STORE))))
        tail->data_source = op_data_source(&op);
}

// Only Zen 4 and later are trusted to tell of the outer caches.
static uint64_t fetch_level(uint64_t control, bool is_zen4)
{
    if (!bit(control, FETCH_COMPLETED))
        return UNKNOWN_LEVEL;
    if (is_zen4 && bit(control, FETCH_L3_MISS))
        return PERF_MEM_S(LVL, MISS) | PERF_MEM_S(LVL, L3) | PERF_MEM_S(LVLNUM, L3);
    if (is_zen4 && bit(control, FETCH_L2_MISS))
        return HIT(PERF_MEM_LVL_L3, PERF_MEM_LVLNUM_L3);
    if (!bit(control, FETCH_L1_MISS))
        return HIT(PERF_MEM_LVL_L1, PERF_MEM_LVLNUM_L1);
    if (is_zen4)
        return HIT(PERF_MEM_LVL_L2, PERF_MEM_LVLNUM_L2);
    return PERF_MEM_S(LVL, MISS) | PERF_MEM_S(LVL, L1) | PERF_MEM_S(LVLNUM, L1);
}

static void decode_fetch(struct pmu_cursor *raw, bool is_zen4, struct pmu_sample *sample,
                         struct pmu_sample_tail *tail)
{
    uint64_t control = pmu_read_u64(raw);
    uint64_t address = pmu_read_u64(raw);
    uint64_t physical_address = pmu_read_u64(raw);
    if (raw->overrun)
        return;
    bool is_translated = bit(control, FETCH_PHYSICAL_VALID);
    uint64_t tlb = tlb_outcome(bit(control, FETCH_L1_TLB_MISS), bit(control, FETCH_L2_TLB_MISS));
    fill(&sample->address, true, address);
    fill(&tail->physical_address, is_translated, physical_address);
    fill(&tail->latency, true, (uint16_t)(control >> FETCH_LATENCY));
    tail->data_source = PERF_MEM_S(OP, EXEC) | fetch_level(control, is_zen4) |
                        PERF_MEM_S(SNOOP, NA) | PERF_MEM_S(LOCK, NA) |
                        (is_translated ? tlb : PERF_MEM_S(TLB, NA));
}

void pmu_ibs_decode(enum pmu_ibs_kind kind, bool swapped, struct pmu_sample *sample,
                    struct pmu_sample_tail *tail)
{
    struct pmu_cursor raw = pmu_cursor(tail->raw, swapped);
    bool is_zen4 = bit(pmu_read_u32(&raw), CAPABILITY_ZEN4);
    if (kind == PMU_IBS_FETCH)
        decode_fetch(&raw, is_zen4, sample, tail);
    else
        decode_op(&raw, is_zen4, kind == PMU_IBS_OP_ZEN3, sample, tail);
}
