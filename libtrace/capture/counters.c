#include "libtrace/capture/counters.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "libtrace/base/cursor.h"
#include "libtrace/capture/attrs.h"
#include "libtrace/capture/fallback.h"

enum {
    MAX_READ_SIZE = 16 * 1024 // the kernel's limit for a group
};

void pmu_counters_deinit(struct pmu_counters *counters)
{
    while (counters->count)
        close(counters->at[--counters->count].fd);
    pmu_vec_deinit(counters);
}

// ---- Opening ----

struct opening {
    struct pmu_counters *counters;
    struct pmu_capture *capture;
    struct pmu_selector *members;
    size_t count;
    bool is_trial;
    bool is_settled;    // the group has opened somewhere, so its attrs must stay as they are
    bool is_too_large;  // a member opens alone, but not in the group
    bool has_lost_task; // a task ended while we came to it
};

// Called only when the limit is reached, since a command that is run later inherits the new one.
static bool raise_file_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur == limit.rlim_max)
        return false;
    limit.rlim_cur = limit.rlim_max;
    return setrlimit(RLIMIT_NOFILE, &limit) == 0;
}

static int open_with_fallbacks(const struct opening *opening, const struct pmu_attempt *attempt,
                               struct pmu_selector *selector)
{
    for (;;) {
        int fd = attempt->machine->open_event(&selector->attr, attempt->place, attempt->group_fd);
        bool may_retry = fd == -EMFILE
                             ? raise_file_limit()
                             : fd < 0 && !opening->is_settled &&
                                   pmu_fall_back(opening->capture, attempt, selector, -fd);
        if (!may_retry)
            return fd;
    }
}

// An event of a metric may be forbidden, so long as the user may measure the target at all.
static bool can_go_without(const struct pmu_attempt *attempt, const struct pmu_selector *selector,
                           int code)
{
    if (!pmu_means_forbidden(code))
        return pmu_means_unsupported(code);
    bool is_shared = selector->device && selector->device->is_shared;
    struct pmu_task_and_cpu place = is_shared ? (struct pmu_task_and_cpu){0, -1} : attempt->place;
    return pmu_lacks_only_the_kernel(attempt, selector) ||
           (selector->is_optional && pmu_may_measure(attempt->machine, place));
}

static struct pmu_error *handle_refusal(struct opening *opening, const struct pmu_attempt *attempt,
                                        struct pmu_selector *selector, int code)
{
    struct pmu_capture *capture = opening->capture;
    if (code == ESRCH) {
        opening->has_lost_task = true;
        return NULL;
    }
    opening->is_too_large = pmu_is_crowded_out(attempt, &selector->attr);
    if (opening->is_too_large && opening->is_trial)
        return NULL;
    PMU_AUTO_FREE char *cause = pmu_explain_refusal(attempt, selector, code);
    if (capture->is_sampling || opening->is_too_large || opening->is_settled ||
        !can_go_without(attempt, selector, code))
        return pmu_fail("cannot %s %s: %s", capture->is_sampling ? "sample" : "count",
                        selector->name, cause);
    selector->refusal = pmu_arena_format(&capture->selection.arena, "%s", cause);
    return NULL;
}

static struct pmu_error *open_in_place(struct opening *opening, struct pmu_task_and_cpu place)
{
    struct pmu_attempt attempt = {opening->capture->machine, place, -1};
    const struct pmu_selector *leader = NULL;
    for (size_t i = 0; i < opening->count && !opening->is_too_large; i++) {
        struct pmu_selector *selector = &opening->members[i];
        if (selector->refusal || selector->timer)
            continue;
        pmu_schedule_attr(&opening->capture->target, selector, !leader);
        int fd = open_with_fallbacks(opening, &attempt, selector);
        if (fd < 0) {
            PMU_TRY(handle_refusal(opening, &attempt, selector, -fd));
            continue;
        }
        if (!leader) {
            leader = selector;
            attempt.group_fd = fd;
        }
        struct pmu_counter counter = {selector, place, fd, leader, attempt.group_fd};
        ioctl(fd, PERF_EVENT_IOC_ID, &counter.id);
        pmu_vec_push(opening->counters, counter);
        if (selector->filter && ioctl(fd, PERF_EVENT_IOC_SET_FILTER, selector->filter) != 0)
            return pmu_misuse("the kernel refuses the filter '%s' for %s; its fields are in "
                              "tracefs, in the event's file 'format'",
                              selector->filter, selector->name);
    }
    opening->is_settled |= leader != NULL;
    return NULL;
}

// The CPUs that the group is limited to, or NULL.
static const pmu_u32_vec *find_cpu_limit(const struct opening *opening)
{
    for (size_t i = 0; i < opening->count; i++)
        if (opening->members[i].cpus.count)
            return &opening->members[i].cpus;
    return NULL;
}

static bool allows(const pmu_u32_vec *cpus, int cpu)
{
    return cpu < 0 || !cpus || cpus->count == 0 || pmu_numbers_have(cpus, (uint32_t)cpu);
}

static struct pmu_error *open_everywhere(struct opening *opening, const pmu_u32_vec *tids)
{
    const struct pmu_device *device = opening->members[0].device;
    bool is_shared = device && device->is_shared;
    const struct pmu_capture *capture = opening->capture;
    // Samples need a descriptor for each CPU. The tracker is on all of them, since a task may map
    // its code on a CPU that is not sampled.
    const pmu_u32_vec *only = find_cpu_limit(opening);
    bool needs_all = opening->members[0].is_tracker ||
                     ((capture->is_sampling || only) && !capture->target.cpus.count);
    const pmu_u32_vec *cpus = is_shared   ? &device->cpus
                              : needs_all ? &capture->machine->online
                                          : &capture->target.cpus;
    if (is_shared && capture->target.cgroup)
        return pmu_misuse("%s counts for a whole socket, so it cannot go with -G",
                          opening->members[0].name);
    size_t task_count = is_shared ? 0 : tids->count;
    for (size_t task = 0; task < PMU_MAX(task_count, 1); task++) {
        for (size_t cpu = 0; cpu < PMU_MAX(cpus->count, 1); cpu++) {
            struct pmu_task_and_cpu place = {task_count ? (int)tids->at[task] : -1,
                                             cpus->count ? (int)cpus->at[cpu] : -1};
            // A process may map its code before it joins the cgroup.
            if (capture->target.cgroup && !opening->members[0].is_tracker)
                place = (struct pmu_task_and_cpu){capture->target.cgroup_fd, place.cpu, true};
            if (allows(device ? &device->cpus : NULL, place.cpu) && allows(only, place.cpu))
                PMU_TRY(open_in_place(opening, place));
        }
    }
    if (opening->has_lost_task && !opening->is_settled)
        return pmu_fail("cannot measure task %u: it has ended", tids->at[0]);
    return NULL;
}

struct pmu_error *pmu_counters_open(struct pmu_counters *counters, struct pmu_capture *capture,
                                    const pmu_u32_vec *tids, struct pmu_selectors *selection,
                                    uint32_t pass)
{
    for (size_t first = 0, size; first < selection->count; first += size) {
        size = pmu_group_size(selection, first);
        if (selection->at[first].pass == pass)
            PMU_TRY(open_everywhere(
                &(struct opening){counters, capture, &selection->at[first], size}, tids));
    }
    return NULL;
}

struct pmu_error *pmu_counters_try(struct pmu_counters *counters, struct pmu_capture *capture,
                                   struct pmu_task_and_cpu place, struct pmu_selector *members,
                                   size_t count, bool *fits)
{
    struct opening opening = {counters, capture, members, count, .is_trial = true};
    PMU_TRY(open_in_place(&opening, place));
    *fits = !opening.is_too_large;
    return NULL;
}

// ---- Counting ----

void pmu_counters_enable(const struct pmu_counters *counters)
{
    pmu_each (counter, counters)
        if (counter->selector->attr.disabled && !counter->selector->attr.enable_on_exec)
            ioctl(counter->fd, PERF_EVENT_IOC_ENABLE, 0);
}

void pmu_counters_disable(const struct pmu_counters *counters)
{
    pmu_each (counter, counters)
        if (counter->selector->attr.disabled)
            ioctl(counter->fd, PERF_EVENT_IOC_DISABLE, 0);
}

static bool read_counter(const struct pmu_counter *counter, struct pmu_counter_reading *reading)
{
    char bytes[MAX_READ_SIZE];
    ssize_t size = read(counter->fd, bytes, sizeof(bytes));
    struct pmu_cursor cursor = pmu_cursor(pmu_span(bytes, size > 0 ? (size_t)size : 0), false);
    uint64_t format = counter->selector->attr.read_format;
    reading->value = pmu_read_u64(&cursor); // of a group, the number of members
    reading->enabled = pmu_read_u64(&cursor);
    reading->running = pmu_read_u64(&cursor);
    for (uint64_t id = ~counter->id; id != counter->id && !cursor.overrun;) {
        if (format & PERF_FORMAT_GROUP)
            reading->value = pmu_read_u64(&cursor);
        id = pmu_read_u64(&cursor);
        reading->lost = format & PMU_FORMAT_LOST ? pmu_read_u64(&cursor) : 0;
    }
    return !cursor.overrun;
}

// Whether a pinned group lost its counters. While its task runs, a read of its leader is then
// empty. After the task has ended, the sign is that the group was never enabled.
static bool is_pushed_off(const struct pmu_counter *counter, const struct pmu_counter_reading *now)
{
    const struct perf_event_attr *leader = &counter->leader->attr;
    char bytes[MAX_READ_SIZE];
    return leader->pinned && ((leader->enable_on_exec && now->enabled == 0) ||
                              (counter->leader_fd != counter->fd &&
                               read(counter->leader_fd, bytes, sizeof(bytes)) == 0));
}

// A total can dip for an instant while a child's count passes to its parent.
static uint64_t advance(uint64_t *last, uint64_t now)
{
    uint64_t added = now > *last ? now - *last : 0;
    *last += added;
    return added;
}

bool pmu_counter_advance(struct pmu_counter *counter, struct pmu_counter_reading *added)
{
    struct pmu_counter_reading now = {0}, *last = &counter->last;
    if (!read_counter(counter, &now) || is_pushed_off(counter, &now))
        return false;
    // The time that a task spent on other CPUs is no time that such an event missed.
    const struct pmu_selector *selector = counter->selector;
    if (selector->cpus.count && counter->place.tid >= 0 && !pmu_is_core_event(selector))
        now.enabled = now.running;
    *added = (struct pmu_counter_reading){
        advance(&last->value, now.value), advance(&last->enabled, now.enabled),
        advance(&last->running, now.running), advance(&last->lost, now.lost)};
    return true;
}
