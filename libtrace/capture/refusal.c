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

enum {
    IBS_SOFTWARE_FILTER = 1, // in config2
    MAX_IBS_PRECISION = 2,
    LONG_PERIOD = 1000000,
};

int pmu_probe(const struct pmu_attempt *attempt, const struct perf_event_attr *attr)
{
    PMU_AUTO_CLOSE int fd = attempt->machine->open_event(attr, attempt->place, attempt->group_fd);
    return fd < 0 ? -fd : 0;
}

static bool has_software_filter(const struct pmu_device *ibs)
{
    PMU_AUTO_FREE char *format = ibs ? pmu_device_format(ibs, "swfilt") : NULL;
    return format != NULL;
}

// Ways to ask for an event that change nothing for the user.
enum {
    // Guests are left out by default, as in perf. Apple's PMU may need that, and others refuse it.
    WITH_GUESTS = 1 << 0,
    // IBS can tell privilege levels apart only if the kernel filters its samples.
    WITH_SOFTWARE_FILTER = 1 << 1,
    // Arm's drivers of Linux 6.1 take no core type in a generic event, but the CPU implies it.
    WITHOUT_CORE_TYPE = 1 << 2,
    VARIANT_LIMIT = 1 << 3,
};

static unsigned possible_variants(const struct pmu_attempt *attempt,
                                  const struct perf_event_attr *attr)
{
    bool is_generic = attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE;
    bool has_core_type = is_generic && attr->config >> PMU_CORE_TYPE_SHIFT;
    return (attr->exclude_guest ? WITH_GUESTS : 0U) |
           (has_software_filter(pmu_find_ibs(attempt->machine, attr)) ? WITH_SOFTWARE_FILTER : 0U) |
           (has_core_type && attempt->place.cpu >= 0 ? WITHOUT_CORE_TYPE : 0U);
}

int pmu_probe_variants(const struct pmu_attempt *attempt, struct perf_event_attr *attr)
{
    int code = pmu_probe(attempt, attr);
    if (!pmu_means_unsupported(code))
        return code;
    unsigned possible = possible_variants(attempt, attr);
    for (unsigned set = 1; set < VARIANT_LIMIT; set++) {
        struct perf_event_attr variant = *attr;
        if (set & WITH_GUESTS)
            variant.exclude_guest = false;
        if (set & WITH_SOFTWARE_FILTER)
            variant.config2 |= IBS_SOFTWARE_FILTER;
        if (set & WITHOUT_CORE_TYPE)
            variant.config = (uint32_t)variant.config;
        int answer = set & ~possible ? code : pmu_probe(attempt, &variant);
        if (answer == 0)
            *attr = variant;
        if (answer == 0 || pmu_means_forbidden(answer))
            return answer;
    }
    return code;
}

bool pmu_is_unsupported(const struct pmu_machine *machine, const struct pmu_selector *selector)
{
    struct perf_event_attr attr = selector->attr;
    attr.exclude_kernel = attr.exclude_hv = attr.disabled = true;
    const struct pmu_device *device = selector->device;
    struct pmu_task_and_cpu place = {0,
                                     device && device->cpus.count ? (int)device->cpus.at[0] : -1};
    return pmu_means_unsupported(
        pmu_probe_variants(&(struct pmu_attempt){machine, place, -1}, &attr));
}

bool pmu_may_measure(const struct pmu_machine *machine, struct pmu_task_and_cpu place)
{
    struct perf_event_attr harmless = {.type = PERF_TYPE_SOFTWARE,
                                       .size = sizeof(harmless),
                                       .config = PERF_COUNT_SW_DUMMY,
                                       .exclude_kernel = true};
    return pmu_probe(&(struct pmu_attempt){machine, place, -1}, &harmless) == 0;
}

bool pmu_is_crowded_out(const struct pmu_attempt *attempt, const struct perf_event_attr *attr)
{
    struct pmu_attempt alone = {attempt->machine, attempt->place, -1};
    struct perf_event_attr copy = *attr;
    return attempt->group_fd >= 0 && pmu_probe_variants(&alone, &copy) == 0;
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

// ---- Forbidden ----

static bool is_forbidden_in_user_space(const struct pmu_attempt *attempt,
                                       struct perf_event_attr attr)
{
    attr.exclude_kernel = attr.exclude_hv = attr.exclude_callchain_kernel = true;
    attr.sample_type &= ~(uint64_t)PERF_SAMPLE_PHYS_ADDR;
    attr.branch_sample_type &= ~(uint64_t)(PERF_SAMPLE_BRANCH_KERNEL | PERF_SAMPLE_BRANCH_HV);
    return pmu_means_forbidden(pmu_probe(attempt, &attr));
}

static char *explain_permission(const struct pmu_attempt *attempt,
                                const struct perf_event_attr *attr)
{
    const struct pmu_machine *machine = attempt->machine;
    if (!pmu_may_measure(machine, (struct pmu_task_and_cpu){0, -1})) {
        if (machine->paranoid > PARANOID_FOR_USER)
            return blame_paranoid(machine, "measuring anything", PARANOID_FOR_USER);
        return pmu_format("perf_event_open is forbidden here although perf_event_paranoid is "
                          "%" PRId64 "; in a container, allow it with --cap-add PERFMON",
                          machine->paranoid);
    }
    if ((attempt->place.tid < 0 || attempt->place.is_cgroup) &&
        machine->paranoid > PARANOID_FOR_CPUS)
        return blame_paranoid(machine, "measuring whole CPUs", PARANOID_FOR_CPUS);
    if (!pmu_may_measure(machine, attempt->place))
        return pmu_format("task %d is not this user's to measure; run as its owner or as root, or "
                          "grant CAP_PERFMON",
                          attempt->place.tid);
    bool is_tracepoint = attr->type == PERF_TYPE_TRACEPOINT;
    if (machine->paranoid > PARANOID_FOR_KERNEL &&
        (is_tracepoint || !is_forbidden_in_user_space(attempt, *attr))) {
        if (attr->sample_type & PERF_SAMPLE_PHYS_ADDR)
            return blame_paranoid(machine, "seeing physical addresses", PARANOID_FOR_KERNEL);
        if (!attr->exclude_kernel || !is_tracepoint)
            return blame_paranoid(machine, "measuring the kernel", PARANOID_FOR_KERNEL);
    }
    return blame_paranoid(machine, "this event",
                          is_tracepoint ? PARANOID_FOR_RAW : PARANOID_FOR_CPUS);
}

// ---- Not supported ----

// What a user could give up to have the event, from the least loss to the most.
enum concession {
    TASK,
    LEVELS,
    RATE,
    REGISTERS,
    BRANCH_FILTER,
    PRECISION,
    BRANCHES,
    SAMPLING,
    CONCESSION_COUNT
};

static const char *const concession_texts[CONCESSION_COUNT] = {
    [TASK] = "it measures whole CPUs only; add -a",
    [LEVELS] = "its PMU cannot tell those privilege levels apart; drop the modifiers",
    [RATE] = "it needs a fixed period that is long enough, such as -c 1000000",
    [REGISTERS] = "its samples cannot hold those registers; drop -I, --user-regs and --call-graph "
                  "dwarf",
    [BRANCH_FILTER] = "this CPU's branch stack lacks that filter or call-stack mode; use -b for "
                      "branches, or --call-graph fp or dwarf for callers",
    [PRECISION] = "it cannot be that precise on this CPU; use fewer 'p' modifiers, or :P for the "
                  "most there is",
    [BRANCHES] = "there is no branch stack for it on this CPU: that takes a hardware event and "
                 "LBR, BRS or BRBE, which virtual machines seldom show; drop -b, -j and "
                 "--call-graph lbr",
    [SAMPLING] = "it cannot be sampled, or not with these fields; count it with --stat",
};

static void concede(enum concession concession, struct pmu_attempt *attempt,
                    struct perf_event_attr *attr)
{
    switch (concession) {
    case TASK:
        attempt->place.tid = -1;
        attempt->place.is_cgroup = false;
        if (attempt->place.cpu < 0)
            attempt->place.cpu = (int)attempt->machine->online.at[0];
        attempt->group_fd = -1;
        attr->inherit = attr->enable_on_exec = false;
        break;
    case LEVELS:
        attr->exclude_user = attr->exclude_kernel = attr->exclude_hv = false;
        attr->exclude_idle = attr->exclude_host = false;
        attr->exclude_guest = true; // as by default
        break;
    case RATE:
        attr->sample_period = attr->sample_period ? LONG_PERIOD : 0;
        attr->freq = false;
        break;
    case REGISTERS:
        attr->sample_type &=
            ~(uint64_t)(PERF_SAMPLE_REGS_INTR | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER);
        attr->sample_regs_intr = attr->sample_regs_user = attr->sample_stack_user = 0;
        break;
    case BRANCH_FILTER:
        attr->branch_sample_type = attr->branch_sample_type ? PERF_SAMPLE_BRANCH_ANY : 0;
        break;
    case PRECISION:
        attr->precise_ip = 0;
        break;
    case BRANCHES:
        attr->sample_type &= ~(uint64_t)PERF_SAMPLE_BRANCH_STACK;
        attr->branch_sample_type = 0;
        break;
    default:
        attr->sample_type = attr->sample_period = attr->branch_sample_type = 0;
        attr->freq = false;
        attr->precise_ip = 0;
    }
}

// Tries the event with a set of concessions, unless one of them would change nothing.
static int probe_conceding(struct pmu_attempt attempt, struct perf_event_attr attr, unsigned set)
{
    for (unsigned concession = 0; concession < CONCESSION_COUNT; concession++) {
        if (!(set >> concession & 1))
            continue;
        struct perf_event_attr before = attr;
        int tid = attempt.place.tid;
        concede(concession, &attempt, &attr);
        if (tid == attempt.place.tid && memcmp(&before, &attr, sizeof(attr)) == 0)
            return EINVAL;
    }
    return pmu_probe_variants(&attempt, &attr);
}

// The set of concessions that costs least and lets the event open, or 0.
static unsigned find_concessions(const struct pmu_attempt *attempt,
                                 const struct perf_event_attr *attr, unsigned ruled_out)
{
    for (unsigned set = 1; set < 1U << CONCESSION_COUNT; set++)
        if (!(set & ruled_out) && probe_conceding(*attempt, *attr, set) == 0)
            return set;
    return 0;
}

static const char *text_of(enum concession concession, const struct pmu_machine *machine,
                           const struct pmu_selector *selector)
{
    bool is_ibs = pmu_find_ibs(machine, &selector->attr);
    if (concession == PRECISION && is_ibs)
        return "AMD's CPUs take precise samples through IBS, and only of cycles, r076 and r0c1, "
               "with :p or :pp; use one of those, or drop the 'p' modifiers";
    if (concession == BRANCHES && is_ibs)
        return "IBS, which takes the precise samples of AMD's CPUs, has no branch stack; drop -b, "
               "-j and --call-graph lbr, or use a plain event";
    if (concession == BRANCHES && pmu_is_core_event(selector) &&
        pmu_device_has_alias(selector->device, PMU_BRS_EVENT))
        return "this CPU records branches only with the event " PMU_BRS_EVENT ", a fixed period "
               "and no filter; use -b without -e and -F, or --call-graph fp or dwarf for callers";
    return concession_texts[concession];
}

// For when no concession helps that this user may try. NULL if rights are not what is missing.
static char *blame_rights(const struct pmu_attempt *attempt, const struct pmu_selector *selector)
{
    const struct pmu_machine *machine = attempt->machine;
    const struct perf_event_attr *attr = &selector->attr;
    const struct pmu_device *ibs = pmu_find_ibs(machine, attr);
    if (ibs ? has_software_filter(ibs) : !selector->device || selector->device->is_core)
        return NULL;
    if (attr->exclude_kernel &&
        pmu_means_forbidden(probe_conceding(*attempt, *attr, 1 << LEVELS))) {
        PMU_AUTO_FREE char *rights =
            blame_paranoid(machine,
                           ibs ? "IBS, which cannot leave out the kernel here,"
                               : "a PMU that cannot leave out the kernel",
                           PARANOID_FOR_KERNEL);
        return pmu_format("%s%s%s", rights,
                          selector->is_confined ? "" : "; then drop the modifier u",
                          ibs ? "; before Linux 6.2, IBS also needs -a, and so 0" : "");
    }
    if (ibs && pmu_means_forbidden(probe_conceding(*attempt, *attr, 1 << TASK)))
        return blame_paranoid(machine, "IBS takes -a before Linux 6.2, which", PARANOID_FOR_CPUS);
    return NULL;
}

static char *explain_unsupported(const struct pmu_attempt *attempt,
                                 const struct pmu_selector *selector, int code)
{
    const struct pmu_machine *machine = attempt->machine;
    const struct perf_event_attr *attr = &selector->attr;
    // If IBS has taken the event, less precision would only take it away again.
    bool has_reached_ibs =
        pmu_find_ibs(machine, attr) && code != ENOENT && attr->precise_ip <= MAX_IBS_PRECISION;
    unsigned set =
        find_concessions(attempt, attr, has_reached_ibs ? 1U << PRECISION | 1U << SAMPLING : 0);
    PMU_AUTO_BUFFER causes = {0};
    for (unsigned concession = 0; concession < CONCESSION_COUNT; concession++)
        if (set >> concession & 1)
            pmu_putf(&causes, "%s%s", causes.count ? "; also, " : "",
                     text_of(concession, machine, selector));
    if (set)
        return pmu_copy_string(pmu_buffer_text(&causes));
    char *rights = blame_rights(attempt, selector);
    if (rights)
        return rights;
    if (selector->device && !selector->device->path)
        return pmu_copy_string(attr->branch_sample_type
                                   ? "there is no branch stack here: " PMU_NO_PMU_ADVICE
                                   : PMU_NO_PMU_ADVICE);
    // ENOENT is a driver's plain "no", and its text would speak of a file.
    if (code == ENOENT)
        return pmu_copy_string("this CPU or kernel does not support it; see --list");
    return pmu_format("this CPU or kernel does not support it (%s); see --list", strerror(code));
}

char *pmu_explain_refusal(const struct pmu_attempt *attempt, const struct pmu_selector *selector,
                          int code)
{
    if (pmu_means_forbidden(code))
        return explain_permission(attempt, &selector->attr);
    if (pmu_means_unsupported(code) && attempt->place.is_cgroup &&
        !pmu_may_measure(attempt->machine, attempt->place))
        return pmu_copy_string("the kernel's perf_event controller is not active in that cgroup; "
                               "use -a or -p in place of -G");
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
