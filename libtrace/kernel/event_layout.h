// Where each event's records keep their parts, and which event a record belongs to.
#pragma once

#include "libtrace/kernel/attr.h"
#include "libtrace/kernel/decoder.h"
#include "libtrace/kernel/ibs.h"

#define PMU_PLAIN_FIELDS \
    (PMU_CORE_FIELDS | PMU_FIELD(TIME) | PMU_FIELD(CPU) | PMU_FIELD(FLAGS) | PMU_FIELD(ID))

// Offsets in a sample record of the parts that come before any of varying size; 0 if absent.
struct pmu_head_offsets {
    uint8_t ip, thread, time, address, id, stream_id, cpu, period;
};

struct pmu_event_layout {
    struct pmu_attr attr;
    pmu_fields fields;
    uint64_t fixed_period; // for samples that carry none
    pmu_id event;
    struct pmu_head_offsets at;
    uint8_t head_size; // up to the first other part
    bool has_tail, has_branch_counters;
    // The commonest kind of sample, which has a loop of its own: it is in the host's byte
    // order, has an address, a thread and a time, and has no other than the plain fields.
    bool is_plain;
    enum pmu_ibs_kind ibs;
};

// A zeroed one, with `swapped` set, has no events.
struct pmu_layouts {
    PMU_VEC(struct pmu_event_layout) all;
    struct pmu_map index_of_id;
    struct pmu_map uses_of_name;
    bool swapped;
    bool is_ordered;        // all records carry times, so that they can be sorted
    uint8_t shared_time_at; // the offset of the time in samples, if all events agree
};

void pmu_layouts_deinit(struct pmu_layouts *layouts);

// Also adds the event to the run's catalog.
pmu_id pmu_layouts_add(struct pmu_layouts *layouts, struct pmu_run *run,
                       const struct pmu_event_description *description);
void pmu_layouts_add_id(struct pmu_layouts *layouts, pmu_id event, uint64_t id);

// These give NULL for an unknown id. The pointer holds until an event is added.
const struct pmu_event_layout *pmu_layout_of_id(struct pmu_layouts *layouts, uint64_t id);

static inline const struct pmu_event_layout *pmu_layout_of_sample(struct pmu_layouts *layouts,
                                                                  struct pmu_span record)
{
    if (layouts->all.count <= 1)
        return layouts->all.count ? layouts->all.at : NULL;
    size_t at = layouts->all.at[0].at.id;
    if (at == 0 || record.size < at + sizeof(uint64_t))
        return NULL;
    return pmu_layout_of_id(layouts, pmu_load_u64(record.at + at, layouts->swapped));
}

// Splits a kernel record other than a sample into its body and what its trailer tells.
// Returns false if it is too short.
bool pmu_read_side_record(struct pmu_layouts *layouts, struct pmu_span bytes,
                          struct pmu_record *record);

uint64_t pmu_search_record_time(struct pmu_layouts *layouts, struct pmu_span record);

// The time by which to sort a kernel record, or 0 if it has none.
static inline uint64_t pmu_record_time(struct pmu_layouts *layouts, const char *record,
                                       struct pmu_record_header header, bool swapped)
{
    size_t at = layouts->shared_time_at;
    if (header.type == PERF_RECORD_SAMPLE && at && header.size >= at + sizeof(uint64_t))
        return pmu_load_u64(record + at, swapped);
    return pmu_search_record_time(layouts, pmu_span(record, header.size));
}
