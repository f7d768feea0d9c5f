#include "libtrace/capture/selection.h"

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

// ---- Groups ----

// The event that must lead this one's group on its PMU, if any.
static const char *required_leader(const struct pmu_selector *selector)
{
    static const struct {
        const char *member, *leader;
    } pairs[] = {{"topdown-", "slots"}, {"mem-loads", "mem-loads-aux"}};
    for (size_t i = 0; selector->device && i < PMU_COUNT_OF(pairs); i++)
        if (strstr(selector->name, pairs[i].member) && !strstr(selector->name, pairs[i].leader) &&
            pmu_device_has_alias(selector->device, pairs[i].leader))
            return pairs[i].leader;
    return NULL;
}

// Whether the last selector's group is led by `leader` on the same PMU and at the same levels.
static bool can_join_last_group(const struct pmu_selectors *selection,
                                const struct pmu_selector *member, const char *leader)
{
    if (selection->count == 0)
        return false;
    size_t first = selection->count - 1;
    while (!pmu_leads(selection, first))
        first--;
    const struct pmu_selector *head = &selection->at[first];
    return head->device == member->device && strstr(head->name, leader) &&
           !strstr(head->name, "topdown-") &&
           head->attr.exclude_kernel == member->attr.exclude_kernel &&
           head->attr.exclude_user == member->attr.exclude_user;
}

// Adds an event that was not in braces, behind the leader that it needs, if it needs one.
static struct pmu_error *add_lone(struct pmu_selectors *selection,
                                  const struct pmu_machine *machine, struct pmu_selector member)
{
    const char *leader = required_leader(&member);
    if (leader && !can_join_last_group(selection, &member, leader)) {
        PMU_TRY(pmu_look_up_event(selection, machine, member.device->name, pmu_span_of(leader)));
        struct pmu_selector *added = &selection->at[selection->count - 1];
        added->is_added_leader = true;
        added->has_levels = member.has_levels;
        added->attr.exclude_user = member.attr.exclude_user;
        added->attr.exclude_kernel = member.attr.exclude_kernel;
        added->attr.exclude_hv = member.attr.exclude_hv;
        if (member.attr.exclude_user != member.attr.exclude_kernel)
            pmu_name_modifiers(selection, added, pmu_span_of(member.attr.exclude_user ? "k" : "u"));
    }
    if (leader) {
        struct pmu_selector *last = &selection->at[selection->count - 1];
        last->group = last->group ? last->group : ++selection->group_count;
        member.group = last->group;
    }
    pmu_vec_push(selection, member);
    return NULL;
}

typedef PMU_VEC(struct pmu_selector) selector_vec;

// Moves the selectors from `first` on out of the selection.
static selector_vec take_from(struct pmu_selectors *selection, size_t first)
{
    selector_vec taken = {0};
    for (size_t i = first; i < selection->count; i++)
        pmu_vec_push(&taken, selection->at[i]);
    selection->count = first;
    return taken;
}

// The kernel schedules a group on one PMU, so braces that span several make a group on each.
// Events that need no counter then stand alone, or they would count on one core type only.
static void form_groups(struct pmu_selectors *selection, const struct pmu_machine *machine,
                        size_t first)
{
    PMU_AUTO(pmu_free_at) selector_vec members = take_from(selection, first);
    bool is_split = false;
    pmu_each (member, &members) {
        const struct pmu_device *device = member->device;
        is_split |= device && (device->is_shared || (device->is_core && machine->core_count > 1));
    }
    if (!is_split) {
        selection->group_count++;
        pmu_each (member, &members) {
            member->group = selection->group_count;
            pmu_vec_push(selection, *member);
        }
        return;
    }
    pmu_each (device, &machine->devices) {
        selection->group_count++;
        pmu_each (member, &members) {
            if (member->device == device) {
                member->group = selection->group_count;
                pmu_vec_push(selection, *member);
            }
        }
    }
    pmu_each (member, &members)
        if (!member->device)
            pmu_vec_push(selection, *member);
}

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
    form_groups(selection, machine, first);
    return NULL;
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
    if (is_in_group)
        return NULL;
    PMU_AUTO(pmu_free_at) selector_vec found = take_from(selection, first);
    pmu_each (selector, &found)
        PMU_TRY(add_lone(selection, machine, *selector));
    return NULL;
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
