#include "libtrace/capture/terms.h"

#include <inttypes.h>

#include "libtrace/capture/sample_options.h"
#include "libtrace/model/event_name.h"

enum {
    CONFIG_BITS = 64,
};

struct term_context {
    struct pmu_selector *selector;
    const struct pmu_machine *machine;
    struct pmu_arena *arena;
    struct pmu_span typed; // all the terms that the user gave
    bool is_in_alias;
};

struct term {
    const char *name;
    struct pmu_span value; // "1" if it has none
    bool has_value;
};

void pmu_bind_to_core(struct pmu_selector *selector, const struct pmu_machine *machine,
                      const struct pmu_device *core)
{
    selector->device = core;
    if (machine->core_count < 2)
        return;
    if (selector->attr.type == PERF_TYPE_RAW)
        selector->attr.type = core->type;
    else
        selector->attr.config |= (uint64_t)core->type << PMU_CORE_TYPE_SHIFT;
}

bool pmu_find_vendor_event(struct pmu_selector *selector, const struct pmu_machine *machine,
                           const char *name)
{
    const struct pmu_vendor_events *vendor = &machine->vendor;
    const struct pmu_device *core = selector->device;
    if (!vendor->find || !vendor->find(vendor->context, core->name, name, &selector->attr))
        return false;
    selector->attr.type = core->type;
    return true;
}

static __u64 *config_word(struct perf_event_attr *attr, struct pmu_span name)
{
    if (pmu_span_is(name, "config"))
        return &attr->config;
    if (pmu_span_is(name, "config1"))
        return &attr->config1;
    return pmu_span_is(name, "config2") ? &attr->config2 : NULL;
}

static struct pmu_error *term_number(const struct term *term, uint64_t least, uint64_t most,
                                     uint64_t *value)
{
    if (!pmu_parse_number(term->value, value) || *value < least || *value > most)
        return pmu_misuse("%s takes a number from %" PRIu64 " to %" PRIu64 ", not '%.*s'",
                          term->name, least, most, PMU_SPAN_ARGS(term->value));
    return NULL;
}

// Spreads the value over the bits that a format such as "config:0-7,32-35" names, lowest first.
static struct pmu_error *apply_format(struct perf_event_attr *attr, const struct term *term,
                                      const char *format)
{
    struct pmu_span word_name, ranges;
    pmu_span_cut(pmu_span_of(format), ':', &word_name, &ranges);
    __u64 *word = config_word(attr, word_name);
    PMU_AUTO(pmu_free_at) pmu_u32_vec bits = {0};
    if (!word || !pmu_parse_ranges(ranges, CONFIG_BITS, &bits))
        return pmu_fail("the format of %s, '%s', is not supported", term->name, format);
    uint64_t value = 0;
    PMU_TRY(term_number(term, 0, UINT64_MAX >> (CONFIG_BITS - bits.count), &value));
    pmu_each (bit, &bits) {
        *word = (*word & ~(1ULL << *bit)) | (value & 1) << *bit;
        value >>= 1;
    }
    return NULL;
}

// The terms that are perf's own, and no PMU's.
#define PERF_TERMS "period freq name call-graph stack-size branch_type max-stack cpu"

// cpu= names a CPU, a range of them, or a PMU for the CPUs that it covers. It may be repeated.
static struct pmu_error *apply_cpus(const struct term_context *context, struct pmu_span value)
{
    struct pmu_selector *selector = context->selector;
    const struct pmu_machine *machine = context->machine;
    PMU_AUTO(pmu_free_at) pmu_u32_vec listed = {0};
    const pmu_u32_vec *named = pmu_parse_ranges(value, PMU_MAX_CPUS, &listed) ? &listed : NULL;
    pmu_each (device, &machine->devices)
        if (pmu_span_is(value, device->name))
            named = device->cpus.count ? &device->cpus : &machine->online;
    pmu_u32_vec cpus = {pmu_arena_alloc(context->arena, machine->online.count * sizeof(*cpus.at))};
    bool has_any = false;
    pmu_each (cpu, &machine->online) {
        bool is_named = named && pmu_numbers_have(named, *cpu);
        has_any |= is_named;
        if (is_named || pmu_numbers_have(&selector->cpus, *cpu))
            cpus.at[cpus.count++] = *cpu;
    }
    selector->cpus = cpus;
    if (!has_any && !selector->is_optional)
        return pmu_misuse("cpu takes an online CPU, a range, or a PMU such as cpu_atom, not '%.*s'",
                          PMU_SPAN_ARGS(value));
    if (!has_any)
        pmu_mark_unknown(selector);
    return NULL;
}

static struct pmu_error *apply_perf_term(struct term_context *context, const struct term *term)
{
    struct pmu_selector *selector = context->selector;
    struct pmu_span key = pmu_span_of(term->name), value = term->value;
    uint64_t number = 0;
    if (pmu_span_is(key, "call-graph"))
        return pmu_parse_call_graph_mode(value, &selector->call_graph);
    if (pmu_span_is(key, "cpu"))
        return apply_cpus(context, term->has_value ? value : pmu_span_of(""));
    if (pmu_span_is(key, "stack-size"))
        return pmu_parse_stack_size(value, &selector->stack_size);
    if (pmu_span_is(key, "branch_type")) {
        PMU_TRY(pmu_parse_branch_filter(value, &number));
        selector->attr.branch_sample_type = number;
    } else if (pmu_span_is(key, "max-stack")) {
        PMU_TRY(term_number(term, 1, UINT16_MAX, &number));
        selector->attr.sample_max_stack = (uint16_t)number;
    } else if (pmu_span_is(key, "name")) {
        if (value.size >= 2 && value.at[0] == '\'' && pmu_span_ends(value, "'"))
            value = pmu_span(value.at + 1, value.size - 2);
        if (!term->has_value || value.size == 0)
            return pmu_misuse("name needs a value");
        selector->name = pmu_arena_copy(context->arena, value).at;
        selector->has_own_name = true;
    } else {
        PMU_TRY(term_number(term, 1, INT64_MAX, &number));
        selector->attr.freq = pmu_span_is(key, "freq");
        selector->attr.sample_period = number;
    }
    return NULL;
}

static struct pmu_error *apply_list(struct term_context *context, struct pmu_span terms);

static struct pmu_error *apply_alias(const struct term_context *context, const char *name,
                                     const char *terms)
{
    struct pmu_selector *selector = context->selector;
    const char *folder = selector->device->path;
    PMU_AUTO_FREE char *scale = pmu_sysfs_text("%s/events/%s.scale", folder, name);
    PMU_AUTO_FREE char *unit = pmu_sysfs_text("%s/events/%s.unit", folder, name);
    if (scale && !pmu_parse_real(pmu_span_of(scale), &selector->scale))
        return pmu_fail("%s/events/%s.scale does not hold a number", folder, name);
    if (unit)
        selector->unit = pmu_arena_format(context->arena, "%s", unit);
    struct term_context inner = *context;
    inner.is_in_alias = true;
    return apply_list(&inner, pmu_span_of(terms));
}

// A term without a value may name an event of a core PMU in any of the usual ways.
static bool apply_core_event(const struct term_context *context, const char *name)
{
    struct pmu_selector *selector = context->selector;
    struct pmu_selector generic = {0};
    if (!pmu_find_generic_event(name, &generic.attr, &generic.timer) ||
        generic.attr.type == PERF_TYPE_SOFTWARE)
        return pmu_find_vendor_event(selector, context->machine, name);
    selector->attr.type = generic.attr.type;
    selector->attr.config = generic.attr.config;
    pmu_bind_to_core(selector, context->machine, selector->device);
    return true;
}

static struct pmu_error *unknown_term(const struct pmu_device *device, const char *name)
{
    if (device && !device->path)
        return pmu_fail("'%s' is not known, for " PMU_NO_PMU_ADVICE, name);
    PMU_AUTO_NAMES terms = {0}, aliases = {0};
    if (device) {
        pmu_sysfs_names(&terms, "%s/format", device->path);
        pmu_device_add_aliases(device, &aliases);
    }
    pmu_each_word (name_of_term, pmu_span_of(PERF_TERMS))
        pmu_list_add(&terms, name_of_term);
    struct pmu_suggestion suggestion = {.typed = name};
    PMU_AUTO_BUFFER known = {0};
    pmu_each (term, &terms) {
        pmu_suggestion_offer(&suggestion, *term);
        pmu_putf(&known, " %s", *term);
    }
    pmu_each (alias, &aliases)
        pmu_suggestion_offer(&suggestion, *alias);
    PMU_AUTO_FREE char *hint = pmu_suggestion_text(&suggestion);
    return pmu_misuse("unknown term '%s' (the terms are%s)%s", name, pmu_buffer_text(&known), hint);
}

// An alias with "TERM=?" needs the user to give that term.
static struct pmu_error *require_typed(struct pmu_span typed, const char *name)
{
    while (typed.size) {
        struct pmu_span term = pmu_take_event_term(&typed);
        if (pmu_span_take(&term, name) && pmu_span_starts(term, "="))
            return NULL;
    }
    return pmu_misuse("it needs the term %s=VALUE", name);
}

static struct pmu_error *apply_term(struct term_context *context, const struct term *term)
{
    struct pmu_selector *selector = context->selector;
    const struct pmu_device *device = selector->device;
    if (context->is_in_alias && pmu_span_is(term->value, "?"))
        return require_typed(context->typed, term->name);
    if (pmu_span_is_one_of(pmu_span_of(term->name), PERF_TERMS))
        return apply_perf_term(context, term);
    if (config_word(&selector->attr, pmu_span_of(term->name))) {
        PMU_AUTO_FREE char *whole = pmu_format("%s:0-%d", term->name, CONFIG_BITS - 1);
        return apply_format(&selector->attr, term, whole);
    }
    PMU_AUTO_FREE char *format = device ? pmu_device_format(device, term->name) : NULL;
    if (format)
        return apply_format(&selector->attr, term, format);
    if (!selector->is_optional)
        return unknown_term(device, term->name);
    pmu_mark_unknown(selector);
    return NULL;
}

// Sets *is_event if the term names a whole event.
static struct pmu_error *apply_event(struct term_context *context, const struct term *term,
                                     bool *is_event)
{
    const struct pmu_device *device = context->selector->device;
    *is_event = device && !term->has_value && !context->is_in_alias;
    if (!*is_event)
        return NULL;
    PMU_AUTO_FREE char *alias = pmu_device_alias(device, term->name);
    if (alias)
        return apply_alias(context, term->name, alias);
    uint64_t raw = 0;
    if (pmu_parse_raw_event(term->name, &raw))
        context->selector->attr.config = raw;
    else
        *is_event = device->is_core && apply_core_event(context, term->name);
    return NULL;
}

// Events go first, so that the other terms refine them wherever they stand.
static struct pmu_error *apply_list(struct term_context *context, struct pmu_span terms)
{
    PMU_AUTO_VEC(struct term) refinements = {0};
    size_t event_count = 0;
    while (terms.size) {
        struct pmu_span name, value;
        bool has_value = pmu_span_cut(pmu_take_event_term(&terms), '=', &name, &value);
        struct term term = {
            .name = pmu_arena_copy(context->arena, pmu_span_trim(name)).at,
            .value = has_value ? pmu_span_trim(value) : pmu_span_of("1"),
            .has_value = has_value,
        };
        bool is_event = false;
        PMU_TRY(apply_event(context, &term, &is_event));
        if (!is_event)
            pmu_vec_push(&refinements, term);
        else if (++event_count > 1)
            return pmu_misuse("it names two events; give '%s' its own slashes", term.name);
    }
    pmu_each (term, &refinements)
        PMU_TRY(apply_term(context, term));
    return NULL;
}

struct pmu_error *pmu_apply_terms(struct pmu_selector *selector, struct pmu_span terms,
                                  const struct pmu_machine *machine, struct pmu_arena *arena)
{
    struct term_context context = {selector, machine, arena, terms};
    return apply_list(&context, terms);
}
