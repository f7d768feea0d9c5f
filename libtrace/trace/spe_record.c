#include "libtrace/trace/spe_record.h"

#include "libtrace/kernel/abi.h"

enum {
    PADDING = 0x00,
    END = 0x01,
    TIMESTAMP = 0x71,
    INSTRUCTION = 0xb0,
    EXTENSION = 0x20, // its low two bits extend the index in the next header
    EXTENSION_MASK = 0xfc,
    INDEX_BITS = 3,
    ADDRESS_BITS = 56,
    LEVEL_SHIFT = 61,
    MEMORY_IS_STORE = 1,
    MOST_PACKETS = 256, // in a record; real ones have a dozen
};

// A header's bits outside the mask are the packet's index, unless it has `parts` 1.
static const struct packet {
    uint8_t mask, header;
    uint8_t first_part, parts; // a greater index is skipped
} packets[] = {
    {0xf8, INSTRUCTION, PMU_SPE_INSTRUCTION, 4},
    {0xf8, 0x98, PMU_SPE_TOTAL_LATENCY, 3},
    {0xcf, 0x42, PMU_SPE_EVENTS, 1},
    {0xcf, 0x43, PMU_SPE_SOURCE, 1},
    {0xff, 0x48}, // an operation of no particular class
    {0xff, 0x49, PMU_SPE_MEMORY, 1},
    {0xff, 0x4a, PMU_SPE_BRANCH, 1},
    {0xfc, 0x64, PMU_SPE_CONTEXT, 1},
    {0xff, TIMESTAMP, PMU_SPE_TIMESTAMP, 1},
};

static uint64_t read_payload(struct pmu_cursor *cursor, uint8_t header)
{
    switch (header >> 4 & 3) {
    case 0:
        return pmu_read_u8(cursor);
    case 1:
        return pmu_read_u16(cursor);
    case 2:
        return pmu_read_u32(cursor);
    default:
        return pmu_read_u64(cursor);
    }
}

// False if there is no such packet, or the record has had it already.
static bool read_packet(struct pmu_cursor *cursor, uint8_t header, unsigned high_index,
                        struct pmu_spe_record *record)
{
    for (const struct packet *packet = packets; packet < packets + PMU_COUNT_OF(packets);
         packet++) {
        if ((header & packet->mask) != packet->header)
            continue;
        uint64_t payload = read_payload(cursor, header);
        unsigned index =
            high_index << INDEX_BITS | (packet->parts > 1 ? header & ~packet->mask : 0);
        if (index >= packet->parts)
            return true;
        enum pmu_spe_part part = packet->first_part + index;
        // A host may add its own context to its guest's.
        bool is_repeat = pmu_spe_has(record, part) && part != PMU_SPE_CONTEXT;
        record->parts[part] = payload;
        record->present |= 1U << part;
        return !is_repeat;
    }
    return false;
}

static bool read_record(struct pmu_cursor *cursor, struct pmu_spe_record *record)
{
    *record = (struct pmu_spe_record){0};
    for (int count = 0; count < MOST_PACKETS; count++) {
        while (cursor->left && *cursor->at == PADDING)
            pmu_read_u8(cursor);
        uint8_t header = pmu_read_u8(cursor);
        unsigned high_index = 0;
        if ((header & EXTENSION_MASK) == EXTENSION) {
            high_index = header - EXTENSION;
            header = pmu_read_u8(cursor);
            if (header == PADDING) // it asks for alignment, which more padding gives
                continue;
        }
        if ((header != END && !read_packet(cursor, header, high_index, record)) || cursor->overrun)
            return false;
        if (header == END || header == TIMESTAMP)
            return pmu_spe_has(record, PMU_SPE_INSTRUCTION);
    }
    return false;
}

// Nothing marks the start of a record. After damage, it is sought at each instruction address, and
// believed if that address is one where code can lie.
bool pmu_spe_read(struct pmu_span *rest, struct pmu_spe_record *record, uint64_t *skipped)
{
    while (rest->size && *rest->at == PADDING)
        *rest = pmu_span_after(*rest, 1);
    for (*skipped = 0; rest->size;) {
        struct pmu_cursor cursor = pmu_cursor_little_endian(*rest);
        if (read_record(&cursor, record) &&
            (!*skipped || record->parts[PMU_SPE_INSTRUCTION] % 4 == 0)) {
            *rest = pmu_span(cursor.at, cursor.left);
            return true;
        }
        const char *next = memchr(rest->at + 1, INSTRUCTION, rest->size - 1);
        size_t distance = next ? (size_t)(next - rest->at) : rest->size;
        *skipped += distance;
        *rest = pmu_span_after(*rest, distance);
    }
    return false;
}

enum pmu_mode pmu_spe_mode(const struct pmu_spe_record *record, enum pmu_spe_part part)
{
    return record->parts[part] >> LEVEL_SHIFT & 3 ? PMU_MODE_KERNEL : PMU_MODE_USER;
}

uint64_t pmu_spe_address(const struct pmu_spe_record *record, enum pmu_spe_part part)
{
    uint64_t top_byte = ~(PMU_BIT(ADDRESS_BITS) - 1), address = record->parts[part] & ~top_byte;
    bool is_high = part == PMU_SPE_DATA_ADDRESS ? address >> (ADDRESS_BITS - 4) == 0xf
                                                : part != PMU_SPE_PHYSICAL_ADDRESS &&
                                                      pmu_spe_mode(record, part) == PMU_MODE_KERNEL;
    return is_high ? address | top_byte : address;
}

// ---- Data sources ----

#define HIT(level, number) \
    (PERF_MEM_S(LVL, HIT) | PERF_MEM_S(LVL, level) | PERF_MEM_S(LVLNUM, number))
#define NO_LEVEL (PERF_MEM_S(LVL, NA) | PERF_MEM_S(LVLNUM, NA))
#define NO_SNOOP PERF_MEM_S(SNOOP, NONE)
#define FROM_PEER ((uint64_t)2 << PERF_MEM_SNOOPX_SHIFT)

// Whether the CPU shares the encoding of Neoverse N1.
static bool has_common_sources(uint64_t midr)
{
    // The implementer and the part, without the variant and the revision.
    static const uint32_t cores[] = {
        0x4100d0c0, 0x4100d490, 0x4100d400,
        0x4100d4f0, 0x4100d840, // Neoverse N1, N2, V1, V2, V3
        0x4100d4b0, 0x4100d4d0, 0x4100d810,
        0x4100d890, 0x4100d870, // A78C, A715, A720, A720AE, A725
        0x4100d440, 0x4100d4c0, 0x4100d4e0,
        0x4100d820, 0x4100d850, // X1, X1C, X3, X4, X925
        0x4e000100,             // Nvidia's Olympus
    };
    for (size_t i = 0; i < PMU_COUNT_OF(cores); i++)
        if ((midr & 0xff00fff0) == cores[i])
            return true;
    return false;
}

// 0 if the source is not known.
static uint64_t level_of_source(uint64_t source)
{
    static const uint64_t levels[] = {
        [0] = HIT(L1, L1) | NO_SNOOP,
        [8] = HIT(L2, L2) | NO_SNOOP,
        [9] = HIT(L2, L2) | FROM_PEER,                            // another core
        [10] = HIT(L3, L3) | FROM_PEER,                           // the local cluster
        [11] = HIT(L3, L3) | PERF_MEM_S(SNOOP, HIT),              // the system cache
        [12] = HIT(L3, L3) | FROM_PEER,                           // another cluster
        [13] = NO_LEVEL | PERF_MEM_S(REMOTE, REMOTE) | FROM_PEER, // another socket
        [14] = HIT(LOC_RAM, RAM) | NO_SNOOP,
    };
    return source < PMU_COUNT_OF(levels) ? levels[source] : 0;
}

static uint64_t level_of_events(uint64_t events)
{
    uint64_t hit = PERF_MEM_S(LVL, HIT), miss = PERF_MEM_S(LVL, MISS), level = 0;
    if (events & (PMU_SPE_LAST_LEVEL_ACCESS | PMU_SPE_LAST_LEVEL_MISS))
        level = PERF_MEM_S(LVL, L3) | (events & PMU_SPE_LAST_LEVEL_MISS ? miss : hit);
    else if (events & (PMU_SPE_L1_ACCESS | PMU_SPE_L1_REFILL))
        level = PERF_MEM_S(LVL, L1) | (events & PMU_SPE_L1_REFILL ? miss : hit);
    return level | (events & PMU_SPE_REMOTE ? PERF_MEM_S(REMOTE, REMOTE) : 0);
}

static uint64_t level_of(const struct pmu_spe_record *record, bool is_store, uint64_t midr)
{
    bool is_common = has_common_sources(midr);
    if (is_common && is_store) // of which these CPUs tell nothing
        return NO_LEVEL | PERF_MEM_S(SNOOP, NA);
    uint64_t level = is_common && pmu_spe_has(record, PMU_SPE_SOURCE)
                         ? level_of_source(record->parts[PMU_SPE_SOURCE])
                         : 0;
    return level ? level : level_of_events(record->parts[PMU_SPE_EVENTS]);
}

uint64_t pmu_spe_data_source(const struct pmu_spe_record *record, uint64_t midr)
{
    if (!pmu_spe_has(record, PMU_SPE_MEMORY))
        return 0;
    bool is_store = record->parts[PMU_SPE_MEMORY] & MEMORY_IS_STORE;
    uint64_t events = record->parts[PMU_SPE_EVENTS], tlb = 0;
    if (events & (PMU_SPE_TLB_ACCESS | PMU_SPE_TLB_WALK))
        tlb = PERF_MEM_S(TLB, WK) |
              (events & PMU_SPE_TLB_WALK ? PERF_MEM_S(TLB, MISS) : PERF_MEM_S(TLB, HIT));
    return (is_store ? PERF_MEM_S(OP, STORE) : PERF_MEM_S(OP, LOAD)) |
           level_of(record, is_store, midr) | tlb;
}

void pmu_spe_describe(struct pmu_buffer *text, const struct pmu_spe_record *record)
{
    static const char *const names[] = {"exception",  "retired",  "l1d-access", "l1d-refill",
                                        "tlb-access", "tlb-walk", "not-taken",  "mispredicted",
                                        "llc-access", "llc-miss", "remote",     "misaligned"};
    const char *separator = "";
    for (uint64_t left = record->parts[PMU_SPE_EVENTS]; left; left &= left - 1, separator = " ") {
        unsigned bit = (unsigned)__builtin_ctzll(left);
        pmu_put(text, separator);
        if (bit < PMU_COUNT_OF(names))
            pmu_put(text, names[bit]);
        else
            pmu_putf(text, "event%u", bit);
    }
    if (pmu_spe_has(record, PMU_SPE_TRANSLATION_LATENCY)) {
        pmu_put(text, separator);
        pmu_put(text, "translation=");
        pmu_put_decimal(text, record->parts[PMU_SPE_TRANSLATION_LATENCY]);
    }
}
