#include "libtrace/metrics/available.h"

#include "libtrace/metrics/draft.h"

// What matching needs of an identity.
struct event {
    uint32_t key, core; // texts
    unsigned modes;
    bool is_usable; // an event that is at hand, and of the right kind of core
    bool is_clock, is_foreign;
};

struct pmu_event_matcher {
    struct pmu_bind_context given;
    struct pmu_strings texts;
    struct pmu_identity identity;
    struct event *events;          // by event
    PMU_VEC(struct event) written; // by text, those that formulas have named; a key of 0 if not
};

static struct event identify(struct pmu_event_matcher *matcher, const char *name)
{
    const struct pmu_bind_context *given = &matcher->given;
    struct pmu_identity *identity = &matcher->identity;
    pmu_identify_event(given->definitions, given->cpu, given->is_cpu_certain, pmu_span_of(name),
                       identity);
    bool is_of_a_core = identity->class == PMU_CLASS_GENERIC || identity->is_encoded;
    return (struct event){
        .key = pmu_strings_intern(&matcher->texts, pmu_buffer_span(&identity->key)),
        .core = given->is_hybrid ? pmu_strings_intern(&matcher->texts, identity->core) : 0,
        .modes = identity->modes,
        .is_usable = !given->core || (identity->core.size ? pmu_span_is(identity->core, given->core)
                                                          : !is_of_a_core),
        .is_clock = identity->class == PMU_CLASS_CLOCK,
        .is_foreign = identity->is_foreign,
    };
}

static struct event identify_written(struct pmu_event_matcher *matcher, const char *name)
{
    uint32_t text = pmu_strings_intern(&matcher->texts, pmu_span_of(name));
    pmu_vec_extend_to(&matcher->written, (size_t)text + 1);
    if (!matcher->written.at[text].key)
        matcher->written.at[text] = identify(matcher, name);
    return matcher->written.at[text];
}

struct pmu_event_matcher *pmu_event_matcher_create(const struct pmu_bind_context *context)
{
    struct pmu_event_matcher *matcher = PMU_NEW(struct pmu_event_matcher);
    matcher->given = *context;
    matcher->events = pmu_alloc(context->available_count, sizeof(*matcher->events));
    for (size_t i = 0; i < context->available_count; i++)
        if (context->available[i].name)
            matcher->events[i] = identify(matcher, context->available[i].name);
    return matcher;
}

void pmu_event_matcher_destroy(struct pmu_event_matcher *matcher)
{
    pmu_strings_deinit(&matcher->texts);
    pmu_identity_deinit(&matcher->identity);
    pmu_vec_deinit(&matcher->written);
    free(matcher->events);
    free(matcher);
}

static bool is_instance_of(const struct pmu_event_matcher *matcher, size_t i, struct event wanted,
                           bool is_printed)
{
    const struct event *event = &matcher->events[i];
    const struct pmu_available_event *given = &matcher->given.available[i];
    if (event->key != wanted.key || !given->name || given->is_printed != is_printed)
        return false;
    if (wanted.core)
        return event->core == wanted.core;
    return event->is_usable && (matcher->given.core || !event->core);
}

// The modes in which to read an event. Time goes with any modes, if it comes in only one.
static unsigned choose_modes(const struct pmu_event_matcher *matcher, struct event wanted,
                             unsigned usual, struct pmu_formula *formula)
{
    if (wanted.modes)
        return wanted.modes;
    unsigned found = 0;
    for (size_t i = 0; wanted.is_clock && i < matcher->given.available_count; i++)
        if (is_instance_of(matcher, i, wanted, false))
            found |= 1U << matcher->events[i].modes;
    if (wanted.is_clock && __builtin_popcount(found) <= 1)
        return found ? (unsigned)__builtin_ctz(found) : 0;
    formula->uses_modes = true;
    return usual;
}

static bool is_same_unit(const char *a, const char *b)
{
    return strcmp(a ? a : "", b ? b : "") == 0;
}

// Returns why an event of the event was of no use, if one was not.
static const char *gather(const struct pmu_event_matcher *matcher, struct event wanted,
                          bool is_printed, struct pmu_term *term, struct pmu_formula *formula)
{
    const struct pmu_available_event *given = matcher->given.available;
    const char *trouble = NULL;
    for (uint32_t i = 0; i < matcher->given.available_count; i++) {
        if (!is_instance_of(matcher, i, wanted, is_printed) ||
            matcher->events[i].modes != term->modes)
            continue;
        formula->uses_core |= matcher->events[i].core && !wanted.core;
        if (given[i].trouble)
            trouble = given[i].trouble;
        else if (!term->available.count ||
                 is_same_unit(given[i].unit, given[term->available.at[0]].unit))
            pmu_vec_push(&term->available, i);
    }
    return trouble;
}

// `modes` are those that the name does not show.
static bool lack_event(struct pmu_formula *formula, const char *name, unsigned modes,
                       const char *trouble)
{
    PMU_AUTO_BUFFER lack = {0};
    pmu_putf(&lack, "%s%s", name, modes ? ":" : "");
    pmu_put_modes(&lack, modes);
    if (trouble)
        pmu_putf(&lack, " (%s)", trouble);
    formula->is_uncounted |= trouble != NULL;
    return pmu_draft_add_lack(formula, pmu_buffer_text(&lack));
}

// The position of the formula's term for this event, or else the number of terms.
static uint32_t find_term(struct pmu_event_matcher *matcher, const struct pmu_formula *formula,
                          const struct pmu_term *term, uint32_t core)
{
    pmu_each (known, &formula->terms)
        if (known->key == term->key && known->modes == term->modes &&
            identify_written(matcher, known->name).core == core)
            return (uint32_t)(known - formula->terms.at);
    return (uint32_t)formula->terms.count;
}

bool pmu_event_matcher_bind(struct pmu_event_matcher *matcher, struct pmu_mention mention,
                            struct pmu_formula *formula)
{
    const char *name = mention.name;
    struct event wanted = identify_written(matcher, name);
    struct pmu_term term = {name, wanted.key,
                            choose_modes(matcher, wanted, mention.modes, formula)};
    const char *trouble = gather(matcher, wanted, mention.is_printed, &term, formula);
    bool is_impossible = wanted.is_foreign && mention.is_builtin;
    if (!term.available.count && (!matcher->given.is_planning || is_impossible)) {
        formula->is_undefined |= is_impossible && matcher->given.cpu && !trouble;
        return lack_event(formula, name, wanted.modes ? 0 : term.modes, trouble);
    }
    uint32_t position = find_term(matcher, formula, &term, wanted.core);
    if (position == formula->terms.count) {
        pmu_vec_push(&formula->terms, term);
    } else {
        pmu_vec_deinit(&term.available);
        // cycles:k / cycles is not 1 just because only the kernel was measured.
        const char *known = formula->terms.at[position].name;
        if (identify_written(matcher, known).modes != wanted.modes)
            return pmu_draft_add_lack(formula, wanted.modes ? known : name);
    }
    pmu_vec_push(&formula->steps,
                 (struct pmu_formula_step){PMU_OP_EVENT, {position}, .name = name});
    return true;
}
