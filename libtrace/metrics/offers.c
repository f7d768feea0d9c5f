#include "libtrace/metrics/offers.h"

#include "libtrace/metrics/draft.h"

// What matching needs of an identity.
struct event {
    uint32_t key, core; // texts
    unsigned modes;
    bool is_usable; // an offer that is at hand, and of the right kind of core
    bool is_clock, is_foreign;
};

struct pmu_offers {
    struct pmu_circumstances given;
    struct pmu_strings texts;
    struct pmu_identity identity;
    struct event *events;          // by offer
    PMU_VEC(struct event) written; // by text, those that formulas have named; a key of 0 if not
};

static struct event identify(struct pmu_offers *offers, const char *name)
{
    const struct pmu_circumstances *given = &offers->given;
    struct pmu_identity *identity = &offers->identity;
    pmu_identify_event(given->definitions, given->cpu, given->is_cpu_certain, pmu_span_of(name),
                       identity);
    bool is_of_a_core = identity->class == PMU_CLASS_GENERIC || identity->is_encoded;
    return (struct event){
        .key = pmu_strings_intern(&offers->texts, pmu_buffer_span(&identity->key)),
        .core = given->is_hybrid ? pmu_strings_intern(&offers->texts, identity->core) : 0,
        .modes = identity->modes,
        .is_usable = !given->core || (identity->core.size ? pmu_span_is(identity->core, given->core)
                                                          : !is_of_a_core),
        .is_clock = identity->class == PMU_CLASS_CLOCK,
        .is_foreign = identity->is_foreign,
    };
}

static struct event identify_written(struct pmu_offers *offers, const char *name)
{
    uint32_t text = pmu_strings_intern(&offers->texts, pmu_span_of(name));
    pmu_vec_extend_to(&offers->written, (size_t)text + 1);
    if (!offers->written.at[text].key)
        offers->written.at[text] = identify(offers, name);
    return offers->written.at[text];
}

struct pmu_offers *pmu_offers_create(const struct pmu_circumstances *circumstances)
{
    struct pmu_offers *offers = PMU_NEW(struct pmu_offers);
    offers->given = *circumstances;
    offers->events = pmu_alloc(circumstances->offer_count, sizeof(*offers->events));
    for (size_t i = 0; i < circumstances->offer_count; i++)
        if (circumstances->offers[i].name)
            offers->events[i] = identify(offers, circumstances->offers[i].name);
    return offers;
}

void pmu_offers_destroy(struct pmu_offers *offers)
{
    pmu_strings_deinit(&offers->texts);
    pmu_identity_deinit(&offers->identity);
    pmu_vec_deinit(&offers->written);
    free(offers->events);
    free(offers);
}

static bool is_offer_of(const struct pmu_offers *offers, size_t i, struct event wanted,
                        bool is_printed)
{
    const struct event *event = &offers->events[i];
    const struct pmu_offer *given = &offers->given.offers[i];
    if (event->key != wanted.key || !given->name || given->is_printed != is_printed)
        return false;
    if (wanted.core)
        return event->core == wanted.core;
    return event->is_usable && (offers->given.core || !event->core);
}

// The modes in which to read an event. Time goes with any modes, if it comes in only one.
static unsigned choose_modes(const struct pmu_offers *offers, struct event wanted, unsigned usual,
                             struct pmu_formula *formula)
{
    if (wanted.modes)
        return wanted.modes;
    unsigned offered = 0;
    for (size_t i = 0; wanted.is_clock && i < offers->given.offer_count; i++)
        if (is_offer_of(offers, i, wanted, false))
            offered |= 1U << offers->events[i].modes;
    if (wanted.is_clock && __builtin_popcount(offered) <= 1)
        return offered ? (unsigned)__builtin_ctz(offered) : 0;
    formula->uses_modes = true;
    return usual;
}

static bool is_same_unit(const char *a, const char *b)
{
    return strcmp(a ? a : "", b ? b : "") == 0;
}

// Returns why an offer of the event was of no use, if one was not.
static const char *gather(const struct pmu_offers *offers, struct event wanted, bool is_printed,
                          struct pmu_term *term, struct pmu_formula *formula)
{
    const struct pmu_offer *given = offers->given.offers;
    const char *trouble = NULL;
    for (uint32_t i = 0; i < offers->given.offer_count; i++) {
        if (!is_offer_of(offers, i, wanted, is_printed) || offers->events[i].modes != term->modes)
            continue;
        formula->uses_core |= offers->events[i].core && !wanted.core;
        if (given[i].trouble)
            trouble = given[i].trouble;
        else if (!term->offers.count || is_same_unit(given[i].unit, given[term->offers.at[0]].unit))
            pmu_vec_push(&term->offers, i);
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
static uint32_t find_term(struct pmu_offers *offers, const struct pmu_formula *formula,
                          const struct pmu_term *term, uint32_t core)
{
    pmu_each (known, &formula->terms)
        if (known->key == term->key && known->modes == term->modes &&
            identify_written(offers, known->name).core == core)
            return (uint32_t)(known - formula->terms.at);
    return (uint32_t)formula->terms.count;
}

bool pmu_offers_bind(struct pmu_offers *offers, struct pmu_mention mention,
                     struct pmu_formula *formula)
{
    const char *name = mention.name;
    struct event wanted = identify_written(offers, name);
    struct pmu_term term = {name, wanted.key, choose_modes(offers, wanted, mention.modes, formula)};
    const char *trouble = gather(offers, wanted, mention.is_printed, &term, formula);
    bool is_impossible = wanted.is_foreign && mention.is_builtin;
    if (!term.offers.count && (!offers->given.is_planning || is_impossible)) {
        formula->is_undefined |= is_impossible && offers->given.cpu && !trouble;
        return lack_event(formula, name, wanted.modes ? 0 : term.modes, trouble);
    }
    uint32_t position = find_term(offers, formula, &term, wanted.core);
    if (position == formula->terms.count) {
        pmu_vec_push(&formula->terms, term);
    } else {
        pmu_vec_deinit(&term.offers);
        // cycles:k / cycles is not 1 just because only the kernel was measured.
        const char *known = formula->terms.at[position].name;
        if (identify_written(offers, known).modes != wanted.modes)
            return pmu_draft_add_lack(formula, wanted.modes ? known : name);
    }
    pmu_vec_push(&formula->steps,
                 (struct pmu_formula_step){PMU_OP_EVENT, {position}, .name = name});
    return true;
}
