#include "libtrace/metrics/event.h"

#include "libtrace/model/event_name.h"

#include <inttypes.h>

const struct pmu_config_field pmu_config_fields[] = {
    {"umask", 'u', 8, 8, 40},
    {"edge", 'e', 18, 1},
    {"any", 't', 21, 1},
    {"inv", 'i', 23, 1},
    {"cmask", 'c', 24, 8},
    {"eq", 0, 36, 1},
    {0},
};

// USR, OS, INT and EN: libpfm's codes, such as r53003c, have them, and the kernel ignores them.
static const uint64_t x86_control_bits = 0x530000;

#define CONFIG1_TERMS "config1 offcore_rsp ocr_msr_val ldlat frontend"
// Terms that do not change what is counted. Terms such as no-inherit, overwrite, nr and cpu do:
// they leave a part of the run out.
#define NEUTRAL_TERMS                                                                        \
    "period freq time call-graph stack-size max-stack branch_type inherit "                  \
    "no-overwrite aux-output aux-action aux-sample-size ratio-to-prev percore perf_metrics " \
    "metric-id"
// Other terms that have no value and yet are not the names of events.
#define FLAG_TERMS "no-inherit overwrite pc in_tx in_tx_cp"
#define CORE_PMUS "cpu " PMU_CORE_TYPES
// PMUs that may be written without an event, as in ibs_op//.
#define EVENTLESS_PMUS "ibs_* arm_spe* intel_pt* intel_bts* cs_etm* uncore_*"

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

// R is not accepted: it makes the value the event's retire latency rather than its count.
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

uint64_t pmu_field_bits(const struct pmu_config_field *field, uint64_t value)
{
    uint64_t low = ((uint64_t)1 << field->width) - 1;
    return (value & low) << field->shift |
           (field->high_shift ? (value >> field->width & low) << field->high_shift : 0);
}

uint64_t pmu_field_value(const struct pmu_config_field *field, uint64_t config)
{
    uint64_t low = ((uint64_t)1 << field->width) - 1;
    return (config >> field->shift & low) |
           (field->high_shift ? (config >> field->high_shift & low) << field->width : 0);
}

static bool set_field(struct spelling *spelling, const struct pmu_config_field *field,
                      uint64_t value)
{
    uint64_t mask = pmu_field_bits(field, UINT64_MAX), bits = pmu_field_bits(field, value);
    if (pmu_field_value(field, bits) != value)
        return false;
    spelling->mask |= mask;
    spelling->bits = (spelling->bits & ~mask) | bits;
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
    pmu_put_span(&spelling->extras, text);
}

// False if the term is none that we know.
static bool take_term(struct spelling *spelling, struct pmu_span term)
{
    struct pmu_span key, text;
    uint64_t value = 1;
    bool has_value = pmu_span_cut(term, '=', &key, &text);
    bool is_number = !has_value || pmu_parse_number(text, &value);
    for (const struct pmu_config_field *field = pmu_config_fields; field->name; field++)
        if (pmu_span_is(key, field->name))
            return is_number && set_field(spelling, field, value);
    if (!has_value)
        return pmu_span_is_one_of(key, NEUTRAL_TERMS);
    if (pmu_span_is(key, "name"))
        spelling->label = text;
    else if (pmu_span_is(key, "event") && !is_number)
        spelling->base = text;
    else if (pmu_span_is(key, "event") && !pmu_span_starts(spelling->pmu, "arm"))
        set_code(spelling, (value & 0xff) | (value >> 8) << 32); // AMD's high bits
    else if (is_number && pmu_span_is_one_of(key, "config event"))
        set_code(spelling, value);
    else if (is_number && pmu_span_is_one_of(key, CONFIG1_TERMS))
        spelling->config1 = value;
    else
        return pmu_span_is_one_of(key, NEUTRAL_TERMS);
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
        if (!pmu_span_take(&digits, field->letter ? (char[]){field->letter, '\0'} : field->name))
            continue;
        pmu_span_take(&digits, "=");
        if (pmu_parse_number(digits, &value) && set_field(spelling, field, value))
            return;
    }
    if (pmu_span_is(suffix, "SUP"))
        spelling->modes |= PMU_COUNTS_KERNEL;
    else if (pmu_span_is(suffix, "USER"))
        spelling->modes |= PMU_COUNTS_USER;
    else if (!pmu_span_is_one_of(suffix, "PMC* FIXC*") && suffix.size)
        add_extra(spelling, suffix);
}

static void take_name(struct spelling *spelling, struct pmu_span name)
{
    struct pmu_span base, suffixes;
    pmu_span_cut(name, ':', &base, &suffixes);
    set_base(spelling, base);
    pmu_each_part (suffix, suffixes, ':')
        take_suffix(spelling, suffix);
}

static bool is_outside_core(const struct spelling *spelling)
{
    return spelling->pmu.size && !pmu_span_is_one_of(spelling->pmu, CORE_PMUS);
}

static bool selects_event(struct pmu_span term)
{
    struct pmu_span key, value;
    if (pmu_span_cut(term, '=', &key, &value))
        return pmu_span_is_one_of(key, "config event");
    for (const struct pmu_config_field *field = pmu_config_fields; field->name; field++)
        if (pmu_span_is(term, field->name))
            return false;
    return !pmu_span_is_one_of(term, NEUTRAL_TERMS " " FLAG_TERMS);
}

// Tells cycles/period=1/ from cpu/cycles/. We do not know the machine's PMUs, but the head is one
// only if some term selects an event.
static bool is_headed_by_event(const struct pmu_slashed_event *parts)
{
    if (!parts->is_closed || pmu_span_is_one_of(parts->head, CORE_PMUS " " EVENTLESS_PMUS))
        return false;

    for (struct pmu_span terms = parts->terms; terms.size;)
        if (selects_event(pmu_take_event_term(&terms)))
            return false;
    return true;
}

static void take_terms(struct spelling *spelling, struct pmu_span terms)
{
    while (terms.size) {
        struct pmu_span term = pmu_take_event_term(&terms);
        if (take_term(spelling, term))
            continue;
        if (spelling->base.size || spelling->is_raw || pmu_span_contains(term, "="))
            add_extra(spelling, term);
        else
            take_name(spelling, term);
    }
}

// Only the PMU knows what its terms mean, so they are kept as they are written.
static void take_outside_terms(struct spelling *spelling, const struct pmu_slashed_event *parts)
{
    spelling->base = parts->terms;
    for (struct pmu_span terms = parts->terms, key, value; terms.size;) {
        struct pmu_span term = pmu_take_event_term(&terms);
        pmu_span_cut(term, '=', &key, &value);
        if (parts->is_closed && pmu_span_is_one_of(key, "name " NEUTRAL_TERMS))
            continue;
        pmu_put(&spelling->selector, spelling->selector.count ? "," : "");
        pmu_put_span(&spelling->selector, term);
    }
}

static void take_apart(struct spelling *spelling, struct pmu_span name)
{
    struct pmu_slashed_event parts;
    if (!pmu_cut_event_at_slashes(name, &parts)) {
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
    pmu_each_part (suffix, parts.modifiers, ':')
        take_suffix(spelling, suffix);
}

void pmu_put_event_on_core(struct pmu_buffer *out, const char *core, struct pmu_span name)
{
    struct pmu_slashed_event parts;
    PMU_AUTO_FREE char *suffix = pmu_format(" [%s]", core); // as some versions of perf print it
    name.size -= pmu_span_ends(name, suffix) ? strlen(suffix) : 0;
    if (!pmu_cut_event_at_slashes(name, &parts))
        pmu_putf(out, "%s/%.*s/", core, PMU_SPAN_ARGS(name));
    else if (is_headed_by_event(&parts))
        pmu_putf(out, "%s/%.*s%s%.*s", core, PMU_SPAN_ARGS(parts.head), parts.terms.size ? "," : "",
                 PMU_SPAN_ARGS(pmu_span_after(name, parts.head.size + 1)));
    else
        pmu_put_span(out, name);
}

static enum pmu_event_class classify(struct pmu_span folded)
{
    if (pmu_span_is_one_of(folded, "cpuclock taskclock elapsed durationtime usertime systemtime") ||
        pmu_span_contains(folded, "/"))
        return PMU_CLASS_CLOCK;
    if (pmu_span_is_one_of(folded,
                           "pagefaults minorfaults majorfaults contextswitches cpumigrations "
                           "alignmentfaults emulationfaults cgroupswitches"))
        return PMU_CLASS_SOFTWARE;
    bool is_cache =
        pmu_span_is_one_of(folded, "l1dcache* l1icache* llc* dtlb* itlb* branchload* node*") &&
        pmu_span_ends(folded, "s") && !pmu_span_contains(folded, "any");
    bool is_hardware = pmu_span_is_one_of(
        folded, "cycles instructions cachereferences cachemisses branches branchmisses "
                "buscycles refcycles stalledcyclesfrontend stalledcyclesbackend");
    return is_cache || is_hardware ? PMU_CLASS_GENERIC : PMU_CLASS_VENDOR;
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
    if (pmu_span_is_one_of(spelling.pmu, PMU_CORE_TYPES))
        identity->core = spelling.pmu;
    if (spelling.is_raw && spelling.label.size && !is_cpu_certain)
        spelling = (struct spelling){
            .base = spelling.label, .selector = spelling.selector, .extras = spelling.extras};

    if (spelling.is_raw && cpu && pmu_cpu_model_is(cpu, "intel zen"))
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
        pmu_put_folded_name(&identity->key, pmu_buffer_span(&spelling.extras));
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
