#include "libtrace/model/event_name.h"

static struct pmu_span take_until_unquoted(struct pmu_span *text, char separator)
{
    size_t size = 0;
    for (bool is_quoted = false; size < text->size && (is_quoted || text->at[size] != separator);)
        is_quoted ^= text->at[size++] == '\'';
    struct pmu_span taken = pmu_span_head(*text, size);
    *text = pmu_span_after(*text, size + 1);
    return taken;
}

bool pmu_cut_event_at_slashes(struct pmu_span name, struct pmu_slashed_event *parts)
{
    if (!pmu_span_cut(name, '/', &parts->head, &parts->modifiers))
        return false;
    size_t size = parts->modifiers.size;
    parts->terms = take_until_unquoted(&parts->modifiers, '/');
    parts->is_closed = parts->terms.size < size;
    return true;
}

struct pmu_span pmu_take_event_term(struct pmu_span *terms)
{
    return pmu_span_trim(take_until_unquoted(terms, ','));
}

struct pmu_span pmu_take_event_modifiers(struct pmu_span *name, const char *letters)
{
    struct pmu_span bare, modifiers;
    pmu_span_cut_last(*name, ':', &bare, &modifiers);
    if (!modifiers.size || pmu_span_leading(modifiers, letters).size < modifiers.size)
        return pmu_span_of("");
    *name = bare;
    return modifiers;
}
