#include "libtrace/capture/selectors.h"

#include "libtrace/capture/groups.h"
#include "libtrace/capture/lookup.h"

enum {
    MAX_PRECISION = 3
};

void pmu_selectors_deinit(struct pmu_selectors *selection)
{
    pmu_vec_deinit(selection);
    pmu_arena_deinit(&selection->arena);
}

size_t pmu_group_size(const struct pmu_selectors *selection, size_t first)
{
    size_t end = first + 1;
    while (end < selection->count && !pmu_leads(selection, end))
        end++;
    return end - first;
}

bool pmu_needs_counter(const struct pmu_selector *selector)
{
    uint32_t type = selector->attr.type;
    return type != PERF_TYPE_SOFTWARE && type != PERF_TYPE_TRACEPOINT &&
           type != PERF_TYPE_BREAKPOINT;
}

bool pmu_is_clock(const struct perf_event_attr *attr)
{
    return attr->type == PERF_TYPE_SOFTWARE &&
           (attr->config == PERF_COUNT_SW_CPU_CLOCK || attr->config == PERF_COUNT_SW_TASK_CLOCK);
}

// ---- Modifiers ----

static bool has_letter(struct pmu_span letters, char letter)
{
    return letters.size && memchr(letters.at, letter, letters.size);
}

static bool are_modifiers(struct pmu_span letters)
{
    for (size_t i = 0; i < letters.size; i++)
        if (letters.at[i] == ' ' || !has_letter(pmu_span_of(PMU_MODIFIERS), letters.at[i]))
            return false;
    return letters.size > 0;
}

// The modifiers after the last colon or slash of a name, if that is what stands there.
static struct pmu_span trailing_modifiers(struct pmu_span name)
{
    size_t start = name.size;
    while (start > 0 && name.at[start - 1] != ':' && name.at[start - 1] != '/')
        start--;
    struct pmu_span tail = pmu_span_after(name, start);
    return start > 0 && are_modifiers(tail) ? tail : pmu_span_of("");
}

void pmu_name_modifiers(struct pmu_selectors *selection, struct pmu_selector *selector,
                        struct pmu_span modifiers)
{
    if (selector->has_own_name || modifiers.size == 0)
        return;
    struct pmu_span name = pmu_span_of(selector->name);
    bool needs_colon = !pmu_span_ends(name, "/") && trailing_modifiers(name).size == 0;
    selector->name = pmu_arena_format(&selection->arena, "%s%s%.*s", selector->name,
                                      needs_colon ? ":" : "", PMU_SPAN_ARGS(modifiers));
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
    if (letters.size && !are_modifiers(letters))
        return pmu_misuse("'%.*s' is not a list of modifiers; they are " PMU_MODIFIERS,
                          PMU_SPAN_ARGS(letters));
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

struct event_text {
    struct pmu_span name, terms, modifiers;
};

// NAME[:MODIFIERS] or NAME/TERMS/[MODIFIERS]
static struct pmu_error *split_event(struct pmu_span text, struct event_text *parts)
{
    struct pmu_span rest;
    if (pmu_span_starts(text, "mem:") || !pmu_span_cut(text, '/', &parts->name, &rest)) {
        parts->modifiers = trailing_modifiers(text);
        size_t suffix = parts->modifiers.size ? parts->modifiers.size + 1 : 0;
        parts->name = pmu_span_head(text, text.size - suffix);
        return NULL;
    }
    const char *close = rest.size ? memrchr(rest.at, '/', rest.size) : NULL;
    if (!close)
        return pmu_misuse("its terms need a closing slash");
    parts->terms = pmu_span_head(rest, (size_t)(close - rest.at));
    parts->modifiers = pmu_span_after(rest, parts->terms.size + 1);
    pmu_span_take(&parts->modifiers, ":");
    return NULL;
}

static struct pmu_error *add_event(struct pmu_selectors *selection,
                                   const struct pmu_machine *machine, struct pmu_span text)
{
    struct event_text parts = {0};
    PMU_TRY(split_event(text, &parts));
    size_t first = selection->count;
    PMU_AUTO_BUFFER modifiers = {0};
    pmu_put_span(&modifiers, parts.modifiers);
    // Intel writes EVENT_PS for an event that is sampled precisely.
    if (pmu_span_ends(parts.name, "_PS") || pmu_span_ends(parts.name, "_ps")) {
        parts.name.size -= strlen("_PS");
        if (!has_letter(parts.modifiers, 'p') && !has_letter(parts.modifiers, 'P'))
            pmu_put(&modifiers, "pp");
    }
    PMU_AUTO_FREE char *name = pmu_span_copy(parts.name);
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
    const char *close = memrchr(text.at, '}', text.size);
    if (!close)
        return pmu_misuse("the group '%.*s' needs a closing brace", PMU_SPAN_ARGS(text));
    struct pmu_span members = pmu_span(text.at + 1, (size_t)(close - text.at) - 1);
    struct pmu_span modifiers = pmu_span_after(text, members.size + 2);
    pmu_span_take(&modifiers, ":");
    size_t first = selection->count;
    PMU_TRY(add_list(selection, machine, members, true));

    // A count of user space alone must not pass for the whole, so the levels go in each name.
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
