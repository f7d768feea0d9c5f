#include "libtrace/capture/groups.h"

#include "libtrace/capture/lookup.h"

typedef PMU_VEC(struct pmu_selector) selector_vec;

// On a PMU that has the leader's alias, these events work only in a group behind that leader.
static const struct dependence {
    uint64_t mask, config;
    const char *leader_alias;
    uint64_t leader_config;
} dependences[] = {
    {0xf8ff, 0x8000, "slots", 0x0400},         // the top-down metrics
    {0xffff, 0x01cd, "mem-loads-aux", 0x8203}, // load latency
};

static const struct dependence *dependence_of(const struct pmu_selector *selector)
{
    const struct pmu_device *device = selector->device;
    if (!device || selector->is_unknown || selector->attr.type != device->type)
        return NULL;
    for (size_t i = 0; i < PMU_COUNT_OF(dependences); i++)
        if ((selector->attr.config & dependences[i].mask) == dependences[i].config &&
            pmu_device_has_alias(device, dependences[i].leader_alias))
            return &dependences[i];
    return NULL;
}

static bool can_lead(const struct pmu_selector *leader, const struct pmu_selector *follower)
{
    const struct dependence *dependence = dependence_of(follower);
    return dependence && !leader->is_unknown && leader->device == follower->device &&
           leader->attr.type == follower->attr.type &&
           leader->attr.config == dependence->leader_config;
}

static bool have_same_levels(const struct pmu_selector *a, const struct pmu_selector *b)
{
    return a->attr.exclude_user == b->attr.exclude_user &&
           a->attr.exclude_kernel == b->attr.exclude_kernel;
}

static bool have_same_cpus(const struct pmu_selector *a, const struct pmu_selector *b)
{
    return a->cpus.count == b->cpus.count &&
           (!a->cpus.count || !memcmp(a->cpus.at, b->cpus.at, a->cpus.count * sizeof(*a->cpus.at)));
}

static struct pmu_error *add_leader(struct pmu_selectors *selection,
                                    const struct pmu_machine *machine,
                                    const struct pmu_selector *follower)
{
    PMU_TRY(pmu_look_up_event(selection, machine, follower->device->name,
                              pmu_span_of(dependence_of(follower)->leader_alias)));
    struct pmu_selector *added = &selection->at[selection->count - 1];
    added->is_added_leader = true;
    added->cpus = follower->cpus;
    added->is_optional = follower->is_optional;
    added->has_levels = follower->has_levels;
    added->attr.exclude_user = follower->attr.exclude_user;
    added->attr.exclude_kernel = follower->attr.exclude_kernel;
    added->attr.exclude_hv = follower->attr.exclude_hv;
    if (added->attr.exclude_user != added->attr.exclude_kernel)
        pmu_name_modifiers(selection, added, pmu_span_of(added->attr.exclude_user ? "k" : "u"));
    return NULL;
}

// Moves the selectors from `first` on out of the selection.
static selector_vec take_from(struct pmu_selectors *selection, size_t first)
{
    selector_vec taken = {0};
    for (size_t i = first; i < selection->count; i++)
        pmu_vec_push(&taken, selection->at[i]);
    selection->count = first;
    return taken;
}

static void move_back(struct pmu_selectors *selection, size_t from, size_t to)
{
    struct pmu_selector moved = selection->at[from];
    memmove(&selection->at[to + 1], &selection->at[to], (from - to) * sizeof(moved));
    selection->at[to] = moved;
}

// The index past the leader's followers.
static size_t end_of_followers(const struct pmu_selectors *selection, size_t leader)
{
    size_t end = leader + 1;
    while (end < selection->count && selection->at[end].is_follower)
        end++;
    return end;
}

static void follow(struct pmu_selectors *selection, size_t leader, size_t follower)
{
    size_t place = end_of_followers(selection, leader);
    move_back(selection, follower, place);
    selection->at[place].is_follower = true;
    selection->at[place].group = selection->at[leader].group;
}

// ---- In braces ----

// Puts at the head of the last group the leader that any member needs, and then its followers.
static struct pmu_error *put_leader_first(struct pmu_selectors *selection,
                                          const struct pmu_machine *machine, size_t first)
{
    size_t needy = first, leader = first;
    while (needy < selection->count && !dependence_of(&selection->at[needy]))
        needy++;
    // With :S, the order says which event samples.
    if (needy == selection->count || selection->at[first].reads_group)
        return NULL;
    struct pmu_selector follower = selection->at[needy];
    while (leader < selection->count && !can_lead(&selection->at[leader], &follower))
        leader++;
    if (leader == selection->count)
        PMU_TRY(add_leader(selection, machine, &follower));
    move_back(selection, leader, first);
    for (size_t i = first + 1; i < selection->count; i++)
        if (can_lead(&selection->at[first], &selection->at[i]))
            follow(selection, first, i);
    return NULL;
}

// Adds the members on one PMU, or with no `device` all of them, as a group.
static struct pmu_error *add_together(struct pmu_selectors *selection,
                                      const struct pmu_machine *machine,
                                      const selector_vec *members, const struct pmu_device *device)
{
    size_t first = selection->count;
    pmu_each (member, members)
        if (!device || member->device == device)
            pmu_vec_push(selection, *member);
    PMU_TRY(put_leader_first(selection, machine, first));
    selection->group_count += selection->count > first;
    for (size_t i = first; i < selection->count; i++)
        selection->at[i].group = selection->group_count;
    return NULL;
}

// The kernel schedules a group on one PMU, so braces that span several make a group on each.
// Events that need no counter then stand alone, or they would count on one core type only.
struct pmu_error *pmu_arrange_group(struct pmu_selectors *selection,
                                    const struct pmu_machine *machine, size_t first)
{
    PMU_AUTO(pmu_free_at) selector_vec members = take_from(selection, first);
    bool is_split = false;
    pmu_each (member, &members) {
        const struct pmu_device *device = member->device;
        if (!have_same_cpus(member, members.at))
            return pmu_misuse("the events of a group count on the same CPUs, so give them the same "
                              "cpu= terms, or take %s out of the braces",
                              (member->cpus.count ? member : members.at)->name);
        is_split |= device && (device->is_shared || (device->is_core && machine->core_count > 1));
    }
    if (!is_split)
        return add_together(selection, machine, &members, NULL);
    pmu_each (device, &machine->devices)
        PMU_TRY(add_together(selection, machine, &members, device));
    pmu_each (member, &members)
        if (!member->device)
            pmu_vec_push(selection, *member);
    return NULL;
}

// ---- Outside braces ----

// Followers share a leader where they can, since two groups would take turns on the leader's
// counter. But a group cannot hold one event twice.
static bool can_join(const struct pmu_selectors *selection, size_t leader,
                     const struct pmu_selector *follower)
{
    if (!pmu_leads(selection, leader) || !can_lead(&selection->at[leader], follower) ||
        !have_same_levels(&selection->at[leader], follower) ||
        !have_same_cpus(&selection->at[leader], follower))
        return false;
    for (size_t i = leader + 1; i < end_of_followers(selection, leader); i++)
        if (selection->at[i].attr.config == follower->attr.config)
            return false;
    return true;
}

static struct pmu_error *add_follower(struct pmu_selectors *selection,
                                      const struct pmu_machine *machine,
                                      const struct pmu_selector *follower)
{
    size_t leader = 0;
    while (leader < selection->count && !can_join(selection, leader, follower))
        leader++;
    if (leader == selection->count)
        PMU_TRY(add_leader(selection, machine, follower));
    if (!selection->at[leader].group)
        selection->at[leader].group = ++selection->group_count;
    pmu_vec_push(selection, *follower);
    follow(selection, leader, selection->count - 1);
    return NULL;
}

// A leader that is asked for after its followers takes the place of the one that they were given.
static void add_independent(struct pmu_selectors *selection, struct pmu_selector selector)
{
    pmu_each (added, selection) {
        if (added->is_added_leader && can_lead(&selector, added + 1) &&
            have_same_levels(&selector, added) && have_same_cpus(&selector, added)) {
            selector.group = added->group;
            *added = selector;
            return;
        }
    }
    pmu_vec_push(selection, selector);
}

struct pmu_error *pmu_arrange_lone(struct pmu_selectors *selection,
                                   const struct pmu_machine *machine, size_t first)
{
    PMU_AUTO(pmu_free_at) selector_vec lone = take_from(selection, first);
    pmu_each (selector, &lone) {
        if (dependence_of(selector))
            PMU_TRY(add_follower(selection, machine, selector));
        else
            add_independent(selection, *selector);
    }
    return NULL;
}
