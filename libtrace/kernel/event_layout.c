#include "libtrace/kernel/event_layout.h"

#include "libtrace/kernel/side_records.h"

enum {
    TRAILER_PARTS = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID |
                    PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER,
    HEAD_PARTS = TRAILER_PARTS | PERF_SAMPLE_IP | PERF_SAMPLE_ADDR | PERF_SAMPLE_PERIOD,
};

void pmu_layouts_deinit(struct pmu_layouts *layouts)
{
    pmu_vec_deinit(&layouts->all);
    pmu_map_deinit(&layouts->index_of_id);
    pmu_map_deinit(&layouts->uses_of_name);
}

static pmu_fields fields_of(const struct pmu_attr *attr)
{
    static const struct {
        uint64_t parts;
        pmu_fields fields;
    } sources[] = {
        {PERF_SAMPLE_IP, PMU_FIELD(LOCATION)},
        {PERF_SAMPLE_TID, PMU_FIELD(THREAD)},
        {PERF_SAMPLE_TIME, PMU_FIELD(TIME)},
        {PERF_SAMPLE_ADDR, PMU_FIELD(DATA_ADDRESS) | PMU_FIELD(DATA_LOCATION)},
        {PERF_SAMPLE_READ, PMU_FIELD(READ)},
        {PERF_SAMPLE_CALLCHAIN, PMU_FIELD(CHAIN)},
        {PERF_SAMPLE_ID | PERF_SAMPLE_IDENTIFIER, PMU_FIELD(ID)},
        {PERF_SAMPLE_CPU, PMU_FIELD(CPU)},
        {PERF_SAMPLE_PERIOD, PMU_FIELD(PERIOD)},
        {PERF_SAMPLE_STREAM_ID, PMU_FIELD(STREAM_ID)},
        {PERF_SAMPLE_RAW, PMU_FIELD(RAW)},
        {PERF_SAMPLE_BRANCH_STACK, PMU_BRANCH_FIELDS},
        {PERF_SAMPLE_REGS_USER, PMU_FIELD(USER_REGISTERS)},
        {PERF_SAMPLE_STACK_USER, PMU_FIELD(STACK)},
        {PERF_SAMPLE_WEIGHT_TYPE, PMU_FIELD(LATENCY)},
        {PERF_SAMPLE_WEIGHT_STRUCT, PMU_FIELD(INSN_LATENCY) | PMU_FIELD(RETIRE_LATENCY)},
        {PERF_SAMPLE_DATA_SRC, PMU_FIELD(DATA_SOURCE)},
        {PERF_SAMPLE_TRANSACTION, PMU_FIELD(TRANSACTION)},
        {PERF_SAMPLE_REGS_INTR, PMU_FIELD(INTR_REGISTERS)},
        {PERF_SAMPLE_PHYS_ADDR, PMU_FIELD(PHYSICAL_ADDRESS)},
        {PERF_SAMPLE_AUX, PMU_FIELD(AUX)},
        {PERF_SAMPLE_CGROUP, PMU_FIELD(CGROUP)},
        {PERF_SAMPLE_DATA_PAGE_SIZE, PMU_FIELD(DATA_PAGE_SIZE)},
        {PERF_SAMPLE_CODE_PAGE_SIZE, PMU_FIELD(CODE_PAGE_SIZE)},
    };
    pmu_fields fields = PMU_FIELD(EVENT) | PMU_FIELD(FLAGS);
    for (size_t i = 0; i < PMU_COUNT_OF(sources); i++)
        if (attr->sample_type & sources[i].parts)
            fields |= sources[i].fields;
    bool has_deltas = attr->sample_type & PERF_SAMPLE_READ && attr->read_format & PERF_FORMAT_ID;
    if (has_deltas || (attr->period && !pmu_attr_has(attr, PMU_ATTR_FREQUENCY)))
        fields |= PMU_FIELD(PERIOD);
    if (fields & PMU_BRANCH_FIELDS && attr->branch_filter & PERF_SAMPLE_BRANCH_HW_INDEX)
        fields |= PMU_FIELD(BRANCH_INDEX);
    return fields;
}

static uint8_t place(struct pmu_event_layout *layout, uint64_t part)
{
    if (!(layout->attr.sample_type & part))
        return 0;
    layout->head_size += sizeof(uint64_t);
    return (uint8_t)(layout->head_size - sizeof(uint64_t));
}

static void place_head(struct pmu_event_layout *layout)
{
    layout->head_size = PMU_RECORD_HEADER_SIZE;
    uint8_t identifier = place(layout, PERF_SAMPLE_IDENTIFIER);
    layout->at.ip = place(layout, PERF_SAMPLE_IP);
    layout->at.thread = place(layout, PERF_SAMPLE_TID);
    layout->at.time = place(layout, PERF_SAMPLE_TIME);
    layout->at.address = place(layout, PERF_SAMPLE_ADDR);
    uint8_t id = place(layout, PERF_SAMPLE_ID);
    layout->at.id = identifier ? identifier : id;
    layout->at.stream_id = place(layout, PERF_SAMPLE_STREAM_ID);
    layout->at.cpu = place(layout, PERF_SAMPLE_CPU);
    layout->at.period = place(layout, PERF_SAMPLE_PERIOD);
    layout->has_tail = layout->attr.sample_type & ~(uint64_t)HEAD_PARTS;
}

static pmu_id intern_optional(struct pmu_catalog *catalog, const char *text)
{
    return text ? pmu_intern_text(catalog, text) : 0;
}

static pmu_id name_event(struct pmu_layouts *layouts, struct pmu_catalog *catalog,
                         const struct pmu_event_description *description,
                         const struct pmu_attr *attr)
{
    PMU_AUTO_BUFFER name = {0};
    if (!description->name || !*description->name)
        pmu_attr_put_name(&name, attr, description->pmu);
    else if (description->pmu && pmu_attr_names_core_type(attr) && !strchr(description->name, '/'))
        pmu_putf(&name, "%s/%s/", description->pmu, description->name); // perf left it out
    else
        pmu_put(&name, description->name);
    // A counted event keeps its name, since that is how its repeats in other groups are known.
    for (;;) {
        pmu_id id = pmu_intern(catalog, pmu_buffer_span(&name));
        uint64_t uses = description->is_counted ? 1 : ++*pmu_map_slot(&layouts->uses_of_name, id);
        if (uses == 1)
            return id;
        pmu_put_char(&name, '#');
        pmu_put_decimal(&name, uses);
    }
}

static void define_event(struct pmu_layouts *layouts, struct pmu_catalog *catalog,
                         const struct pmu_event_description *description,
                         struct pmu_event_layout *layout)
{
    const struct pmu_attr *attr = &layout->attr;
    bool has_frequency = pmu_attr_has(attr, PMU_ATTR_FREQUENCY);
    PMU_AUTO_BUFFER bytes = {0};
    pmu_attr_put_little_endian(&bytes, description->attr, layouts->swapped);
    struct pmu_event event = {
        .fields = layout->fields,
        .period = has_frequency ? 0 : attr->period,
        .frequency = has_frequency ? attr->period : 0,
        .branch_filter = attr->branch_filter,
        .user_registers = attr->user_registers,
        .intr_registers = attr->intr_registers,
        .group = description->group,
        .kind = description->is_counted ? PMU_EVENT_COUNTED : PMU_EVENT_SAMPLED,
    };
    event.name = name_event(layouts, catalog, description, attr);
    event.pmu = intern_optional(catalog, description->pmu);
    event.unit = intern_optional(catalog, description->unit);
    event.format = intern_optional(catalog, description->format);
    event.attr = pmu_intern(catalog, pmu_buffer_span(&bytes));
    layout->fixed_period = event.period ? event.period : 1;
    layout->event = (pmu_id)catalog->events.count;
    pmu_vec_push(&catalog->events, event);
}

pmu_id pmu_layouts_add(struct pmu_layouts *layouts, struct pmu_run *run,
                       const struct pmu_event_description *description)
{
    struct pmu_event_layout layout = {.attr = pmu_attr_read(description->attr, layouts->swapped)};
    place_head(&layout);
    layout.has_branch_counters = description->group_has_branch_counters ||
                                 layout.attr.branch_filter & PMU_BRANCH_FILTER_COUNTERS;
    layout.ibs = pmu_ibs_kind_of(&layout.attr, description->pmu, pmu_run_fact(run, PMU_FACT_CPUID));
    layout.fields = fields_of(&layout.attr) | pmu_ibs_fields(layout.ibs);
    if (layout.fields & PMU_BRANCH_FIELDS && layout.has_branch_counters)
        layout.fields |= PMU_FIELD(BRANCH_COUNTERS);
    if (description->is_counted)
        layout.fields = 0;
    layout.is_plain = !layouts->swapped && !layout.has_tail && layout.at.ip && layout.at.thread &&
                      layout.at.time && layout.fields && !(layout.fields & ~PMU_PLAIN_FIELDS);
    define_event(layouts, &run->catalog, description, &layout);

    if (layouts->all.count == 0) {
        layouts->is_ordered = layout.at.time && pmu_attr_has(&layout.attr, PMU_ATTR_SAMPLE_ID_ALL);
        layouts->shared_time_at = layouts->is_ordered ? layout.at.time : 0;
    } else if (layouts->shared_time_at != layout.at.time) {
        layouts->shared_time_at = 0;
    }
    pmu_vec_push(&layouts->all, layout);
    for (size_t i = 0; i < description->id_count; i++)
        *pmu_map_slot(&layouts->index_of_id, description->ids[i]) = layouts->all.count - 1;
    return layout.event;
}

void pmu_layouts_add_id(struct pmu_layouts *layouts, pmu_id event, uint64_t id)
{
    for (size_t i = 0; i < layouts->all.count; i++)
        if (layouts->all.at[i].event == event)
            *pmu_map_slot(&layouts->index_of_id, id) = i;
}

const struct pmu_event_layout *pmu_layout_of_id(struct pmu_layouts *layouts, uint64_t id)
{
    const uint64_t *index = pmu_map_find(&layouts->index_of_id, id);
    if (index)
        return &layouts->all.at[*index];
    // Records that perf made up have id 0.
    return layouts->all.count == 1 || (id == 0 && layouts->all.count) ? layouts->all.at : NULL;
}

static size_t size_of_parts(uint64_t parts)
{
    return (size_t)__builtin_popcountll(parts) * sizeof(uint64_t);
}

static const struct pmu_event_layout *layout_of_trailer(struct pmu_layouts *layouts,
                                                        struct pmu_span body)
{
    const struct pmu_event_layout *first = layouts->all.at;
    if (layouts->all.count == 1 || !first->at.id)
        return first;
    uint64_t parts = first->attr.sample_type;
    uint64_t from_id = PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU;
    size_t back = size_of_parts(parts & PERF_SAMPLE_IDENTIFIER ? 1 : parts & from_id);
    if (body.size < back)
        return first;
    return pmu_layout_of_id(layouts, pmu_load_u64(body.at + body.size - back, layouts->swapped));
}

bool pmu_read_side_record(struct pmu_layouts *layouts, struct pmu_span bytes,
                          struct pmu_record *record)
{
    struct pmu_record_header header = pmu_load_header(bytes.at, layouts->swapped);
    struct pmu_span body = pmu_span_after(bytes, PMU_RECORD_HEADER_SIZE);
    *record = pmu_plain_record(header.type, header.misc, body);
    const struct pmu_event_layout *first = layouts->all.at;
    if (!first || !pmu_attr_has(&first->attr, PMU_ATTR_SAMPLE_ID_ALL))
        return true;
    const struct pmu_event_layout *layout = layout_of_trailer(layouts, body);
    uint64_t parts = (layout ? layout : first)->attr.sample_type & TRAILER_PARTS;
    if (body.size < size_of_parts(parts))
        return false;
    record->event = layout ? layout->event : 0;
    record->body.size -= size_of_parts(parts);
    struct pmu_cursor trailer =
        pmu_cursor(pmu_span_after(body, record->body.size), layouts->swapped);
    if (parts & PERF_SAMPLE_TID) {
        record->pid = pmu_read_u32(&trailer);
        record->tid = pmu_read_u32(&trailer);
    }
    if (parts & PERF_SAMPLE_TIME)
        record->time = pmu_read_u64(&trailer);
    if (parts & PERF_SAMPLE_ID)
        record->id = pmu_read_u64(&trailer);
    if (parts & PERF_SAMPLE_STREAM_ID)
        record->stream_id = pmu_read_u64(&trailer);
    if (parts & PERF_SAMPLE_CPU) {
        record->cpu = pmu_read_u32(&trailer);
        pmu_read_u32(&trailer);
    }
    if (parts & PERF_SAMPLE_IDENTIFIER)
        record->id = pmu_read_u64(&trailer);
    return true;
}

uint64_t pmu_search_record_time(struct pmu_layouts *layouts, struct pmu_span record)
{
    if (!layouts->is_ordered)
        return 0;
    if (pmu_load_header(record.at, layouts->swapped).type != PERF_RECORD_SAMPLE) {
        struct pmu_record side;
        return pmu_read_side_record(layouts, record, &side) ? side.time : 0;
    }
    const struct pmu_event_layout *layout = pmu_layout_of_sample(layouts, record);
    if (!layout || !layout->at.time || record.size < layout->head_size)
        return 0;
    return pmu_load_u64(record.at + layout->at.time, layouts->swapped);
}
