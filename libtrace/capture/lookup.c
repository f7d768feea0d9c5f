#include "libtrace/capture/lookup.h"

#include <linux/hw_breakpoint.h>

#include "libtrace/capture/event_list.h"
#include "libtrace/capture/pfm.h"
#include "libtrace/capture/terms.h"

struct lookup {
    struct pmu_selectors *selection;
    const struct pmu_machine *machine;
    const char *name;
    struct pmu_span terms;
    size_t first; // of the selectors that it adds
};

static struct pmu_selector blank_selector(const struct pmu_device *device)
{
    return (struct pmu_selector){
        .attr = {.type = device ? device->type : 0,
                 .size = sizeof(struct perf_event_attr),
                 .exclude_guest = !device || device->is_core},
        .device = device,
    };
}

// Applies the terms, and adds the selector under its name as typed. Where that would not tell the
// core types of a hybrid CPU apart, the name becomes a term of the PMU.
static struct pmu_error *add(const struct lookup *lookup, struct pmu_selector selector,
                             const char *name, struct pmu_span terms)
{
    struct pmu_selectors *selection = lookup->selection;
    const struct pmu_device *device = selector.device;
    struct pmu_span typed = lookup->terms;
    bool is_of_core_type = device && device->is_core && lookup->machine->core_count > 1;
    if (is_of_core_type && pmu_device_matches(device, name))
        selector.name =
            pmu_arena_format(&selection->arena, "%s/%.*s/", device->name, PMU_SPAN_ARGS(terms));
    else if (is_of_core_type)
        selector.name =
            pmu_arena_format(&selection->arena, "%s/%s%s%.*s/", device->name, name,
                             typed.size ? "," : "", (int)typed.size, typed.at ? typed.at : "");
    else if (typed.at)
        selector.name = pmu_arena_format(&selection->arena, "%s/%.*s/", name, PMU_SPAN_ARGS(typed));
    else
        selector.name = pmu_arena_format(&selection->arena, "%s", name);
    selector.is_continuation = device && device->is_shared && selection->count > lookup->first;
    selector.is_optional = selection->adds_optional;
    PMU_TRY(pmu_apply_terms(&selector, terms, lookup->machine, &selection->arena));
    pmu_vec_push(selection, selector);
    return NULL;
}

static void apply_pfm_encoding(struct pmu_selector *selector,
                               const struct perf_event_attr *encoding)
{
    struct perf_event_attr *attr = &selector->attr;
    attr->config = encoding->config;
    attr->config1 = encoding->config1;
    attr->exclude_user = encoding->exclude_user;
    attr->exclude_kernel = encoding->exclude_kernel;
    attr->exclude_hv = selector->has_levels = encoding->exclude_user || encoding->exclude_kernel;
    attr->exclude_host = encoding->exclude_host;
    attr->exclude_guest &= encoding->exclude_guest;
}

static struct pmu_error *try_generic(const struct lookup *lookup)
{
    struct pmu_selector generic = blank_selector(NULL);
    uint64_t raw = 0;
    if (pmu_parse_raw_event(lookup->name, &raw)) {
        generic.attr.type = PERF_TYPE_RAW;
        generic.attr.config = raw;
    } else if (!pmu_find_generic_event(lookup->name, &generic.attr, &generic.timer)) {
        return NULL;
    }
    if (generic.attr.type == PERF_TYPE_SOFTWARE)
        return add(lookup, generic, lookup->name, lookup->terms);
    pmu_each (device, &lookup->machine->devices) {
        struct pmu_selector selector = generic;
        pmu_bind_to_core(&selector, lookup->machine, device);
        if (device->is_core)
            PMU_TRY(add(lookup, selector, lookup->name, lookup->terms));
    }
    return NULL;
}

// Our own tables come before libpfm4's.
static struct pmu_error *try_vendors(const struct lookup *lookup)
{
    pmu_each (device, &lookup->machine->devices) {
        struct pmu_selector selector = blank_selector(device);
        struct perf_event_attr encoding;
        if (!device->is_core)
            continue;
        if (!pmu_find_vendor_event(&selector, lookup->machine, lookup->name)) {
            if (!pmu_pfm_find(lookup->machine->model, device->name, lookup->name, &encoding))
                continue;
            apply_pfm_encoding(&selector, &encoding);
        }
        PMU_TRY(add(lookup, selector, lookup->name, lookup->terms));
    }
    return NULL;
}

static struct pmu_error *try_device(const struct lookup *lookup)
{
    const struct pmu_machine *machine = lookup->machine;
    pmu_each (device, &machine->devices)
        if (lookup->terms.at && pmu_device_matches(device, lookup->name))
            PMU_TRY(add(lookup, blank_selector(device), lookup->name, lookup->terms));
    return NULL;
}

static struct pmu_error *try_alias(const struct lookup *lookup)
{
    struct pmu_span typed = lookup->terms.at ? lookup->terms : pmu_span_of("");
    PMU_AUTO_FREE char *terms = pmu_format("%s,%.*s", lookup->name, PMU_SPAN_ARGS(typed));
    pmu_each (device, &lookup->machine->devices)
        if (pmu_device_has_alias(device, lookup->name))
            PMU_TRY(add(lookup, blank_selector(device), lookup->name, pmu_span_of(terms)));
    return NULL;
}

// libpfm4's PMU::EVENT, whose PMU need not be a core's.
static struct pmu_error *try_qualified(const struct lookup *lookup)
{
    struct perf_event_attr encoding;
    if (!pmu_pfm_find(NULL, NULL, lookup->name, &encoding))
        return NULL;
    struct pmu_selector selector = blank_selector(NULL);
    pmu_each (device, &lookup->machine->devices)
        if (device->type == encoding.type)
            selector = blank_selector(device);
    selector.attr.type = encoding.type;
    apply_pfm_encoding(&selector, &encoding);
    return add(lookup, selector, lookup->name, lookup->terms);
}

// mem:ADDRESS[/LENGTH][:ACCESS]
static struct pmu_error *try_breakpoint(const struct lookup *lookup)
{
    struct pmu_span rest = pmu_span_of(lookup->name), place, access, address, length;
    if (!pmu_span_take(&rest, "mem:"))
        return NULL;
    if (!pmu_span_cut(rest, ':', &place, &access))
        access = pmu_span_of("rw");
    bool is_code = pmu_span_is(access, "x");
    uint64_t start = 0, size = is_code ? sizeof(long) : HW_BREAKPOINT_LEN_4;
    bool has_length = pmu_span_cut(place, '/', &address, &length);
    bool is_data = pmu_span_is_one_of(access, "r w rw");
    if (!pmu_parse_number(address, &start) || (has_length && !pmu_parse_u64(length, &size)) ||
        !(is_code || is_data))
        return pmu_misuse("a breakpoint is mem:ADDRESS[/LENGTH][:r|w|rw|x]");
    struct pmu_selector selector = blank_selector(NULL);
    selector.attr.type = PERF_TYPE_BREAKPOINT;
    selector.attr.bp_addr = start;
    selector.attr.bp_len = size;
    selector.attr.bp_type = (is_code ? HW_BREAKPOINT_X : 0U) |
                            (pmu_span_contains(access, "r") ? HW_BREAKPOINT_R : 0U) |
                            (pmu_span_contains(access, "w") ? HW_BREAKPOINT_W : 0U);
    return add(lookup, selector, lookup->name, lookup->terms);
}

static struct pmu_error *try_tracepoints(const struct lookup *lookup)
{
    struct pmu_span before, events;
    if (!pmu_span_cut(pmu_span_of(lookup->name), ':', &before, &events))
        return NULL;
    PMU_AUTO_FREE char *systems = pmu_span_copy(before);
    struct pmu_selector selector = blank_selector(NULL);
    uint64_t raw = 0;
    if (pmu_find_generic_event(systems, &selector.attr, &selector.timer) ||
        pmu_parse_raw_event(systems, &raw))
        return pmu_misuse(PMU_NOT_MODIFIERS, PMU_SPAN_ARGS(events));
    PMU_AUTO(pmu_event_list_deinit) struct pmu_event_list found = {0};
    PMU_TRY(pmu_find_tracepoints(lookup->machine, systems, events.size ? events.at : "", &found));
    selector.attr.type = PERF_TYPE_TRACEPOINT;
    pmu_each (tracepoint, &found) {
        selector.attr.config = tracepoint->id;
        PMU_AUTO_BUFFER format = {0};
        pmu_put_host_format(&format, lookup->machine, tracepoint->name);
        selector.format = pmu_arena_copy(&lookup->selection->arena, pmu_buffer_span(&format)).at;
        PMU_TRY(add(lookup, selector, tracepoint->name, lookup->terms));
    }
    return NULL;
}

static struct pmu_error *unknown_event(const struct lookup *lookup)
{
    const struct pmu_machine *machine = lookup->machine;
    PMU_AUTO(pmu_event_list_deinit) struct pmu_event_list known = {0};
    pmu_list_events(machine, strchr(lookup->name, ':') != NULL, &known);
    struct pmu_suggestion suggestion = {.typed = lookup->name};
    pmu_each (event, &known)
        pmu_suggestion_offer(&suggestion, event->name);

    if (lookup->terms.at)
        pmu_each (device, &machine->devices)
            pmu_suggestion_offer(&suggestion, device->name);
    PMU_AUTO_FREE char *hint = pmu_suggestion_text(&suggestion);
    // A model brings its vendor's events, but not its PMUs.
    return pmu_misuse("%s has no such %s (see --list)%s%s%s",
                      machine->model && !lookup->terms.at ? machine->model : "this machine",
                      lookup->terms.at ? "PMU or event" : "event",
                      machine->core_count || suggestion.best
                          ? ""
                          : ", and sysfs shows no hardware PMU, as is usual in a virtual machine",
                      PMU_WITH_PFM ? "" : ", and this build lacks libpfm4, which knows more", hint);
}

struct pmu_error *pmu_look_up_event(struct pmu_selectors *selection,
                                    const struct pmu_machine *machine, const char *name,
                                    struct pmu_span terms)
{
    static struct pmu_error *(*const ways[])(const struct lookup *) = {
        try_device,    try_generic, try_breakpoint,  try_alias,
        try_qualified, try_vendors, try_tracepoints,
    };
    struct lookup lookup = {selection, machine, name, terms, selection->count};
    for (size_t i = 0; i < PMU_COUNT_OF(ways); i++) {
        PMU_TRY(ways[i](&lookup));
        if (selection->count > lookup.first)
            return NULL;
    }
    if (!selection->adds_optional)
        return unknown_event(&lookup);
    struct pmu_selector unknown = blank_selector(NULL);
    pmu_mark_unknown(&unknown);
    return add(&lookup, unknown, name, terms);
}
