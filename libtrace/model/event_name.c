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

struct pmu_span pmu_core_type_in(struct pmu_span text)
{
    static const char letters[] = "abcdefghijklmnopqrstuvwxyz0123456789_";
    while (text.size) {
        struct pmu_span word = pmu_span_leading(text, letters);
        text = pmu_span_after(text, word.size);
        if (text.size && strchr("/])", text.at[0]) && pmu_span_is_one_of(word, PMU_CORE_TYPES))
            return word;
        text = pmu_span_after(text, 1);
    }
    return pmu_span_of("");
}

struct pmu_span pmu_device_of_event(const struct pmu_catalog *catalog,
                                    const struct pmu_event *event)
{
    struct pmu_span type = pmu_core_type_in(pmu_strings_get(&catalog->strings, event->name));
    return type.size ? type : pmu_strings_get(&catalog->strings, event->pmu);
}

bool pmu_has_core_types(const struct pmu_catalog *catalog)
{
    pmu_each (event, &catalog->events)
        if (pmu_span_is_one_of(pmu_device_of_event(catalog, event), PMU_CORE_TYPES))
            return true;
    return false;
}

bool pmu_put_without_core_type(struct pmu_buffer *out, struct pmu_span name)
{
    struct pmu_slashed_event parts;
    if (!pmu_cut_event_at_slashes(name, &parts) || !parts.is_closed || !parts.terms.size ||
        !pmu_span_is_one_of(parts.head, PMU_CORE_TYPES))
        return false;
    if (pmu_span_contains(parts.terms, "=") || pmu_span_contains(parts.terms, ",")) {
        pmu_put(out, "cpu");
        pmu_put_span(out, pmu_span_after(name, parts.head.size));
        return true;
    }
    pmu_span_take(&parts.modifiers, ":");
    bool needs_colon = parts.modifiers.size && !pmu_span_starts(parts.modifiers, "#") &&
                       !pmu_span_contains(parts.terms, ":");
    pmu_putf(out, "%.*s%s%.*s", PMU_SPAN_ARGS(parts.terms), needs_colon ? ":" : "",
             PMU_SPAN_ARGS(parts.modifiers));
    return true;
}
