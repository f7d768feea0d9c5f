// Reads the list after -e: events, groups in braces, and their modifiers.
#include "libtrace/capture/groups.h"
#include "libtrace/capture/lookup.h"
#include "libtrace/model/event_name.h"

enum {
    MAX_PRECISION = 3
};

// ---- Modifiers ----

static bool has_letter(struct pmu_span letters, char letter)
{
    return letters.size && memchr(letters.at, letter, letters.size);
}

// The first modifiers that name a privilege level exclude all the others. Later ones add.
static void apply_levels(struct pmu_selector *selector, struct pmu_span letters)
{
    struct perf_event_attr *attr = &selector->attr;
    bool user = has_letter(letters, 'u'), kernel = has_letter(letters, 'k');
    bool hypervisor = has_letter(letters, 'h');
    if (user || kernel || hypervisor) {
        bool is_first = !selector->has_levels;
        attr->exclude_user = !user && (is_first || attr->exclude_user);
        attr->exclude_kernel = !kernel && (is_first || attr->exclude_kernel);
        attr->exclude_hv = !hypervisor && (is_first || attr->exclude_hv);
        selector->has_levels = true;
    }
    bool guest = has_letter(letters, 'G'), host = has_letter(letters, 'H');
    if (guest || host) {
        attr->exclude_guest = !guest;
        attr->exclude_host = !host;
    }
}

static struct pmu_error *apply_modifiers(struct pmu_selector *selector, struct pmu_span letters)
{
    if (!pmu_are_modifiers(letters))
        return pmu_misuse(PMU_NOT_MODIFIERS, PMU_SPAN_ARGS(letters));
    size_t precision = selector->attr.precise_ip;
    for (size_t i = 0; i < letters.size; i++)
        precision += letters.at[i] == 'p';
    if (precision > MAX_PRECISION)
        return pmu_misuse("ppp is the highest precision");
    selector->is_most_precise |= has_letter(letters, 'P');
    selector->attr.precise_ip = (selector->is_most_precise ? MAX_PRECISION : precision) & 3;
    apply_levels(selector, letters);
    selector->attr.pinned |= has_letter(letters, 'D');
    selector->attr.exclusive |= has_letter(letters, 'e');
    selector->attr.exclude_idle |= has_letter(letters, 'I');
    selector->reads_group |= has_letter(letters, 'S');
    selector->is_weak |= has_letter(letters, 'W');
    return NULL;
}

// ---- Events ----

// The size of the text up to the first comma that is not within slashes, braces or quotes.
static size_t item_size(struct pmu_span text)
{
    bool is_in_terms = false, is_in_group = false, is_quoted = false;
    size_t event_start = 0, at = 0;
    for (; at < text.size; at++) {
        char c = text.at[at];
        if (!is_in_terms && !is_in_group && !is_quoted && c == ',')
            break;
        // The slash of a breakpoint comes before its length, and is not closed.
        bool is_breakpoint =
            pmu_span_starts(pmu_span_trim(pmu_span_after(text, event_start)), "mem:");
        if (c == '\'')
            is_quoted = !is_quoted;
        else if (c == '/' && !is_quoted && !is_breakpoint)
            is_in_terms = !is_in_terms;
        else if ((c == '{' || c == '}') && !is_quoted)
            is_in_group = c == '{';
        if ((c == ',' || c == '{') && !is_in_terms)
            event_start = at + 1;
    }
    return at;
}

static struct pmu_error *add_event(struct pmu_selectors *selection,
                                   const struct pmu_machine *machine, struct pmu_span text)
{
    struct pmu_slashed_event parts;
    if (pmu_span_starts(text, "mem:") || !pmu_cut_event_at_slashes(text, &parts)) {
        parts = (struct pmu_slashed_event){.head = text, .is_closed = true};
        parts.modifiers = pmu_take_event_modifiers(&parts.head, PMU_MODIFIER_LETTERS);
    }
    if (!parts.is_closed)
        return pmu_misuse("its terms need a closing slash");
    pmu_span_take(&parts.modifiers, ":");
    size_t first = selection->count;
    PMU_AUTO_BUFFER modifiers = {0};
    pmu_put_span(&modifiers, parts.modifiers);
    // Intel writes EVENT_PS for an event that is sampled precisely.
    if (pmu_span_ends(parts.head, "_PS") || pmu_span_ends(parts.head, "_ps")) {
        parts.head.size -= strlen("_PS");
        if (!has_letter(parts.modifiers, 'p') && !has_letter(parts.modifiers, 'P'))
            pmu_put(&modifiers, "pp");
    }
    PMU_AUTO_FREE char *name = pmu_span_copy(parts.head);
    PMU_TRY(pmu_look_up_event(selection, machine, name, parts.terms));
    for (size_t i = first; i < selection->count; i++) {
        PMU_TRY(apply_modifiers(&selection->at[i], pmu_buffer_span(&modifiers)));
        pmu_name_modifiers(selection, &selection->at[i], pmu_buffer_span(&modifiers));
    }
    return NULL;
}

// ---- Lists ----

static struct pmu_error *add_list(struct pmu_selectors *selection,
                                  const struct pmu_machine *machine, struct pmu_span list,
                                  bool is_in_group);

// {EVENT,...}[:MODIFIERS]
static struct pmu_error *add_group(struct pmu_selectors *selection,
                                   const struct pmu_machine *machine, struct pmu_span text)
{
    struct pmu_span members, modifiers;
    if (!pmu_span_cut_last(pmu_span_after(text, 1), '}', &members, &modifiers))
        return pmu_misuse("the group '%.*s' needs a closing brace", PMU_SPAN_ARGS(text));
    pmu_span_take(&modifiers, ":");
    size_t first = selection->count;
    PMU_TRY(add_list(selection, machine, members, true));

    // The group's levels go in each member's name, so that a count of user space says so.
    PMU_AUTO_BUFFER levels = {0};
    for (const char *letter = "ukh"; *letter; letter++)
        if (has_letter(modifiers, *letter))
            pmu_put_char(&levels, *letter);
    for (size_t i = first; i < selection->count; i++) {
        PMU_TRY(pmu_error_within(apply_modifiers(&selection->at[i], modifiers), "group '%.*s'",
                                 PMU_SPAN_ARGS(text)));
        pmu_name_modifiers(selection, &selection->at[i], pmu_buffer_span(&levels));
    }
    return pmu_arrange_group(selection, machine, first);
}

static struct pmu_error *add_item(struct pmu_selectors *selection,
                                  const struct pmu_machine *machine, struct pmu_span item,
                                  bool is_in_group)
{
    if (pmu_span_starts(item, "{"))
        return is_in_group ? pmu_misuse("groups of events do not nest")
                           : add_group(selection, machine, item);
    size_t first = selection->count;
    PMU_TRY(
        pmu_error_within(add_event(selection, machine, item), "event '%.*s'", PMU_SPAN_ARGS(item)));
    return is_in_group ? NULL : pmu_arrange_lone(selection, machine, first);
}

static struct pmu_error *add_list(struct pmu_selectors *selection,
                                  const struct pmu_machine *machine, struct pmu_span list,
                                  bool is_in_group)
{
    struct pmu_span rest = list;
    for (bool has_more = true; has_more;) {
        size_t size = item_size(rest);
        struct pmu_span item = pmu_span_trim(pmu_span_head(rest, size));
        if (item.size == 0)
            return pmu_misuse("an event is missing in '%.*s'", PMU_SPAN_ARGS(list));
        PMU_TRY(add_item(selection, machine, item, is_in_group));
        has_more = size < rest.size;
        rest = pmu_span_after(rest, size + 1);
    }
    return NULL;
}

struct pmu_error *pmu_select(struct pmu_selectors *selection, const struct pmu_machine *machine,
                             const char *events)
{
    return add_list(selection, machine, pmu_span_of(events), false);
}

struct pmu_error *pmu_select_optional(struct pmu_selectors *selection,
                                      const struct pmu_machine *machine, const char *events)
{
    selection->adds_optional = true;
    struct pmu_error *error = pmu_select(selection, machine, events);
    selection->adds_optional = false;
    return error;
}
