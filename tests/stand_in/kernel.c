// A stand-in for perf_event_open, which makes pmu-rec into stand-in-rec. It answers as the kernel's
// core and drivers would on a made-up machine, and backs each counter with a real software clock.
//
//   STAND_IN_MACHINE   a tree from tests/support/sysfs.sh
//   STAND_IN_PARANOID  play an ordinary user at this perf_event_paranoid; without it, play root
//   STAND_IN_CPU       the made-up CPUs among which the command divides its time equally; several
//                      are only for counting. By default it runs where the recorder does.
//   STAND_IN_NO_CGROUPS  if it is set, the cgroups lack the controller perf_event
//
// The linker's --wrap sends pmu-rec's calls here, which unlike preloading works under sanitizers.
#include <errno.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "libtrace/capture/machine.h"
#include "tests/stand_in/drivers.h"

#define REAL(name) __asm__("__real_" #name)
#define WRAP(name) __asm__("__wrap_" #name)

void real_machine_init(struct pmu_machine *machine, const char *sysfs) REAL(pmu_machine_init);
void wrap_machine_init(struct pmu_machine *machine, const char *sysfs) WRAP(pmu_machine_init);
ssize_t real_read(int fd, void *bytes, size_t size) REAL(read);
ssize_t wrap_read(int fd, void *bytes, size_t size) WRAP(read);
int real_close(int fd) REAL(close);
int wrap_close(int fd) WRAP(close);
int real_set_cpus(pid_t pid, size_t size, const cpu_set_t *cpus) REAL(sched_setaffinity);
int wrap_set_cpus(pid_t pid, size_t size, const cpu_set_t *cpus) WRAP(sched_setaffinity);
int wrap_get_cpus(pid_t pid, size_t size, cpu_set_t *cpus) WRAP(sched_getaffinity);
int real_get_cpu(void) REAL(sched_getcpu);
int wrap_get_cpu(void) WRAP(sched_getcpu);
bool wrap_synthesize_kernel(struct pmu_buffer *records) WRAP(pmu_synthesize_kernel);

enum {
    MAX_PMUS = 16,
    MAX_FDS = 1024,
    CPU_COUNT = 4,
    ALL_CPUS = (1 << CPU_COUNT) - 1,
    DEFAULT_PERIOD = 250000, // nanoseconds
};

static struct kernel kernel;
static struct pmu pmus[MAX_PMUS];
static size_t pmu_count;
static int real_cpu, own_cpu; // of the recorder
static uint64_t allowed_cpus = ALL_CPUS, command_cpus;
static int (*open_real)(const struct perf_event_attr *, struct pmu_task_and_cpu, int);

static struct open_event {
    struct event event;
    bool is_open;
    double presence; // the share of its task's time that is on CPUs where it counts
} by_fd[MAX_FDS];
static size_t fd_limit; // past the highest that was used

// ---- Opening ----

// A leader with its members.
static void add_group(struct events *events, const struct event *leader)
{
    for (size_t fd = 0; fd < fd_limit; fd++)
        if (by_fd[fd].is_open && by_fd[fd].event.leader == leader && events->count < MAX_GROUP - 1)
            events->at[events->count++] = &by_fd[fd].event;
}

static int check_rights(const struct perf_event_attr *attr)
{
    bool has_kernel_branches =
        attr->sample_type & PERF_SAMPLE_BRANCH_STACK &&
        (attr->branch_sample_type & PERF_SAMPLE_BRANCH_PLM_ALL
             ? attr->branch_sample_type & (PERF_SAMPLE_BRANCH_KERNEL | PERF_SAMPLE_BRANCH_HV)
             : !attr->exclude_hv);
    bool has_kernel_callers = kernel.release >= RELEASE(7, 0) &&
                              attr->sample_type & PERF_SAMPLE_CALLCHAIN &&
                              !attr->exclude_callchain_kernel;
    bool sees_kernel = !attr->exclude_kernel || has_kernel_branches || has_kernel_callers ||
                       attr->sample_type & PERF_SAMPLE_PHYS_ADDR;
    return allows(&kernel, sees_kernel ? 1 : 2) ? 0 : EACCES;
}

static int try_pmu(const struct pmu *pmu, struct event *event, const struct events *group)
{
    const struct perf_event_attr *attr = &event->attr;
    const struct driver *driver = pmu->driver;
    event->pmu = pmu;
    int code = driver->init(&kernel, event, group);
    bool excludes = attr->exclude_user || attr->exclude_kernel || attr->exclude_hv ||
                    attr->exclude_idle || attr->exclude_host || attr->exclude_guest;
    if (!code &&
        ((driver->takes_no_excludes && excludes) || (driver->counts_no_tasks && event->tid >= 0)))
        return EINVAL;
    return code;
}

static int find_pmu(struct event *event, const struct events *group)
{
    struct perf_event_attr *attr = &event->attr;
    uint32_t type = attr->type;
    if (type == PERF_TYPE_SOFTWARE || type == PERF_TYPE_TRACEPOINT || type == PERF_TYPE_BREAKPOINT)
        return attr->sample_type & PERF_SAMPLE_BRANCH_STACK ? EOPNOTSUPP : 0;
    bool is_generic = type == PERF_TYPE_HARDWARE || type == PERF_TYPE_HW_CACHE;
    bool is_extended = is_generic && attr->config >> 32;
    if (is_generic) {
        type = is_extended ? (uint32_t)(attr->config >> 32) : PERF_TYPE_RAW;
        attr->config &= UINT32_MAX;
    }
    for (const struct pmu *pmu = pmus; pmu < pmus + pmu_count; pmu++) {
        if (pmu->type != type)
            continue;
        bool is_x86 = pmu->driver->has_watchdog;
        if (is_extended && !is_x86 && kernel.release < RELEASE(6, 6))
            return ENOENT;
        uint32_t asked = attr->type;
        int code = try_pmu(pmu, event, group);
        return code == ENOENT && attr->type != asked ? find_pmu(event, group) : code;
    }
    // No PMU of Arm's has the raw type, so the first that takes the event gets it.
    int code = ENOENT;
    for (size_t i = 0; i < pmu_count && code == ENOENT && type == PERF_TYPE_RAW; i++)
        if (pmus[i].driver->general_counters)
            code = try_pmu(&pmus[i], event, group);
    return code;
}

static int check_event(struct event *event)
{
    const struct perf_event_attr *attr = &event->attr;
    const struct event *leader = event->leader;
    struct events group = {0};
    add_group(&group, leader);
    int code = check_rights(attr);
    if (code)
        return code;
    if (event->cpu >= CPU_COUNT || (event->tid < 0 && event->cpu < 0) ||
        (attr->inherit && attr->sample_type & PERF_SAMPLE_READ && kernel.release < RELEASE(6, 12)))
        return EINVAL;
    if ((code = find_pmu(event, &group)))
        return code;
    if (event->tid < 0 && !allows(&kernel, 0))
        return EACCES;
    return leader != event && (leader->tid != event->tid || leader->cpu != event->cpu) ? EINVAL : 0;
}

static uint64_t cpus_of_task(int tid)
{
    return tid && command_cpus ? command_cpus : 1U << own_cpu;
}

static double presence_of(const struct event *event)
{
    uint64_t counted = event->cpu < 0 ? ALL_CPUS : 1U << event->cpu;
    uint64_t used = event->tid < 0 ? counted : cpus_of_task(event->tid);
    counted &= event->pmu ? event->pmu->cpus : ALL_CPUS;
    return (double)__builtin_popcountll(used & counted) / __builtin_popcountll(used);
}

// An event that any user may open, and whose samples have the layout that was asked for.
static struct perf_event_attr backing_of(const struct event *event, struct perf_event_attr attr)
{
    if (event->pmu) {
        attr.type = PERF_TYPE_SOFTWARE;
        attr.config = PERF_COUNT_SW_CPU_CLOCK;
        attr.config1 = attr.config2 = attr.precise_ip = 0;
        if (!attr.freq && attr.sample_period)
            attr.sample_period = DEFAULT_PERIOD;
    }
    // These two put zeros where an empty branch stack has them.
    if (attr.sample_type & PERF_SAMPLE_BRANCH_STACK)
        attr.sample_type ^= PERF_SAMPLE_BRANCH_STACK | PERF_SAMPLE_STACK_USER;
    if (attr.branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX)
        attr.sample_type |= PERF_SAMPLE_TRANSACTION;
    attr.branch_sample_type = 0;
    attr.exclude_kernel = attr.exclude_hv = attr.exclude_callchain_kernel = true;
    bool is_idle_cpu = event->tid < 0 && !(cpus_of_task(event->tid) >> event->cpu & 1);
    if (presence_of(event) == 0 || event->is_unimplemented || (is_idle_cpu && attr.sample_type)) {
        attr.type = PERF_TYPE_SOFTWARE;
        attr.config = PERF_COUNT_SW_DUMMY;
        attr.mmap = attr.mmap2 = attr.mmap_data = attr.comm = attr.task = false;
        attr.context_switch = false;
    }
    return attr;
}

// All made-up CPUs are one real one, and the recorder itself stands for all that runs on a CPU.
static int open_event(const struct perf_event_attr *attr, struct pmu_task_and_cpu place,
                      int group_fd)
{
    struct event event = {*attr, place.is_cgroup ? -1 : place.tid, place.cpu};
    event.leader = group_fd < 0 ? &event : &by_fd[group_fd].event;
    int code = check_event(&event);
    if (!code && place.is_cgroup && getenv("STAND_IN_NO_CGROUPS"))
        code = ENOENT;
    if (code)
        return -code;
    struct perf_event_attr backing = backing_of(&event, *attr);
    struct pmu_task_and_cpu real = {PMU_MAX(event.tid, 0), place.cpu < 0 ? -1 : real_cpu};
    int fd = open_real(&backing, real, group_fd);
    if (fd >= MAX_FDS)
        abort();
    if (fd >= 0) {
        event.leader = &by_fd[group_fd < 0 ? fd : group_fd].event;
        by_fd[fd] = (struct open_event){event, true, presence_of(&event)};
        fd_limit = PMU_MAX(fd_limit, (size_t)fd + 1);
    }
    return fd;
}

int wrap_close(int fd)
{
    if (fd >= 0 && fd < MAX_FDS && by_fd[fd].is_open)
        by_fd[fd].is_open = false;
    return real_close(fd);
}

// ---- Counting ----

// The PMU that schedules the event's group, or NULL.
static const struct pmu *pmu_of_group(const struct event *leader)
{
    struct events group = {0};
    add_group(&group, leader);
    for (size_t i = 0; i < group.count; i++)
        if (group.at[i]->pmu)
            return group.at[i]->pmu;
    return NULL;
}

// The kernel rotates the groups of a PMU, and schedules from the first until one does not fit.
static double share_of_time(const struct event *leader)
{
    const struct pmu *pmu = pmu_of_group(leader);
    struct events rivals = {0};
    for (size_t fd = 0; pmu && fd < fd_limit; fd++) {
        const struct event *other = &by_fd[fd].event;
        if (by_fd[fd].is_open && by_fd[fd].presence > 0 && other->leader == other &&
            other->tid == leader->tid && (other->tid >= 0 || other->cpu == leader->cpu) &&
            pmu_of_group(other) == pmu && rivals.count < MAX_GROUP)
            rivals.at[rivals.count++] = other;
    }
    size_t turns = 0;
    for (size_t first = 0; first < rivals.count; first++) {
        struct events scheduled = {0};
        for (size_t i = 0; i < rivals.count; i++) {
            const struct event *next = rivals.at[(first + i) % rivals.count];
            add_group(&scheduled, next);
            if (!can_schedule(&kernel, pmu, &scheduled))
                break;
            turns += next == leader;
        }
    }
    return rivals.count ? (double)turns / (double)rivals.count : 1;
}

// A reading begins with the count, or the size of a group, and then has the two times.
ssize_t wrap_read(int fd, void *bytes, size_t size)
{
    uint64_t words[3];
    ssize_t got = real_read(fd, bytes, size);
    if (got < (ssize_t)sizeof(words) || fd >= MAX_FDS || !by_fd[fd].is_open)
        return got;
    const struct event *event = &by_fd[fd].event;
    double share = by_fd[fd].presence * share_of_time(event->leader);
    memcpy(words, bytes, sizeof(words));
    if (!(event->attr.read_format & PERF_FORMAT_GROUP))
        words[0] = (uint64_t)((double)words[0] * share);
    words[2] = (uint64_t)((double)words[2] * share);
    memcpy(bytes, words, sizeof(words));
    return got;
}

// ---- The machine ----

int wrap_get_cpus(pid_t pid, size_t size, cpu_set_t *cpus)
{
    (void)pid;
    CPU_ZERO_S(size, cpus);
    for (size_t cpu = 0; cpu < CPU_COUNT; cpu++)
        if (allowed_cpus >> cpu & 1)
            CPU_SET_S(cpu, size, cpus);
    return 0;
}

// The kernel moves a task only if its CPU is taken from it.
int wrap_set_cpus(pid_t pid, size_t size, const cpu_set_t *cpus)
{
    (void)pid;
    allowed_cpus = 0;
    for (size_t cpu = 0; cpu < CPU_COUNT; cpu++)
        allowed_cpus |= CPU_ISSET_S(cpu, size, cpus) ? 1U << cpu : 0;
    if (!(allowed_cpus >> own_cpu & 1))
        own_cpu = __builtin_ctzll(allowed_cpus);
    return 0;
}

int wrap_get_cpu(void)
{
    return own_cpu;
}

// No sample falls in the kernel, whose symbols are slow to read.
bool wrap_synthesize_kernel(struct pmu_buffer *records)
{
    (void)records;
    return false;
}

static int number_from(const char *variable, int otherwise)
{
    const char *text = getenv(variable);
    return text && *text ? (int)strtol(text, NULL, 10) : otherwise;
}

// A list such as "0,2-3", as bits.
static uint64_t parse_cpus(const char *list, uint64_t otherwise)
{
    PMU_AUTO(pmu_free_at) pmu_u32_vec cpus = {0};
    uint64_t bits = 0;
    if (list && !pmu_parse_ranges(pmu_span_of(list), CPU_COUNT, &cpus))
        abort();
    pmu_each (cpu, &cpus)
        bits |= 1U << *cpu;
    return list ? bits : otherwise;
}

static void add_pmu(const char *root, const char *name)
{
    PMU_AUTO_FREE char *folder = pmu_format("%s/bus/event_source/devices/%s", root, name);
    PMU_AUTO_FREE char *driver = pmu_sysfs_text("%s/driver", folder);
    PMU_AUTO_FREE char *list = pmu_sysfs_text("%s/cpus", folder);
    int64_t type = 0;
    if (!driver)
        return;
    if (!find_driver(driver) || !pmu_sysfs_number(&type, "%s/type", folder) ||
        pmu_count == MAX_PMUS)
        abort();
    pmus[pmu_count++] =
        (struct pmu){find_driver(driver), (uint32_t)type, parse_cpus(list, ALL_CPUS)};
}

static void stay_on_this_cpu(void)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    real_cpu = real_get_cpu();
    CPU_SET((size_t)real_cpu, &one);
    if (real_set_cpus(0, sizeof(one), &one) != 0)
        abort();
}

void wrap_machine_init(struct pmu_machine *machine, const char *sysfs)
{
    const char *root = getenv("STAND_IN_MACHINE");
    real_machine_init(machine, root ? root : sysfs);
    int64_t release = 0;
    if (!pmu_sysfs_number(&release, "%s/release", machine->sysfs))
        abort();
    PMU_AUTO_FREE char *siblings =
        pmu_sysfs_text("%s/devices/system/cpu/cpu0/topology/thread_siblings_list", machine->sysfs);
    kernel = (struct kernel){(int)release, number_from("STAND_IN_PARANOID", 2),
                             .is_root = number_from("STAND_IN_PARANOID", INT32_MAX) == INT32_MAX,
                             .has_smt = siblings && strcmp(siblings, "0") != 0};
    command_cpus = parse_cpus(getenv("STAND_IN_CPU"), 0);
    pmu_each (device, &machine->devices)
        add_pmu(machine->sysfs, device->name);
    stay_on_this_cpu();
    open_real = machine->open_event;
    machine->open_event = open_event;
    machine->paranoid = kernel.paranoid;
    machine->cpuinfo = pmu_arena_format(&machine->texts, "%s/cpuinfo", machine->sysfs);
}
