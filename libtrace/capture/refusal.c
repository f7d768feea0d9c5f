#include "libtrace/capture/refusal.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

// The highest perf_event_paranoid that allows each.
enum {
    PARANOID_FOR_RAW = -1,
    PARANOID_FOR_CPUS = 0,
    PARANOID_FOR_KERNEL = 1,
    PARANOID_FOR_USER = 2,
};

int pmu_probe(const struct pmu_attempt *attempt, const struct perf_event_attr *attr)
{
    PMU_AUTO_CLOSE int fd = attempt->machine->open_event(attr, attempt->place, attempt->group_fd);
    return fd < 0 ? -fd : 0;
}

bool pmu_is_crowded_out(const struct pmu_attempt *attempt, const struct perf_event_attr *attr)
{
    struct pmu_attempt alone = {attempt->machine, attempt->place, -1};
    return attempt->group_fd >= 0 && pmu_probe(&alone, attr) == 0;
}

bool pmu_means_unsupported(int code)
{
    return code == ENOENT || code == EOPNOTSUPP || code == EINVAL || code == ENODEV ||
           code == ENXIO;
}

bool pmu_means_forbidden(int code)
{
    return code == EACCES || code == EPERM;
}

static char *blame_paranoid(const struct pmu_machine *machine, const char *what, int needed)
{
    return pmu_format("perf_event_paranoid is %" PRId64 ", and %s needs %d or less; as root, run "
                      "'sysctl kernel.perf_event_paranoid=%d', or grant CAP_PERFMON",
                      machine->paranoid, what, needed, needed);
}

static char *explain_permission(const struct pmu_attempt *attempt,
                                const struct perf_event_attr *attr)
{
    const struct pmu_machine *machine = attempt->machine;
    struct perf_event_attr harmless = {.type = PERF_TYPE_SOFTWARE,
                                       .size = sizeof(harmless),
                                       .config = PERF_COUNT_SW_DUMMY,
                                       .exclude_kernel = true};
    if (pmu_probe(&(struct pmu_attempt){machine, {0, -1}, -1}, &harmless) != 0) {
        if (machine->paranoid > PARANOID_FOR_USER)
            return blame_paranoid(machine, "measuring anything", PARANOID_FOR_USER);
        return pmu_format("perf_event_open is forbidden here although perf_event_paranoid is "
                          "%" PRId64 "; in a container, allow it with --cap-add PERFMON",
                          machine->paranoid);
    }
    if (attempt->place.tid < 0 && machine->paranoid > PARANOID_FOR_CPUS)
        return blame_paranoid(machine, "measuring whole CPUs", PARANOID_FOR_CPUS);
    if (pmu_probe(&(struct pmu_attempt){machine, attempt->place, -1}, &harmless) != 0)
        return pmu_format("task %d is not this user's to measure; run as its owner or as root, or "
                          "grant CAP_PERFMON",
                          attempt->place.tid);
    if (machine->paranoid > PARANOID_FOR_KERNEL) {
        if (!attr->exclude_kernel || attr->branch_sample_type & PERF_SAMPLE_BRANCH_KERNEL)
            return blame_paranoid(machine, "measuring the kernel", PARANOID_FOR_KERNEL);
        if (attr->sample_type & PERF_SAMPLE_PHYS_ADDR)
            return blame_paranoid(machine, "seeing physical addresses", PARANOID_FOR_KERNEL);
    }
    bool is_tracepoint = attr->type == PERF_TYPE_TRACEPOINT;
    return blame_paranoid(machine, "this event",
                          is_tracepoint ? PARANOID_FOR_RAW : PARANOID_FOR_CPUS);
}

// Simplifies the attr step by step. The step after which it opens is the cause; else NULL.
static const char *find_unsupported_feature(const struct pmu_attempt *attempt,
                                            struct perf_event_attr attr)
{
    attr.branch_sample_type = attr.branch_sample_type ? PERF_SAMPLE_BRANCH_ANY : 0;
    if (pmu_probe(attempt, &attr) == 0)
        return "this CPU's branch stack lacks that filter or call-stack mode; use -b for branches, "
               "or --call-graph fp or dwarf for callers";
    attr.sample_type &= ~(uint64_t)PERF_SAMPLE_BRANCH_STACK;
    attr.branch_sample_type = 0;
    if (pmu_probe(attempt, &attr) == 0)
        return "there is no branch stack for it on this CPU: that takes a hardware event and LBR, "
               "BRS or BRBE, which virtual machines seldom show; drop -b, -j and --call-graph lbr";
    attr.precise_ip = 0;
    if (pmu_probe(attempt, &attr) == 0)
        return "it cannot be that precise on this CPU; use fewer 'p' modifiers, or :P for the most "
               "there is";
    attr.sample_type &=
        ~(uint64_t)(PERF_SAMPLE_REGS_INTR | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER);
    attr.sample_regs_intr = attr.sample_regs_user = attr.sample_stack_user = 0;
    if (pmu_probe(attempt, &attr) == 0)
        return "its samples cannot hold those registers; drop -I, --user-regs and --call-graph "
               "dwarf";
    attr.exclude_user = attr.exclude_kernel = attr.exclude_hv = false;
    attr.exclude_idle = attr.exclude_host = attr.exclude_guest = false;
    if (pmu_probe(attempt, &attr) == 0)
        return "its PMU cannot tell privilege levels apart; drop the modifiers";
    attr.sample_type = attr.sample_period = 0;
    attr.freq = false;
    if (pmu_probe(attempt, &attr) == 0)
        return "it cannot be sampled, or not with this period and these fields; count it with "
               "--stat";
    return NULL;
}

static char *explain_unsupported(const struct pmu_attempt *attempt,
                                 const struct pmu_selector *selector, int code)
{
    const struct pmu_machine *machine = attempt->machine;
    struct perf_event_attr attr = selector->attr;
    if (selector->is_confined && selector->device && !selector->device->is_core)
        return blame_paranoid(machine, "a PMU that cannot leave out the kernel",
                              PARANOID_FOR_KERNEL);
    const char *cause = find_unsupported_feature(attempt, attr);
    if (cause)
        return pmu_copy_string(cause);
    struct pmu_attempt on_cpu = {machine, {-1, (int)machine->online.at[0]}, -1};
    attr.inherit = attr.enable_on_exec = false;
    if (attempt->place.tid >= 0 && pmu_probe(&on_cpu, &attr) == 0)
        return pmu_copy_string("it measures whole CPUs only; add -a");
    if (selector->device && !selector->device->path)
        return pmu_copy_string(attr.branch_sample_type
                                   ? "there is no branch stack here: " PMU_NO_PMU_ADVICE
                                   : PMU_NO_PMU_ADVICE);
    return pmu_format("this CPU or kernel does not support it (%s); see --list", strerror(code));
}

char *pmu_explain_refusal(const struct pmu_attempt *attempt, const struct pmu_selector *selector,
                          int code)
{
    if (pmu_means_forbidden(code))
        return explain_permission(attempt, &selector->attr);
    if (pmu_is_crowded_out(attempt, &selector->attr))
        return pmu_copy_string("there are too many events in its group for the counters that are "
                               "free, or they cannot go together; split the group, or mark it :W");
    if (pmu_means_unsupported(code))
        return explain_unsupported(attempt, selector, code);
    switch (code) {
    case EMFILE:
        return pmu_copy_string("too many open files: each event takes one for each thread and "
                               "CPU; raise 'ulimit -Hn', or measure less");
    case ENOSYS:
        return pmu_copy_string("this kernel or sandbox has no perf_event_open");
    case ENOSPC:
        return pmu_copy_string("no hardware breakpoint or counter is left; ask for fewer");
    case EBUSY:
        return pmu_copy_string("another profiler holds the PMU; stop it first");
    case ENODATA:
        return pmu_copy_string("this CPU needs mem-loads-aux before it in its group");
    case EOVERFLOW:
        return pmu_copy_string("its call chains are deeper than "
                               "/proc/sys/kernel/perf_event_max_stack allows");
    default:
        return pmu_format("perf_event_open: %s", strerror(code));
    }
}
