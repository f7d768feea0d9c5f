#include "libtrace/metrics/event.h"

#include <inttypes.h>

// The kernel's own names, folded.
static const char *const generic_events[] = {"cycles",
                                             "instructions",
                                             "cache_references",
                                             "cache_misses",
                                             "branches",
                                             "branch_misses",
                                             "bus_cycles",
                                             "ref_cycles",
                                             "stalled_cycles_frontend",
                                             "stalled_cycles_backend",
                                             NULL};
static const char *const generic_caches[] = {"l1_dcache_", "l1_icache_",  "llc_",  "dtlb_",
                                             "itlb_",      "branch_load", "node_", NULL};
static const char *const software_events[] = {
    "page_faults",      "minor_faults",    "major_faults",
    "context_switches", "cpu_migrations",  "alignment_faults",
    "emulation_faults", "cgroup_switches", NULL};
static const char *const clock_events[] = {"cpu_clock", "task_clock",  "elapsed", "duration_time",
                                           "user_time", "system_time", NULL};

const struct pmu_config_field pmu_config_fields[] = {
    {"umask", 'u', 8, 8}, {"edge", 'e', 18, 1},  {"any", 't', 21, 1},
    {"inv", 'i', 23, 1},  {"cmask", 'c', 24, 8}, {0},
};

// USR, OS, INT and EN: libpfm's codes, such as r53003c, have them, and the kernel ignores them.
static const uint64_t x86_control_bits = 0x530000;

static const char *const config1_terms[] = {"config1", "offcore_rsp", "ocr_msr_val",
                                            "ldlat",   "frontend",    NULL};
// Terms that leave what is counted as it is. Not no-inherit, overwrite, nr or cpu: those leave a
// part of the run out.
static const char *const idle_terms[] = {
    "period",        "freq",    "time",         "call-graph", "stack-size", "max-stack",
    "branch_type",   "inherit", "no-overwrite", "aux-output", "aux-action", "aux-sample-size",
    "ratio-to-prev", "percore", "perf_metrics", "metric-id",  NULL};
// Words without a value that refine an event rather than name one, beside those above.
static const char *const flag_terms[] = {"no-inherit", "overwrite", "pc",
                                         "in_tx",      "in_tx_cp",  NULL};

static const char *const x86_core_pmus[] = {"cpu", "cpu_core", "cpu_atom", "cpu_lowpower", NULL};
// How the names of PMUs start that may be written without an event, as in ibs_op//.
static const char *const eventless_pmus[] = {"ibs_",   "arm_spe", "intel_pt", "intel_bts",
                                             "cs_etm", "uncore_", NULL};

// An event's name, taken apart.
struct spelling {
    struct pmu_span pmu, base, label;
    struct pmu_buffer selector; // on a PMU outside the core, the terms that say what is counted
    struct pmu_buffer extras;   // terms and suffixes that we cannot interpret
    uint64_t bits, mask;        // of the config
    uint64_t config1;
    unsigned modes;
    bool is_raw;
};

static bool is_among(struct pmu_span word, const char *const *words)
{
    for (; *words; words++)
        if (pmu_span_is(word, *words))
            return true;
    return false;
}

// Not R: with that, the value is the event's retire latency rather than its count.
bool pmu_parse_modes(struct pmu_span letters, unsigned *modes)
{
    static const char levels[] = "ukhG";
    unsigned found = 0;
    for (size_t i = 0; i < letters.size; i++) {
        const char *level = memchr(levels, letters.at[i], sizeof(levels) - 1);
        if (level)
            found |= 1U << (level - levels);
        else if (!letters.at[i] || !strchr("HIpPSDWebX", letters.at[i]))
            return false;
    }
    if (pmu_span_contains(letters, "H"))
        found &= ~(unsigned)PMU_COUNTS_GUEST;
    if ((found & PMU_COUNTS_USER) && (found & PMU_COUNTS_KERNEL))
        found &= PMU_COUNTS_GUEST;
    *modes |= found;
    return letters.size > 0;
}

void pmu_put_modes(struct pmu_buffer *out, unsigned modes)
{
    for (unsigned i = 0; 1U << i < PMU_MODES_LIMIT; i++)
        if (modes & 1U << i)
            pmu_put_char(out, "ukhG"[i]);
}

static bool parse_value(struct pmu_span text, uint64_t *value)
{
    return pmu_span_starts(text, "0x") ? pmu_parse_hex(text, value) : pmu_parse_u64(text, value);
}

static bool set_field(struct spelling *spelling, const struct pmu_config_field *field,
                      uint64_t value)
{
    uint64_t mask = (((uint64_t)1 << field->width) - 1) << field->shift;
    if (value >> field->width)
        return false;
    spelling->mask |= mask;
    spelling->bits = (spelling->bits & ~mask) | value << field->shift;
    return true;
}

static void set_code(struct spelling *spelling, uint64_t config)
{
    spelling->is_raw = true;
    spelling->bits |= config;
}

// rUUEE, or perf.data's "raw 0xUUEE".
static void set_base(struct spelling *spelling, struct pmu_span name)
{
    struct pmu_span digits = name;
    uint64_t config = 0;
    if ((pmu_span_take(&digits, "raw ") || (pmu_span_take(&digits, "r") && digits.size >= 2)) &&
        pmu_parse_hex(digits, &config))
        set_code(spelling, config);
    else
        spelling->base = name;
}

static void add_extra(struct spelling *spelling, struct pmu_span text)
{
    pmu_put_char(&spelling->extras, '_');
    pmu_put_folded_name(&spelling->extras, text);
}

// False if the term is none that we know.
static bool take_term(struct spelling *spelling, struct pmu_span term)
{
    struct pmu_span key, text;
    uint64_t value = 1;
    bool has_value = pmu_span_cut(term, '=', &key, &text);
    bool is_number = !has_value || parse_value(text, &value);
    for (const struct pmu_config_field *field = pmu_config_fields; field->name; field++)
        if (pmu_span_is(key, field->name))
            return is_number && set_field(spelling, field, value);
    if (!has_value)
        return is_among(key, idle_terms);
    if (pmu_span_is(key, "name"))
        spelling->label = text;
    else if (pmu_span_is(key, "event") && !is_number)
        spelling->base = text;
    else if (pmu_span_is(key, "event") && !pmu_span_starts(spelling->pmu, "arm"))
        set_code(spelling, (value & 0xff) | (value >> 8) << 32); // AMD's high bits
    else if (is_number && (pmu_span_is(key, "config") || pmu_span_is(key, "event")))
        set_code(spelling, value);
    else if (is_number && is_among(key, config1_terms))
        spelling->config1 = value;
    else
        return is_among(key, idle_terms);
    return true;
}

// What follows a colon: perf's modifiers, Intel's, likwid's counter, or libpfm's unit mask.
static void take_suffix(struct spelling *spelling, struct pmu_span suffix)
{
    uint64_t value = 0;
    if (pmu_parse_modes(suffix, &spelling->modes) || take_term(spelling, suffix))
        return;
    for (const struct pmu_config_field *field = pmu_config_fields; field->name; field++) {
        struct pmu_span digits = suffix;
        if (!pmu_span_take(&digits, (char[]){field->letter, '\0'}))
            continue;
        pmu_span_take(&digits, "=");
        if (parse_value(digits, &value) && set_field(spelling, field, value))
            return;
    }
    if (pmu_span_is(suffix, "SUP"))
        spelling->modes |= PMU_COUNTS_KERNEL;
    else if (pmu_span_is(suffix, "USER"))
        spelling->modes |= PMU_COUNTS_USER;
    else if (!pmu_span_starts(suffix, "PMC") && !pmu_span_starts(suffix, "FIXC") && suffix.size)
        add_extra(spelling, suffix);
}

static void take_suffixes(struct spelling *spelling, struct pmu_span suffixes)
{
    for (struct pmu_span suffix; suffixes.size;) {
        pmu_span_cut(suffixes, ':', &suffix, &suffixes);
        take_suffix(spelling, suffix);
    }
}

static void take_name(struct spelling *spelling, struct pmu_span name)
{
    struct pmu_span base, suffixes;
    pmu_span_cut(name, ':', &base, &suffixes);
    set_base(spelling, base);
    take_suffixes(spelling, suffixes);
}

static bool is_core_pmu(struct pmu_span pmu)
{
    return is_among(pmu, x86_core_pmus) || pmu_span_starts(pmu, "armv") ||
           pmu_span_starts(pmu, "apple_");
}

static bool is_outside_core(const struct spelling *spelling)
{
    return spelling->pmu.size && !is_core_pmu(spelling->pmu);
}

// Removes the text up to the next separator that is not within single quotes, and that separator.
static struct pmu_span take_until(struct pmu_span *text, char separator)
{
    size_t size = 0;
    for (bool is_quoted = false; size < text->size && (is_quoted || text->at[size] != separator);)
        is_quoted ^= text->at[size++] == '\'';
    struct pmu_span taken = pmu_span_head(*text, size);
    *text = pmu_span_after(*text, size + 1);
    return taken;
}

// HEAD/TERMS/MODIFIERS, whose head is a PMU or an event.
struct slashed {
    struct pmu_span head, terms, modifiers;
    bool is_closed; // else it may be any name with a slash, such as a column "ops/time"
};

static bool cut_at_slashes(struct pmu_span name, struct slashed *parts)
{
    if (!pmu_span_cut(name, '/', &parts->head, &parts->modifiers))
        return false;
    size_t size = parts->modifiers.size;
    parts->terms = take_until(&parts->modifiers, '/');
    parts->is_closed = parts->terms.size < size;
    return true;
}

static bool selects_event(struct pmu_span term)
{
    struct pmu_span key, value;
    if (pmu_span_cut(term, '=', &key, &value))
        return pmu_span_is(key, "event") || pmu_span_is(key, "config");
    for (const struct pmu_config_field *field = pmu_config_fields; field->name; field++)
        if (pmu_span_is(term, field->name))
            return false;
    return !is_among(term, idle_terms) && !is_among(term, flag_terms);
}

// The machine's PMUs are not at hand, but only a PMU has an event among its terms.
static bool is_headed_by_event(const struct slashed *parts)
{
    if (!parts->is_closed || is_core_pmu(parts->head))
        return false;
    for (const char *const *start = eventless_pmus; *start; start++)
        if (pmu_span_starts(parts->head, *start))
            return false;
    for (struct pmu_span terms = parts->terms; terms.size;)
        if (selects_event(pmu_span_trim(take_until(&terms, ','))))
            return false;
    return true;
}

static void take_terms(struct spelling *spelling, struct pmu_span terms)
{
    while (terms.size) {
        struct pmu_span term = pmu_span_trim(take_until(&terms, ','));
        if (take_term(spelling, term))
            continue;
        if (spelling->base.size || spelling->is_raw || pmu_span_contains(term, "="))
            add_extra(spelling, term);
        else
            take_name(spelling, term);
    }
}

// Only the PMU knows what its terms mean, so they are kept as they are written.
static void take_outside_terms(struct spelling *spelling, const struct slashed *parts)
{
    spelling->base = parts->terms;
    for (struct pmu_span terms = parts->terms, key, value; terms.size;) {
        struct pmu_span term = pmu_span_trim(take_until(&terms, ','));
        pmu_span_cut(term, '=', &key, &value);
        if (parts->is_closed && (is_among(key, idle_terms) || pmu_span_is(key, "name")))
            continue;
        pmu_put(&spelling->selector, spelling->selector.count ? "," : "");
        pmu_put_span(&spelling->selector, term);
    }
}

static void take_apart(struct spelling *spelling, struct pmu_span name)
{
    struct slashed parts;
    if (!cut_at_slashes(name, &parts)) {
        take_name(spelling, name);
        return;
    }
    if (is_headed_by_event(&parts))
        take_name(spelling, parts.head);
    else
        spelling->pmu = parts.head;
    if (is_outside_core(spelling))
        take_outside_terms(spelling, &parts);
    else
        take_terms(spelling, parts.terms);
    take_suffixes(spelling, parts.modifiers);
}

void pmu_put_event_on_core(struct pmu_buffer *out, const char *core, struct pmu_span name)
{
    struct slashed parts;
    if (!cut_at_slashes(name, &parts))
        pmu_putf(out, "%s/%.*s/", core, PMU_SPAN_ARGS(name));
    else if (is_headed_by_event(&parts))
        pmu_putf(out, "%s/%.*s%s%.*s", core, PMU_SPAN_ARGS(parts.head), parts.terms.size ? "," : "",
                 PMU_SPAN_ARGS(pmu_span_after(name, parts.head.size + 1)));
    else
        pmu_put_span(out, name);
}

static enum pmu_event_class classify(struct pmu_span folded)
{
    if (is_among(folded, clock_events) || pmu_span_contains(folded, "/"))
        return PMU_CLASS_CLOCK;
    if (is_among(folded, software_events))
        return PMU_CLASS_SOFTWARE;
    for (const char *const *cache = generic_caches; *cache; cache++)
        if (pmu_span_starts(folded, *cache) &&
            (pmu_span_ends(folded, "s") && !pmu_span_contains(folded, "_any")))
            return PMU_CLASS_GENERIC;
    return is_among(folded, generic_events) ? PMU_CLASS_GENERIC : PMU_CLASS_VENDOR;
}

// Leaves the folded name that the spelling stands for in the key, and finds its definition.
static void resolve_name(const struct pmu_definitions *definitions, const struct pmu_cpu_model *cpu,
                         const struct spelling *spelling, struct pmu_identity *identity)
{
    PMU_AUTO_BUFFER name = {0};
    if (is_outside_core(spelling))
        pmu_putf(&name, "%.*s/%.*s/", PMU_SPAN_ARGS(spelling->pmu),
                 PMU_SPAN_ARGS(pmu_buffer_span(&spelling->selector)));
    else
        pmu_put_span(&name, spelling->base);
    pmu_put_span(&name, pmu_buffer_span(&spelling->extras));
    struct pmu_span usual = pmu_unalias(definitions, cpu, pmu_buffer_span(&name));
    const struct pmu_definition *newest = pmu_look_up_name(definitions, usual).newest;
    pmu_put_folded_name(&identity->key, usual);
    identity->class = classify(pmu_buffer_span(&identity->key));
    identity->definition = pmu_definition_for(newest, PMU_DEFINES_EVENT, cpu);
    identity->is_foreign = !identity->definition && identity->class == PMU_CLASS_VENDOR &&
                           pmu_is_defined_as(newest, PMU_DEFINES_EVENT);
}

void pmu_identify_event(const struct pmu_definitions *definitions, const struct pmu_cpu_model *cpu,
                        bool is_cpu_certain, struct pmu_span name, struct pmu_identity *identity)
{
    struct spelling spelling = {0};
    take_apart(&spelling, pmu_span_trim(name));
    *identity = (struct pmu_identity){.key = identity->key, .modes = spelling.modes};
    identity->key.count = 0;
    if (is_core_pmu(spelling.pmu) && !pmu_span_is(spelling.pmu, "cpu"))
        identity->core = spelling.pmu;
    if (spelling.is_raw && spelling.label.size && !is_cpu_certain)
        spelling = (struct spelling){
            .base = spelling.label, .selector = spelling.selector, .extras = spelling.extras};

    if (spelling.is_raw && cpu && (pmu_cpu_model_is(cpu, "intel") || pmu_cpu_model_is(cpu, "zen")))
        spelling.bits &= ~x86_control_bits;

    struct pmu_encoding base = {0};
    identity->is_raw = spelling.is_raw;
    identity->base = spelling.base;
    identity->has_unknown_terms = spelling.extras.count > 0;
    identity->is_altered = !spelling.is_raw && (spelling.mask || spelling.config1);
    if (!spelling.is_raw)
        resolve_name(definitions, cpu, &spelling, identity);
    if (identity->definition)
        base = identity->definition->encoding;
    identity->is_encoded = spelling.is_raw || identity->definition;
    identity->encoding = (struct pmu_encoding){(base.config & ~spelling.mask) | spelling.bits,
                                               spelling.config1 ? spelling.config1 : base.config1};
    if (identity->is_encoded) {
        identity->key.count = 0;
        pmu_put(&identity->key, spelling.is_raw && !is_cpu_certain ? "unsure" : "code");
    }
    if (identity->is_encoded || identity->is_altered)
        pmu_putf(&identity->key, " %" PRIx64 " %" PRIx64, identity->encoding.config,
                 identity->encoding.config1);
    if (spelling.is_raw)
        pmu_put_span(&identity->key, pmu_buffer_span(&spelling.extras));
    pmu_buffer_deinit(&spelling.selector);
    pmu_buffer_deinit(&spelling.extras);
}

bool pmu_encode_event(const struct pmu_definitions *definitions, const struct pmu_cpu_model *cpu,
                      const char *name, struct pmu_encoding *encoding)
{
    PMU_AUTO_IDENTITY identity = {0};
    pmu_identify_event(definitions, cpu, true, pmu_span_of(name), &identity);
    *encoding = identity.encoding;
    return identity.is_encoded;
}

double pmu_seconds_in(const char *unit)
{
    static const struct {
        const char *name;
        double seconds;
    } units[] = {{"ns", 1e-9},   {"nsec", 1e-9}, {"us", 1e-6}, {"usec", 1e-6}, {"ms", 1e-3},
                 {"msec", 1e-3}, {"s", 1},       {"sec", 1},   {"seconds", 1}};
    for (size_t i = 0; unit && i < PMU_COUNT_OF(units); i++)
        if (strcmp(unit, units[i].name) == 0)
            return units[i].seconds;
    return 0;
}
