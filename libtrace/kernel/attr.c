#include "libtrace/kernel/attr.h"

#include <inttypes.h>

#include "libtrace/kernel/generic_events.h"

#define OFFSET(member) offsetof(struct perf_event_attr, member)

enum {
    FLAGS_OFFSET = OFFSET(read_format) + 8,
    HYBRID_PMU_SHIFT = 32,
};

// The size of each member in turn. Later ones are taken to have 8 bytes.
static const uint8_t member_sizes[] = {4, 4, 8, 8, 8, 8, 8, 4, 4, 8, 8,
                                       8, 8, 4, 4, 8, 4, 2, 2, 4, 4};

// A big-endian compiler lays bit fields out from the top of the word.
static uint64_t flags_from_the_bottom(uint64_t word)
{
    uint64_t flags = 0;
    for (unsigned bit = 0; bit < 64; bit++)
        flags = flags << 1 | (word >> bit & 1);
    uint64_t precision = word >> (62 - PMU_ATTR_PRECISE) & 3;
    return (flags & ~((uint64_t)3 << PMU_ATTR_PRECISE)) | precision << PMU_ATTR_PRECISE;
}

bool pmu_attr_exchange(struct perf_event_attr *attr, enum pmu_attr_flag flag, bool is_on)
{
    uint8_t *byte = (uint8_t *)attr + FLAGS_OFFSET + flag / 8;
    unsigned mask = PMU_HOST_IS_BIG_ENDIAN ? 0x80U >> flag % 8 : 1U << flag % 8;
    bool was_on = *byte & mask;
    *byte = (uint8_t)(is_on ? *byte | mask : *byte & ~mask);
    return was_on;
}

void pmu_attr_put_little_endian(struct pmu_buffer *to, struct pmu_span bytes, bool swapped)
{
    if (!pmu_is_big_endian(swapped)) {
        pmu_put_span(to, bytes);
        return;
    }
    for (size_t member = 0, at = 0; at < bytes.size; member++) {
        size_t size = member < sizeof(member_sizes) ? member_sizes[member] : 8;
        size = PMU_MIN(size, bytes.size - at);
        char *target = pmu_buffer_grow(to, size);
        for (size_t i = 0; i < size; i++)
            target[i] = bytes.at[at + size - 1 - i];
        if (at == FLAGS_OFFSET && size == sizeof(uint64_t)) {
            to->count -= size;
            pmu_put_little_endian(to, flags_from_the_bottom(pmu_load_u64(bytes.at + at, swapped)),
                                  size);
        }
        at += size;
    }
}

static uint64_t word_at(struct pmu_span attr, size_t offset)
{
    struct pmu_cursor cursor = pmu_cursor_little_endian(pmu_span_after(attr, offset));
    return pmu_read_u64(&cursor);
}

struct pmu_attr pmu_attr_read(struct pmu_span bytes, bool swapped)
{
    PMU_AUTO_BUFFER buffer = {0};
    pmu_attr_put_little_endian(&buffer, bytes, swapped);
    struct pmu_span attr = pmu_buffer_span(&buffer);
    return (struct pmu_attr){
        .type = (uint32_t)word_at(attr, OFFSET(type)),
        .config = word_at(attr, OFFSET(config)),
        .config1 = word_at(attr, OFFSET(config1)),
        .period = word_at(attr, OFFSET(sample_period)),
        .sample_type = word_at(attr, OFFSET(sample_type)),
        .read_format = word_at(attr, OFFSET(read_format)),
        .flags = word_at(attr, FLAGS_OFFSET),
        .branch_filter = word_at(attr, OFFSET(branch_sample_type)),
        .user_registers = word_at(attr, OFFSET(sample_regs_user)),
        .intr_registers = word_at(attr, OFFSET(sample_regs_intr)),
        .dump_size = (uint32_t)word_at(attr, OFFSET(sample_stack_user)),
        .max_stack = (uint16_t)(word_at(attr, OFFSET(aux_watermark)) >> 32),
    };
}

static bool is_generic(const struct pmu_attr *attr)
{
    return attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE;
}

bool pmu_attr_names_core_type(const struct pmu_attr *attr)
{
    return is_generic(attr) && attr->config >> HYBRID_PMU_SHIFT;
}

uint32_t pmu_attr_pmu_type(const struct pmu_attr *attr)
{
    if (!is_generic(attr))
        return attr->type;
    uint32_t hybrid = (uint32_t)(attr->config >> HYBRID_PMU_SHIFT);
    return hybrid ? hybrid : PERF_TYPE_RAW;
}

static void put_base_name(struct pmu_buffer *to, const struct pmu_attr *attr, const char *pmu)
{
    if (pmu_put_generic_name(to, attr->type,
                             is_generic(attr) ? (uint32_t)attr->config : attr->config))
        return;
    if (attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_BPF_OUTPUT)
        pmu_put(to, "bpf-output"); // which counts nothing, and so cannot be asked for
    else if (attr->type == PERF_TYPE_RAW)
        pmu_putf(to, "r%" PRIx64, attr->config);
    else if (attr->type == PERF_TYPE_BREAKPOINT)
        pmu_putf(to, "mem:0x%" PRIx64, attr->config1);
    else if (attr->type == PERF_TYPE_TRACEPOINT)
        pmu_putf(to, "tracepoint/config=%" PRIu64 "/", attr->config);
    else if (pmu)
        pmu_putf(to, "%s/config=0x%" PRIx64 "/", pmu, attr->config);
    else
        pmu_putf(to, "type%" PRIu32 "/config=0x%" PRIx64 "/", attr->type, attr->config);
}

static void put_unless(struct pmu_buffer *to, char letter, const struct pmu_attr *attr,
                       enum pmu_attr_flag flag)
{
    if (!pmu_attr_has(attr, flag))
        pmu_put_char(to, letter);
}

static void put_modifiers(struct pmu_buffer *to, const struct pmu_attr *attr)
{
    size_t start = to->count;
    if (pmu_attr_has(attr, PMU_ATTR_EXCLUDE_KERNEL) || pmu_attr_has(attr, PMU_ATTR_EXCLUDE_USER) ||
        pmu_attr_has(attr, PMU_ATTR_EXCLUDE_HYPERVISOR)) {
        put_unless(to, 'k', attr, PMU_ATTR_EXCLUDE_KERNEL);
        put_unless(to, 'u', attr, PMU_ATTR_EXCLUDE_USER);
        put_unless(to, 'h', attr, PMU_ATTR_EXCLUDE_HYPERVISOR);
    }
    pmu_put_repeated(to, 'p', pmu_attr_precision(attr));
    bool has_others = to->count > start;
    if (pmu_attr_has(attr, PMU_ATTR_EXCLUDE_HOST) ||
        pmu_attr_has(attr, PMU_ATTR_EXCLUDE_GUEST) == has_others) {
        put_unless(to, 'H', attr, PMU_ATTR_EXCLUDE_HOST);
        put_unless(to, 'G', attr, PMU_ATTR_EXCLUDE_GUEST);
    }
}

void pmu_attr_put_name(struct pmu_buffer *to, const struct pmu_attr *attr, const char *pmu)
{
    bool is_hybrid = pmu && pmu_attr_names_core_type(attr);
    if (is_hybrid)
        pmu_putf(to, "%s/", pmu);
    put_base_name(to, attr, pmu);
    if (is_hybrid)
        pmu_put_char(to, '/');
    PMU_AUTO_BUFFER modifiers = {0};
    put_modifiers(&modifiers, attr);
    if (modifiers.count && to->at[to->count - 1] != '/')
        pmu_put_char(to, ':');
    pmu_put_span(to, pmu_buffer_span(&modifiers));
}
