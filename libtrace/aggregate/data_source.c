#include "libtrace/aggregate/data_source.h"

// The fields of the word, as the shift and width that bits() takes.
#define OPERATION 0, 5
#define LEVEL_MASK 5, 14
#define SNOOP 19, 5
#define TLB 26, 7
#define LEVEL_NUMBER 33, 4
#define REMOTE 37, 1
#define EXTRA_SNOOP 38, 2

enum {
    NOT_AVAILABLE = 1, // in the first four fields
    HIT = 2,           // in the level mask and the TLB field
    MISS = 4,
    OPERATION_STORE = 4,
    SNOOP_HIT_MODIFIED = 0x10,
    MASK_LOCAL_RAM = 0x80,
    MASK_REMOTE_RAM = 0x300,
    MASK_REMOTE_CACHE = 0xc00,
};

// A table of these ends in a zero mask.
struct flag_name {
    unsigned mask;
    const char *name;
};

static unsigned bits(uint64_t source, unsigned shift, unsigned width)
{
    return (unsigned)(source >> shift) & ((1U << width) - 1);
}

// Returns whether any flag had a name.
static bool put_flags(struct pmu_buffer *text, unsigned flags, const struct flag_name *names)
{
    bool has_any = false;
    for (; names->mask; names++) {
        if (flags & names->mask) {
            pmu_put(text, has_any ? " or " : "");
            pmu_put(text, names->name);
            has_any = true;
        }
    }
    return has_any;
}

void pmu_put_memory_level(struct pmu_buffer *text, uint64_t source)
{
    static const char *const numbered[16] = {
        [1] = "L1",     [2] = "L2",   [3] = "L3",       [4] = "L4",    [5] = "L2 MHB",
        [6] = "MSC",    [7] = "L0",   [8] = "uncached", [9] = "CXL",   [10] = "I/O",
        [11] = "cache", [12] = "LFB", [13] = "RAM",     [14] = "PMEM",
    };
    static const struct flag_name masked[] = {
        {0x8, "L1"},
        {0x10, "LFB"},
        {0x20, "L2"},
        {0x40, "L3"},
        {MASK_LOCAL_RAM | MASK_REMOTE_RAM, "RAM"},
        {MASK_REMOTE_CACHE, "cache"},
        {0x1000, "I/O"},
        {0x2000, "uncached"},
        {0},
    };
    unsigned mask = bits(source, LEVEL_MASK);
    // Before Skylake, one code for remote RAM carries the number of L3.
    bool is_ram = mask & (MASK_LOCAL_RAM | MASK_REMOTE_RAM);
    const char *level = is_ram ? "RAM" : numbered[bits(source, LEVEL_NUMBER)];
    size_t start = text->count;
    if (bits(source, REMOTE) || mask & (MASK_REMOTE_RAM | MASK_REMOTE_CACHE))
        pmu_put(text, "remote ");
    if (level)
        pmu_put(text, level);
    else if (!put_flags(text, mask, masked) && text->count > start)
        text->count--;
    if (mask & MISS && !(mask & HIT))
        pmu_put(text, text->count > start ? " miss" : "miss");
}

void pmu_put_memory_operation(struct pmu_buffer *text, uint64_t source)
{
    static const struct flag_name names[] = {
        {2, "load"}, {OPERATION_STORE, "store"}, {8, "prefetch"}, {0x10, "execute"}, {0}};
    put_flags(text, bits(source, OPERATION), names);
}

// The extra snoop bits go above the first five.
static unsigned snoop_flags(uint64_t source)
{
    return bits(source, SNOOP) | bits(source, EXTRA_SNOOP) << 5;
}

void pmu_put_snoop(struct pmu_buffer *text, uint64_t source)
{
    static const struct flag_name names[] = {
        {2, "None"},   {4, "Hit"},     {8, "Miss"}, {SNOOP_HIT_MODIFIED, "HitM"},
        {0x20, "Fwd"}, {0x40, "Peer"}, {0}};
    put_flags(text, snoop_flags(source), names);
}

void pmu_put_tlb(struct pmu_buffer *text, uint64_t source)
{
    static const struct flag_name levels[] = {
        {8, "L1"}, {0x10, "L2"}, {0x20, "walker"}, {0x40, "fault"}, {0}};
    static const struct flag_name outcomes[] = {{HIT, "hit"}, {MISS, "miss"}, {0}};
    unsigned flags = bits(source, TLB);
    if (put_flags(text, flags, levels) && flags & (HIT | MISS))
        pmu_put_char(text, ' ');
    put_flags(text, flags, outcomes);
}

static enum pmu_answer has_flag(unsigned flags, unsigned flag)
{
    if (flags & flag)
        return PMU_ANSWER_YES;
    return flags > NOT_AVAILABLE ? PMU_ANSWER_NO : PMU_ANSWER_UNKNOWN;
}

enum pmu_answer pmu_access_is_store(uint64_t source)
{
    return has_flag(bits(source, OPERATION), OPERATION_STORE);
}

enum pmu_answer pmu_access_hit_modified(uint64_t source)
{
    return has_flag(snoop_flags(source), SNOOP_HIT_MODIFIED);
}
