#include "libtrace/kernel/sample.h"

enum {
    WORD_SIZE = sizeof(uint64_t),
    TIMES = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
};

const struct pmu_sample_tail pmu_no_tail = {0};

static size_t count_bits(uint64_t bits)
{
    return (size_t)__builtin_popcountll(bits);
}

static uint64_t read_if(struct pmu_cursor *cursor, uint64_t is_present)
{
    return is_present ? pmu_read_u64(cursor) : 0;
}

static struct pmu_span read_counters(struct pmu_cursor *cursor, uint64_t format)
{
    const char *start = cursor->at;
    uint64_t count = format & PERF_FORMAT_GROUP ? pmu_read_u64(cursor) : 1;
    pmu_read_array(cursor, count_bits(format & TIMES), WORD_SIZE);
    pmu_read_array(cursor, count,
                   (1 + count_bits(format & (PERF_FORMAT_ID | PMU_FORMAT_LOST))) * WORD_SIZE);
    return pmu_span(start, (size_t)(cursor->at - start));
}

static struct pmu_span read_registers(struct pmu_cursor *cursor, uint64_t mask)
{
    const char *start = cursor->at;
    if (pmu_read_u64(cursor) != PERF_SAMPLE_REGS_ABI_NONE)
        pmu_read_array(cursor, count_bits(mask), WORD_SIZE);
    return pmu_span(start, (size_t)(cursor->at - start));
}

static void read_branches(struct pmu_cursor *cursor, const struct pmu_event_layout *layout,
                          struct pmu_sample_tail *tail)
{
    uint64_t count = pmu_read_u64(cursor);
    tail->branch_index = read_if(cursor, layout->attr.branch_filter & PERF_SAMPLE_BRANCH_HW_INDEX);
    tail->branches = pmu_read_array(cursor, count, PMU_BRANCH_ENTRY_SIZE);
    if (layout->has_branch_counters)
        tail->branch_counters = pmu_read_array(cursor, count, WORD_SIZE);
}

static struct pmu_span read_stack(struct pmu_cursor *cursor)
{
    struct pmu_span dump = pmu_read_bytes(cursor, pmu_read_u64(cursor));
    uint64_t used = read_if(cursor, dump.size);
    if (used > dump.size)
        pmu_cursor_fail(cursor);
    return pmu_span_head(dump, (size_t)used);
}

static void read_last_parts(struct pmu_cursor *cursor, const struct pmu_attr *attr,
                            struct pmu_sample_tail *tail)
{
    uint64_t parts = attr->sample_type;
    if (parts & PERF_SAMPLE_REGS_USER)
        tail->user_registers = read_registers(cursor, attr->user_registers);
    if (parts & PERF_SAMPLE_STACK_USER)
        tail->stack = read_stack(cursor);
    tail->latency = read_if(cursor, parts & PERF_SAMPLE_WEIGHT_TYPE);
    if (parts & PERF_SAMPLE_WEIGHT_STRUCT) {
        tail->insn_latency = (uint16_t)(tail->latency >> 32);
        tail->retire_latency = (uint16_t)(tail->latency >> 48);
        tail->latency = (uint32_t)tail->latency;
    }
    tail->data_source = read_if(cursor, parts & PERF_SAMPLE_DATA_SRC);
    tail->transaction = read_if(cursor, parts & PERF_SAMPLE_TRANSACTION);
    if (parts & PERF_SAMPLE_REGS_INTR)
        tail->intr_registers = read_registers(cursor, attr->intr_registers);
    tail->physical_address = read_if(cursor, parts & PERF_SAMPLE_PHYS_ADDR);
    tail->cgroup = read_if(cursor, parts & PERF_SAMPLE_CGROUP);
    tail->data_page_size = read_if(cursor, parts & PERF_SAMPLE_DATA_PAGE_SIZE);
    tail->code_page_size = read_if(cursor, parts & PERF_SAMPLE_CODE_PAGE_SIZE);
    if (parts & PERF_SAMPLE_AUX)
        tail->aux = pmu_read_bytes(cursor, pmu_read_u64(cursor));
}

bool pmu_read_sample_tail(const struct pmu_event_layout *layout, struct pmu_cursor cursor,
                          struct pmu_sample *sample, struct pmu_sample_tail *tail)
{
    uint64_t parts = layout->attr.sample_type;
    *tail = pmu_no_tail;
    sample->tail = tail;
    if (parts & PERF_SAMPLE_READ)
        tail->read = read_counters(&cursor, layout->attr.read_format);
    if (parts & PERF_SAMPLE_CALLCHAIN)
        tail->chain = pmu_read_array(&cursor, pmu_read_u64(&cursor), WORD_SIZE);
    if (parts & PERF_SAMPLE_RAW)
        tail->raw = pmu_read_bytes(&cursor, pmu_read_u32(&cursor));
    if (parts & PERF_SAMPLE_BRANCH_STACK)
        read_branches(&cursor, layout, tail);
    read_last_parts(&cursor, &layout->attr, tail);
    sample->has_excess = cursor.left;
    if (layout->ibs)
        pmu_ibs_decode(layout->ibs, cursor.swapped, sample, tail);
    return !cursor.overrun;
}

struct pmu_counter_readings pmu_counter_readings_of(struct pmu_span read, uint64_t format,
                                                    bool swapped)
{
    struct pmu_counter_readings readings = {pmu_cursor(read, swapped), format};
    if (format & PERF_FORMAT_GROUP) {
        pmu_read_array(&readings.cursor, 1 + count_bits(format & TIMES), WORD_SIZE);
        readings.format &= ~(uint64_t)TIMES;
    }
    return readings;
}

bool pmu_next_reading(struct pmu_counter_readings *readings, uint64_t *id, uint64_t *total)
{
    *total = pmu_read_u64(&readings->cursor);
    pmu_read_array(&readings->cursor, count_bits(readings->format & TIMES), WORD_SIZE);
    *id = pmu_read_u64(&readings->cursor);
    read_if(&readings->cursor, readings->format & PMU_FORMAT_LOST);
    return !readings->cursor.overrun;
}
