#include "formats/read/perf/events.h"

#include <inttypes.h>
#include <limits.h>
#include <math.h>

#include "formats/read/importer.h"
#include "libtrace/kernel/off_cpu.h"
#include "libtrace/model/waits.h"
#include "libtrace/tracepoints/fields.h"

#define MAX_COPIED_STRINGS ((size_t)256 * 1024 * 1024)

enum update_kind {
    UPDATE_UNIT,
    UPDATE_SCALE,
    UPDATE_NAME,
};

void pmu_perf_events_deinit(struct pmu_perf_events *events)
{
    pmu_each (event, &events->all)
        pmu_vec_deinit(&event->ids);
    pmu_vec_deinit(&events->all);
    pmu_strings_deinit(&events->names);
    pmu_map_deinit(&events->name_of_pmu);
    pmu_map_deinit(&events->name_of_tracepoint);
    pmu_map_deinit(&events->format_of_tracepoint);
    pmu_map_deinit(&events->index_of_id);
}

static struct pmu_span keep(struct pmu_perf_events *events, struct pmu_span bytes)
{
    return pmu_strings_get(&events->names, pmu_strings_intern(&events->names, bytes));
}

struct pmu_error *pmu_perf_events_add(struct pmu_perf_events *events, struct pmu_span attr,
                                      struct pmu_span ids)
{
    events->id_count += ids.size / sizeof(uint64_t);
    if (events->all.count == PMU_PERF_MAX_EVENTS || events->id_count > PMU_PERF_MAX_IDS)
        return pmu_fail("more than the limit of %d events or %d event ids", PMU_PERF_MAX_EVENTS,
                        PMU_PERF_MAX_IDS);
    struct pmu_perf_event event = {.bytes = keep(events, attr),
                                   .attr = pmu_attr_read(attr, events->swapped)};
    for (struct pmu_cursor words = pmu_cursor(ids, events->swapped);
         words.left >= sizeof(uint64_t);) {
        uint64_t id = pmu_read_u64(&words);
        pmu_vec_push(&event.ids, id);
        *pmu_map_slot(&events->index_of_id, id) = events->all.count;
    }
    pmu_vec_push(&events->all, event);
    return NULL;
}

struct pmu_perf_event *pmu_perf_event_of(struct pmu_perf_events *events, uint64_t id)
{
    const uint64_t *index = pmu_map_find(&events->index_of_id, id);
    if (index)
        return &events->all.at[*index];
    return events->all.count == 1 ? events->all.at : NULL;
}

void pmu_perf_events_read_update(struct pmu_perf_events *events, struct pmu_cursor *body)
{
    uint64_t kind = pmu_read_u64(body);
    struct pmu_perf_event *event = pmu_perf_event_of(events, pmu_read_u64(body));
    if (event && kind == UPDATE_UNIT) {
        event->unit = keep(events, pmu_read_padded_text(body, body->left)).at;
    } else if (event && kind == UPDATE_NAME) {
        event->name = keep(events, pmu_read_padded_text(body, body->left)).at;
    } else if (event && kind == UPDATE_SCALE) {
        uint64_t bits = pmu_read_u64(body);
        memcpy(&event->scale, &bits, sizeof(bits));
        if (!isfinite(event->scale) || event->scale < 0)
            pmu_cursor_fail(body);
    }
}

void pmu_perf_events_read_names(struct pmu_perf_events *events, struct pmu_cursor *body)
{
    uint32_t count = pmu_read_u32(body);
    uint32_t attr_size = pmu_read_u32(body);
    for (uint32_t i = 0; i < count && !body->overrun; i++) {
        pmu_read_bytes(body, attr_size);
        uint32_t id_count = pmu_read_u32(body);
        struct pmu_span name = pmu_span_trim(pmu_perf_read_string(body));
        struct pmu_span ids = pmu_read_array(body, id_count, sizeof(uint64_t));
        struct pmu_perf_event *event = i < events->all.count ? &events->all.at[i] : NULL;
        if (ids.size)
            event = pmu_perf_event_of(events, pmu_load_u64(ids.at, body->swapped));
        if (event && !event->name && !body->overrun)
            event->name = keep(events, name).at;
    }
}

void pmu_perf_events_read_groups(struct pmu_perf_events *events, struct pmu_cursor *body)
{
    uint32_t group = 0;
    pmu_perf_repeat(body, pmu_read_u32(body))
    {
        pmu_perf_read_string(body);
        size_t leader = pmu_read_u32(body);
        size_t end = leader + pmu_read_u32(body);
        group++;
        for (size_t i = leader; i < end && i < events->all.count && !events->all.at[i].group; i++)
            events->all.at[i].group = group;
    }
}

void pmu_perf_events_read_pmus(struct pmu_perf_events *events, struct pmu_cursor *body)
{
    pmu_perf_repeat(body, pmu_read_u32(body))
    {
        uint32_t type = pmu_read_u32(body);
        uint32_t name = pmu_strings_intern(&events->names, pmu_perf_read_string(body));
        *pmu_map_slot(&events->name_of_pmu, type) = name;
    }
}

static void name_tracepoint(struct pmu_perf_events *events, uint64_t config, struct pmu_span name)
{
    uint32_t text = pmu_strings_intern(&events->names, name);
    *pmu_map_slot(&events->name_of_tracepoint, config) = text;
}

void pmu_perf_events_read_type(struct pmu_perf_events *events, struct pmu_span body)
{
    struct pmu_cursor cursor = pmu_cursor(body, events->swapped);
    uint64_t config = pmu_read_u64(&cursor);
    struct pmu_span name = pmu_read_padded_text(&cursor, cursor.left);
    if (pmu_span_contains(name, ":"))
        name_tracepoint(events, config, name);
}

struct tracepoint {
    uint64_t config;
    struct pmu_span format;
};

typedef PMU_VEC(struct tracepoint) tracepoint_vec;

// A format starts with the lines "name: sys_enter" and "ID: 21".
static void read_formats(struct pmu_perf_events *events, struct pmu_cursor *data,
                         struct pmu_span system, tracepoint_vec *found)
{
    pmu_perf_repeat(data, pmu_read_u32(data))
    {
        struct pmu_span format = pmu_read_bytes(data, pmu_read_u64(data)), name, id, rest;
        uint64_t config = 0;
        pmu_span_cut(format, '\n', &name, &rest);
        pmu_span_cut(rest, '\n', &id, &rest);
        if (!pmu_span_take(&name, "name: ") || !pmu_span_take(&id, "ID: ") ||
            !pmu_parse_u64(id, &config))
            continue;
        PMU_AUTO_FREE char *text =
            pmu_format("%.*s:%.*s", PMU_SPAN_ARGS(pmu_span_head(system, NAME_MAX)),
                       PMU_SPAN_ARGS(pmu_span_head(name, NAME_MAX)));
        name_tracepoint(events, config, pmu_span_of(text));
        pmu_vec_push(found, (struct tracepoint){config, format});
    }
}

void pmu_perf_events_read_tracing_data(struct pmu_perf_events *events, struct pmu_span data)
{
    if (!pmu_span_take(&data, "\027\010Dtracing"))
        return;
    struct pmu_cursor cursor = pmu_cursor(data, events->swapped);
    pmu_perf_read_terminated(&cursor); // the version
    pmu_read_bytes(&cursor, 6);        // the byte order, and the sizes of a long and a page
    for (int header = 0; header < 2; header++) {
        pmu_perf_read_terminated(&cursor);
        pmu_read_bytes(&cursor, pmu_read_u64(&cursor));
    }
    PMU_AUTO(pmu_free_at) tracepoint_vec found = {0};
    read_formats(events, &cursor, pmu_span_of("ftrace"), &found);
    pmu_perf_repeat(&cursor, pmu_read_u32(&cursor))
        read_formats(events, &cursor, pmu_perf_read_terminated(&cursor), &found);
    pmu_read_bytes(&cursor, pmu_read_u32(&cursor)); // the kernel's symbols
    struct pmu_span strings = pmu_read_bytes(&cursor, pmu_read_u32(&cursor));
    // Each format may get a copy of the strings.
    if (strings.size * found.count > MAX_COPIED_STRINGS)
        strings.size = 0;
    pmu_each (tracepoint, &found) {
        PMU_AUTO_BUFFER format = {0};
        pmu_put_tracepoint_format(&format, tracepoint->format, strings);
        uint32_t text = pmu_strings_intern(&events->names, pmu_buffer_span(&format));
        *pmu_map_slot(&events->format_of_tracepoint, tracepoint->config) = text;
    }
}

void pmu_perf_events_read_simpleperf_names(struct pmu_perf_events *events, struct pmu_span lines)
{
    // They are in the order of the events.
    pmu_each (event, &events->all) {
        struct pmu_span line, name, type_text, config_text;
        uint64_t type = 0, config = 0;
        pmu_span_cut(lines, '\n', &line, &lines);
        pmu_span_cut(line, ',', &name, &line);
        pmu_span_cut(line, ',', &type_text, &config_text);
        if (pmu_parse_u64(type_text, &type) && pmu_parse_u64(config_text, &config) &&
            type == event->attr.type && config == event->attr.config)
            event->name = keep(events, name).at;
    }
}

static const char *name_in(struct pmu_perf_events *events, struct pmu_map *map, uint64_t key)
{
    const uint64_t *name = pmu_map_find(map, key);
    return name ? pmu_strings_get(&events->names, (uint32_t)*name).at : NULL;
}

static void put_bit_names(struct pmu_buffer *text, const char *label, uint64_t bits,
                          const char *names)
{
    struct pmu_span rest = pmu_span_of(names);
    size_t start = text->count;
    for (unsigned bit = 0; bit < 64; bit++) {
        struct pmu_span name = pmu_span_take_word(&rest);
        if (!(bits >> bit & 1) || pmu_span_is(name, "-"))
            continue;
        pmu_put(text, text->count == start ? label : "|");
        if (name.size)
            pmu_put_span(text, name);
        else
            pmu_putf(text, "bit%u", bit);
    }
}

static void describe_attr(struct pmu_run *run, const struct pmu_perf_event *event)
{
    const struct pmu_attr *attr = &event->attr;
    PMU_AUTO_BUFFER text = {0};
    pmu_putf(&text, "type=%" PRIu32 " config=0x%" PRIx64, attr->type, attr->config);
    if (attr->config1)
        pmu_putf(&text, " config1=0x%" PRIx64, attr->config1);
    if (pmu_attr_precision(attr))
        pmu_putf(&text, " precise_ip=%u", pmu_attr_precision(attr));
    put_bit_names(&text, " sample_type=", attr->sample_type, PMU_SAMPLE_BIT_NAMES);
    put_bit_names(&text, " read_format=", attr->read_format, PMU_READ_BIT_NAMES);
    put_bit_names(&text, " branch_sample_type=", attr->branch_filter, PMU_BRANCH_BIT_NAMES);
    put_bit_names(
        &text, " flags=", attr->flags,
        "disabled inherit pinned exclusive exclude_user exclude_kernel exclude_hv "
        "exclude_idle mmap comm freq inherit_stat enable_on_exec task watermark - - "
        "mmap_data sample_id_all exclude_host exclude_guest exclude_callchain_kernel "
        "exclude_callchain_user mmap2 comm_exec use_clockid context_switch write_backward "
        "namespaces ksymbol bpf_event aux_output cgroup text_poke build_id inherit_thread "
        "remove_on_exec sigtrap defer_callchain defer_output");
    const char *name = pmu_text(&run->catalog, run->catalog.events.at[event->id].name);
    PMU_AUTO_FREE char *key = pmu_format("attr(%s)", name);
    pmu_run_set_fact(run, key, "%s", pmu_buffer_text(&text));
}

// Warns of the ways to record that leave an event's total unknown.
static void check_sampling(struct pmu_run *run, const struct pmu_perf_event *event)
{
    const struct pmu_event *defined = &run->catalog.events.at[event->id];
    const char *name = pmu_text(&run->catalog, defined->name);
    if (defined->kind != PMU_EVENT_SAMPLED ||
        (event->attr.type == PERF_TYPE_SOFTWARE && event->attr.config == PERF_COUNT_SW_DUMMY))
        return;
    if (pmu_attr_has(&event->attr, PMU_ATTR_WRITE_BACKWARD))
        pmu_warn_of_overwriting(run, name);
    if (defined->frequency && !(defined->fields & PMU_FIELD(PERIOD)))
        pmu_run_warn(run,
                     "%s was sampled at a frequency without periods, so its total is the number "
                     "of samples and its shares may be skewed; record with -c, or without "
                     "--no-period",
                     name);
}

void pmu_perf_events_define(struct pmu_perf_events *events, struct pmu_kernel_decoder *decoder,
                            struct pmu_run *run)
{
    if (events->defined == events->all.count)
        return;
    struct pmu_map groups_with_counters = {0};
    pmu_each (event, &events->all)
        if (event->group && event->attr.branch_filter & PMU_BRANCH_FILTER_COUNTERS)
            pmu_map_slot(&groups_with_counters, event->group);
    for (; events->defined < events->all.count; events->defined++) {
        struct pmu_perf_event *event = &events->all.at[events->defined];
        if (!event->name && event->attr.type == PERF_TYPE_TRACEPOINT)
            event->name = name_in(events, &events->name_of_tracepoint, event->attr.config);
        struct pmu_event_description description = {
            .attr = event->bytes,
            .name = event->name,
            .pmu = name_in(events, &events->name_of_pmu, pmu_attr_pmu_type(&event->attr)),
            .unit = events->are_counted ? event->unit : NULL, // periods are not scaled
            .group = event->group,
            .is_counted = events->are_counted,
            .group_has_branch_counters = pmu_map_find(&groups_with_counters, event->group),
            .ids = event->ids.at,
            .id_count = event->ids.count,
        };
        if (!events->are_counted && event->attr.type == PERF_TYPE_SOFTWARE &&
            event->attr.config <= PERF_COUNT_SW_TASK_CLOCK)
            description.unit = "ns";
        if (!events->are_counted && event->attr.type == PERF_TYPE_TRACEPOINT)
            description.format = name_in(events, &events->format_of_tracepoint, event->attr.config);
        event->id = pmu_kernel_decoder_add_event(decoder, &description);
        describe_attr(run, event);
        check_sampling(run, event);
    }
    pmu_map_deinit(&groups_with_counters);
}

// Whether the event has a sample for each switch, in the thread that stops.
static bool samples_switches(const struct pmu_perf_event *event)
{
    const struct pmu_attr *attr = &event->attr;
    bool is_switch = attr->type == PERF_TYPE_SOFTWARE
                         ? attr->config == PERF_COUNT_SW_CONTEXT_SWITCHES
                         : event->name && strcmp(event->name, "sched:sched_switch") == 0;
    return is_switch && attr->period == 1 && !pmu_attr_has(attr, PMU_ATTR_FREQUENCY) &&
           !pmu_attr_has(attr, PMU_ATTR_EXCLUDE_KERNEL);
}

// A recording of whole CPUs has an id for each. A thread may have run on one that was left out.
static bool lacks_cpus(const struct pmu_run *run, size_t ids)
{
    uint64_t is_system_wide = 0, cpus = 0;
    pmu_run_fact_u64(run, PMU_FACT_SYSTEM_WIDE, &is_system_wide);
    return is_system_wide && pmu_run_fact_u64(run, PMU_FACT_CPUS, &cpus) && ids && ids < cpus;
}

void pmu_perf_events_derive_off_cpu(struct pmu_perf_events *events,
                                    struct pmu_kernel_decoder *decoder, struct pmu_run *run,
                                    bool is_requested)
{
    const uint64_t needed = PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
    struct pmu_off_cpu_options options = {0};
    bool has_switches = false;
    size_t ids = 0;
    pmu_each (event, &events->all) {
        const struct pmu_attr *attr = &event->attr;
        // An overwritten ring has gaps that no record tells of.
        if ((attr->sample_type & needed) != needed || !pmu_attr_has(attr, PMU_ATTR_SAMPLE_ID_ALL) ||
            pmu_attr_has(attr, PMU_ATTR_WRITE_BACKWARD) ||
            (event->name && strcmp(event->name, PMU_OFF_CPU_EVENT) == 0))
            return;
        if (pmu_attr_has(attr, PMU_ATTR_CONTEXT_SWITCH)) {
            has_switches = true;
            ids += event->ids.count;
        }
        if (samples_switches(event) &&
            (!options.source || attr->sample_type & PERF_SAMPLE_CALLCHAIN))
            options.source = event->id;
    }
    if (has_switches && !events->are_counted && !lacks_cpus(run, ids) &&
        (options.source || is_requested))
        pmu_off_cpu_start(pmu_kernel_decoder_off_cpu(decoder), options);
}
