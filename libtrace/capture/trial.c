#include "libtrace/capture/trial.h"

#include <sched.h>
#include <sys/ioctl.h>

#include "libtrace/capture/counters.h"

// A group may have to wait while the kernel rotates those of other profilers. One that would be
// refused gets longer than one that would only be split.
#define WAIT_OF_WEAK_GROUP PMU_MILLISECONDS(20)
#define WAIT_OF_STRICT_GROUP PMU_MILLISECONDS(200)

struct trial {
    struct pmu_capture *capture;
    struct pmu_task_and_cpu place;
    bool can_count; // the recorder runs where the group counts
};

enum verdict {
    FITS,
    IS_REFUSED, // though each member opens alone
    NEVER_RUNS,
};

// Opening checks a group against an idle PMU. It overlooks the NMI watchdog's counter, other pinned
// events, and the counters that Sandy Bridge to Haswell leave to the sibling thread.
static bool gets_counters(const struct pmu_counters *counters, uint64_t wait)
{
    struct pmu_counter leader = counters->at[0];
    struct pmu_counter_reading added;
    ioctl(leader.fd, PERF_EVENT_IOC_ENABLE, 0);
    while (pmu_counter_advance(&leader, &added) && !leader.last.running)
        if (leader.last.enabled > wait)
            return false;
    return true;
}

static struct pmu_error *judge(const struct trial *trial, struct pmu_selector *members,
                               size_t count, enum verdict *verdict)
{
    PMU_AUTO(pmu_counters_deinit) struct pmu_counters counters = {0};
    bool fits = true;
    PMU_TRY(pmu_counters_try(&counters, trial->capture, trial->place, members, count, &fits));
    *verdict = fits ? FITS : IS_REFUSED;
    uint64_t wait = members[count - 1].is_weak ? WAIT_OF_WEAK_GROUP : WAIT_OF_STRICT_GROUP;
    if (fits && trial->can_count && counters.count && !gets_counters(&counters, wait))
        *verdict = NEVER_RUNS;
    return NULL;
}

// How many members cannot be parted from the first, with itself.
static size_t count_inseparable(const struct pmu_selector *members, size_t count)
{
    size_t size = 1;
    while (size < count && members[size].is_follower)
        size++;
    return size;
}

static struct pmu_error *refuse_group(const struct pmu_selector *leader, enum verdict verdict)
{
    return pmu_fail("the group of %s %s; split it%s%s", leader->name,
                    verdict == IS_REFUSED
                        ? "has too many events for the counters, or they cannot go together"
                        : "would never be counted, as the NMI watchdog, another profiler or the "
                          "core's other thread holds counters that it needs",
                    leader->reads_group ? "" : ", or mark it :W",
                    verdict == IS_REFUSED ? "" : ", or turn off kernel.nmi_watchdog");
}

static void regroup(struct pmu_selectors *selection, struct pmu_selector *members, size_t count)
{
    uint32_t group = count > 1 ? ++selection->group_count : 0;
    for (size_t i = 0; i < count; i++)
        members[i].group = group;
}

// Halves a weak group until its parts fit.
static struct pmu_error *try_group(const struct trial *trial, struct pmu_selector *members,
                                   size_t count)
{
    enum verdict verdict, of_leader = FITS;
    size_t least = count_inseparable(members, count);
    // What cannot be split is only opened. If it gets no counter, the run tells.
    struct trial first = {trial->capture, trial->place, trial->can_count && least < count};
    PMU_TRY(judge(&first, members, count, &verdict));
    if (verdict == NEVER_RUNS)
        PMU_TRY(judge(trial, members, least, &of_leader));
    if (verdict == FITS || of_leader == NEVER_RUNS)
        return NULL;
    if (least == count || !members[count - 1].is_weak || members[0].reads_group)
        return refuse_group(members, verdict);
    pmu_capture_notice(trial->capture, "some groups do not fit the free counters and were split, "
                                       "so their events are counted at different times");
    size_t half = PMU_MAX(least, (count + 1) / 2);
    regroup(&trial->capture->selection, members, half);
    regroup(&trial->capture->selection, members + half, count - half);
    PMU_TRY(try_group(trial, members, half));
    return try_group(trial, members + half, count - half);
}

static int find_target_cpu(const struct pmu_target *target, const struct pmu_device *device)
{
    pmu_each (cpu, &target->cpus)
        if (!device->cpus.count || pmu_numbers_have(&device->cpus, *cpu))
            return (int)*cpu;
    return -1;
}

static bool move_to(int cpu)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET((size_t)cpu, &one);
    return sched_setaffinity(0, sizeof(one), &one) == 0;
}

// A core type counts only a task that is on one of its CPUs, so the recorder moves there if it may.
// It then moves back, or the command would tend to start on the type that was tried last.
static struct pmu_error *try_on_core_type(struct pmu_capture *capture,
                                          const struct pmu_device *device,
                                          struct pmu_selector *members, size_t count)
{
    struct trial trial = {capture, {0, (int)device->cpus.at[0]}};
    int home = sched_getcpu();
    cpu_set_t allowed;
    if (count == 1 || home < 0 || sched_getaffinity(0, sizeof(allowed), &allowed) != 0)
        CPU_ZERO(&allowed);
    pmu_each (cpu, &device->cpus)
        if (!trial.can_count && CPU_ISSET(*cpu, &allowed) && move_to((int)*cpu))
            trial = (struct trial){capture, {0, (int)*cpu}, .can_count = true};
    struct pmu_error *error = try_group(&trial, members, count);
    if (!trial.can_count)
        return error;
    move_to(home);
    if (sched_setaffinity(0, sizeof(allowed), &allowed) != 0 && !error)
        return pmu_fail_errno("cannot return to the CPUs that were allowed");
    return error;
}

static struct pmu_error *try_on_device(struct pmu_capture *capture, const struct pmu_device *device,
                                       struct pmu_selector *members, size_t count)
{
    struct trial trial = {capture, {0, -1}, .can_count = true};
    if (device->is_shared)
        trial.place = (struct pmu_task_and_cpu){-1, (int)device->cpus.at[0]};
    else if (capture->target.cpus.count)
        trial.place = (struct pmu_task_and_cpu){-1, find_target_cpu(&capture->target, device)};
    else if (device->is_core && capture->machine->core_count > 1 && device->cpus.count)
        return try_on_core_type(capture, device, members, count);
    return trial.place.tid < 0 && trial.place.cpu < 0 ? NULL : try_group(&trial, members, count);
}

struct pmu_error *pmu_try_events(struct pmu_capture *capture)
{
    struct pmu_selectors *selection = &capture->selection;
    for (size_t first = 0, size; first < selection->count; first += size) {
        size = pmu_group_size(selection, first);
        const struct pmu_device *device = NULL;
        for (size_t i = first; i < first + size && !device; i++)
            device = selection->at[i].device;
        if (device)
            PMU_TRY(try_on_device(capture, device, &selection->at[first], size));
    }
    return NULL;
}
