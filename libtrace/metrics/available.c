#include "libtrace/metrics/available.h"

// What matching needs of an identity.
struct pmu_matched_event {
    uint32_t key, core; // texts
    uint32_t next;      // the position of the next available event with this key, plus one
    unsigned modes;
    bool is_usable; // it is counted on the right kind of core
    bool is_clock, is_foreign;
};

static struct pmu_matched_event identify(struct pmu_event_matcher *matcher, const char *name)
{
    const struct pmu_bind_context *given = &matcher->given;
    PMU_AUTO_IDENTITY identity = {0};
    pmu_identify_event(given->definitions, given->cpu, given->is_cpu_certain, pmu_span_of(name),
                       &identity);
    bool is_of_a_core = identity.class == PMU_CLASS_GENERIC || identity.is_encoded;
    return (struct pmu_matched_event){
        .key = pmu_strings_intern(&matcher->texts, pmu_buffer_span(&identity.key)),
        .core = given->is_hybrid ? pmu_strings_intern(&matcher->texts, identity.core) : 0,
        .modes = identity.modes,
        .is_usable = !given->core ||
                     (identity.core.size ? pmu_span_is(identity.core, given->core) : !is_of_a_core),
        .is_clock = identity.class == PMU_CLASS_CLOCK,
        .is_foreign = identity.is_foreign,
    };
}

static struct pmu_matched_event identify_written(struct pmu_event_matcher *matcher,
                                                 const char *name)
{
    uint32_t text = pmu_strings_intern(&matcher->texts, pmu_span_of(name));
    pmu_vec_extend_to(&matcher->written, (size_t)text + 1);
    if (!matcher->written.at[text].key)
        matcher->written.at[text] = identify(matcher, name);
    return matcher->written.at[text];
}

struct pmu_event_matcher pmu_event_matcher(const struct pmu_bind_context *context)
{
    struct pmu_event_matcher matcher = {*context};
    matcher.events = pmu_alloc(context->available_count, sizeof(*matcher.events));
    for (uint32_t i = (uint32_t)context->available_count; i-- > 0;) {
        if (!context->available[i].name)
            continue;
        struct pmu_matched_event *event = &matcher.events[i];
        *event = identify(&matcher, context->available[i].name);
        pmu_vec_extend_to(&matcher.first_with_key, (size_t)event->key + 1);
        event->next = matcher.first_with_key.at[event->key];
        matcher.first_with_key.at[event->key] = i + 1;
    }
    return matcher;
}

void pmu_event_matcher_deinit(struct pmu_event_matcher *matcher)
{
    pmu_strings_deinit(&matcher->texts);
    pmu_vec_deinit(&matcher->first_with_key);
    pmu_vec_deinit(&matcher->written);
    free(matcher->events);
}

// The positions of the available events that are `wanted`, in any modes. To be freed.
static pmu_u32_vec find_all(const struct pmu_event_matcher *matcher,
                            struct pmu_matched_event wanted, bool is_printed)
{
    pmu_u32_vec found = {0};
    uint32_t next =
        wanted.key < matcher->first_with_key.count ? matcher->first_with_key.at[wanted.key] : 0;
    for (; next; next = matcher->events[next - 1].next) {
        const struct pmu_matched_event *event = &matcher->events[next - 1];
        bool is_on_core = wanted.core ? event->core == wanted.core
                                      : event->is_usable && (matcher->given.core || !event->core);
        if (is_on_core && matcher->given.available[next - 1].is_printed == is_printed)
            pmu_vec_push(&found, next - 1);
    }
    return found;
}

// The modes in which to read an event. A clock that the input has in only one set of modes
// serves for all.
static unsigned choose_modes(const struct pmu_event_matcher *matcher,
                             struct pmu_matched_event wanted, unsigned usual,
                             struct pmu_formula *formula)
{
    if (wanted.modes)
        return wanted.modes;
    PMU_AUTO_FREE pmu_u32_vec clocks =
        wanted.is_clock ? find_all(matcher, wanted, false) : (pmu_u32_vec){0};
    unsigned found = 0;
    pmu_each (i, &clocks)
        found |= 1U << matcher->events[*i].modes;
    if (wanted.is_clock && __builtin_popcount(found) <= 1)
        return found ? (unsigned)__builtin_ctz(found) : 0;
    formula->uses_modes = true;
    return usual;
}

static bool is_same_unit(const char *a, const char *b)
{
    return strcmp(a ? a : "", b ? b : "") == 0;
}

// Adds the available events to the term. Returns why one of them has no count, or NULL.
static const char *gather(const struct pmu_event_matcher *matcher, struct pmu_matched_event wanted,
                          bool is_printed, struct pmu_term *term, struct pmu_formula *formula)
{
    const struct pmu_available_event *given = matcher->given.available;
    const char *why_uncounted = NULL;
    PMU_AUTO_FREE pmu_u32_vec found = find_all(matcher, wanted, is_printed);
    pmu_each (position, &found) {
        uint32_t i = *position;
        if (matcher->events[i].modes != term->modes)
            continue;
        formula->uses_core |= matcher->events[i].core && !wanted.core;
        if (given[i].why_uncounted)
            why_uncounted = given[i].why_uncounted;
        else if (!term->available.count ||
                 is_same_unit(given[i].unit, given[term->available.at[0]].unit))
            pmu_vec_push(&term->available, i);
    }
    return why_uncounted;
}

// `modes` are those that the name does not show.
static bool lack_event(struct pmu_formula *formula, const char *name, unsigned modes,
                       const char *why_uncounted)
{
    PMU_AUTO_BUFFER lack = {0};
    pmu_putf(&lack, "%s%s", name, modes && !pmu_span_ends(pmu_span_of(name), "/") ? ":" : "");
    pmu_put_modes(&lack, modes);
    if (why_uncounted)
        pmu_put_reason_for_lack(&lack, why_uncounted);
    formula->is_uncounted |= why_uncounted != NULL;
    return pmu_formula_add_lack(formula, pmu_buffer_text(&lack));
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
    struct pmu_matched_event wanted = identify_written(matcher, name);
    struct pmu_term term = {name, wanted.key,
                            choose_modes(matcher, wanted, mention.modes, formula)};
    const char *why_uncounted = gather(matcher, wanted, mention.is_printed, &term, formula);
    bool is_impossible = wanted.is_foreign && mention.is_builtin;
    if (!term.available.count && (!matcher->given.is_planning || is_impossible)) {
        formula->is_undefined |= is_impossible && matcher->given.cpu && !why_uncounted;
        return lack_event(formula, name, wanted.modes ? 0 : term.modes, why_uncounted);
    }
    uint32_t position = find_term(matcher, formula, &term, wanted.core);
    if (position == formula->terms.count) {
        pmu_vec_push(&formula->terms, term);
    } else {
        pmu_vec_deinit(&term.available);
        // cycles:k / cycles is not 1 just because only the kernel was measured.
        const char *known = formula->terms.at[position].name;
        if (identify_written(matcher, known).modes != wanted.modes)
            return pmu_formula_add_lack(formula, wanted.modes ? known : name);
    }
    pmu_vec_push(&formula->steps,
                 (struct pmu_formula_step){PMU_OP_EVENT, {position}, .name = name});
    return true;
}
