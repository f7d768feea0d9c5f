// The parts of a PERF_RECORD_SAMPLE.
#pragma once

#include "libtrace/kernel/event_layout.h"

// What only some events record. The spans point into the record, and keep its byte order.
struct pmu_sample_tail {
    struct pmu_span read, chain, raw, stack, aux;
    struct pmu_span branches, branch_counters;
    struct pmu_span user_registers, intr_registers; // with the ABI first
    uint64_t branch_index, latency, data_source, transaction, physical_address, cgroup;
    uint64_t data_page_size, code_page_size;
    uint32_t insn_latency, retire_latency;
};

// A part that was not recorded is 0, empty or PMU_ABSENT.
struct pmu_sample {
    uint64_t ip, time, address, id, stream_id, period;
    uint32_t pid, tid, cpu;
    uint32_t flags;
    bool has_excess; // the record goes on after the parts that we know
    const struct pmu_sample_tail *tail;
};

extern const struct pmu_sample_tail pmu_no_tail;

bool pmu_read_sample_tail(const struct pmu_event_layout *layout, struct pmu_cursor cursor,
                          struct pmu_sample *sample, struct pmu_sample_tail *tail);

// `tail` is only storage. Returns false if the record is too short for its parts.
static inline bool pmu_read_sample(const struct pmu_event_layout *layout, struct pmu_span record,
                                   bool swapped, struct pmu_sample *sample,
                                   struct pmu_sample_tail *tail)
{
    if (record.size < layout->head_size)
        return false;
#define WORD(part, absent) \
    (layout->at.part ? pmu_load_u64(record.at + layout->at.part, swapped) : (absent))
#define HALF(part, offset) \
    (layout->at.part ? pmu_load_u32(record.at + layout->at.part + (offset), swapped) : PMU_ABSENT)
    *sample = (struct pmu_sample){
        .ip = WORD(ip, 0),
        .time = WORD(time, 0),
        .address = WORD(address, 0),
        .id = WORD(id, 0),
        .stream_id = WORD(stream_id, 0),
        .period = WORD(period, layout->fixed_period),
        .pid = HALF(thread, 0),
        .tid = HALF(thread, sizeof(uint32_t)),
        .cpu = HALF(cpu, 0),
        .flags = pmu_load_header(record.at, swapped).misc,
        .has_excess = record.size > layout->head_size,
        .tail = &pmu_no_tail,
    };
#undef WORD
#undef HALF
    return !layout->has_tail ||
           pmu_read_sample_tail(layout,
                                pmu_cursor(pmu_span_after(record, layout->head_size), swapped),
                                sample, tail);
}

// The running totals in a sample's `read`, whose format must have PERF_FORMAT_ID.
struct pmu_counter_readings {
    struct pmu_cursor cursor;
    uint64_t format;
};

struct pmu_counter_readings pmu_counter_readings_of(struct pmu_span read, uint64_t format,
                                                    bool swapped);

// Returns false after the last.
bool pmu_next_reading(struct pmu_counter_readings *readings, uint64_t *id, uint64_t *total);
