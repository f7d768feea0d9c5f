#include "libtrace/capture/machine.h"

#include <errno.h>
#include <fnmatch.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    DEFAULT_PARANOID = 2,
    DEFAULT_MAX_SAMPLE_RATE = 100000,
    DEFAULT_MLOCK_KB = 516,
};

// Arm's common events have 64 numbers from 0, and 64 from this one.
enum {
    ARM_COMMON_EVENTS = 64,
    ARM_EXTENDED_EVENTS = 0x4000,
};

static int open_in_kernel(const struct perf_event_attr *attr, struct pmu_task_and_cpu place,
                          int group_fd)
{
    struct perf_event_attr copy = *attr; // the kernel may write to it
    long fd = syscall(SYS_perf_event_open, &copy, place.tid, place.cpu, group_fd,
                      PERF_FLAG_FD_CLOEXEC | (place.is_cgroup ? PERF_FLAG_PID_CGROUP : 0));
    return fd < 0 ? -errno : (int)fd;
}

static bool read_cpus(const char *folder, const char *file, pmu_u32_vec *cpus)
{
    PMU_AUTO_FREE char *text = pmu_sysfs_text("%s/%s", folder, file);
    return text && pmu_parse_ranges(pmu_span_of(text), PMU_MAX_CPUS, cpus);
}

static void read_arm_events(struct pmu_device *device)
{
    PMU_AUTO_NAMES names = {0};
    pmu_device_add_aliases(device, &names);
    pmu_each (name, &names) {
        PMU_AUTO_FREE char *text = pmu_device_alias(device, *name);
        struct pmu_span terms = pmu_span_of(text ? text : "");
        uint64_t number = 0;
        if (pmu_span_take(&terms, "event=") && pmu_parse_number(terms, &number))
            pmu_vec_push(&device->arm_events, (uint32_t)number);
    }
}

static void add_device(struct pmu_machine *machine, const char *folder, const char *name)
{
    int64_t type = 0;
    if (!pmu_sysfs_number(&type, "%s/%s/type", folder, name))
        return;
    struct pmu_device device = {
        .name = pmu_arena_format(&machine->texts, "%s", name),
        .path = pmu_arena_format(&machine->texts, "%s/%s", folder, name),
        .type = (uint32_t)type,
    };
    device.is_core = read_cpus(device.path, "cpus", &device.cpus) || strcmp(name, "cpu") == 0;
    if (!device.is_core) {
        // SPE and IBS may list their CPUs in the same way, yet follow a task.
        bool follows_tasks = pmu_device_matches(&device, "arm_spe") || pmu_device_is_ibs(&device);
        device.is_shared = read_cpus(device.path, "cpumask", &device.cpus) && !follows_tasks;
    }
    if (device.is_core && pmu_span_starts(pmu_span_of(name), "armv"))
        read_arm_events(&device);
    machine->core_count += device.is_core;
    pmu_vec_push(&machine->devices, device);
}

// The big cores come first, as they do in perf.
static void put_big_cores_first(struct pmu_machine *machine)
{
    struct pmu_device *first_core = NULL;
    pmu_each (device, &machine->devices) {
        if (device->is_core && !first_core)
            first_core = device;
        if (first_core && strcmp(device->name, "cpu_core") == 0) {
            struct pmu_device big = *device;
            *device = *first_core;
            *first_core = big;
        }
    }
}

static int64_t kernel_setting(const char *name, int64_t otherwise)
{
    int64_t value = otherwise;
    pmu_sysfs_number(&value, "/proc/sys/kernel/perf_event_%s", name);
    return value;
}

void pmu_machine_init(struct pmu_machine *machine, const char *sysfs)
{
    *machine = (struct pmu_machine){
        .sysfs = sysfs,
        .cpuinfo = "/proc/cpuinfo",
        .paranoid = kernel_setting("paranoid", DEFAULT_PARANOID),
        .max_sample_rate = kernel_setting("max_sample_rate", DEFAULT_MAX_SAMPLE_RATE),
        .mlock_kb = kernel_setting("mlock_kb", DEFAULT_MLOCK_KB),
        .open_event = open_in_kernel,
    };
    PMU_AUTO_FREE char *folder = pmu_format("%s/bus/event_source/devices", sysfs);
    PMU_AUTO_NAMES names = {0};
    pmu_sysfs_names(&names, "%s", folder);
    pmu_each (name, &names)
        add_device(machine, folder, *name);
    put_big_cores_first(machine);
    if (machine->core_count == 0)
        pmu_vec_push(&machine->devices,
                     (struct pmu_device){.name = "cpu", .type = PERF_TYPE_RAW, .is_core = true});

    if (!read_cpus(sysfs, "devices/system/cpu/online", &machine->online))
        for (long cpu = 0, count = sysconf(_SC_NPROCESSORS_ONLN); cpu < count; cpu++)
            pmu_vec_push(&machine->online, (uint32_t)cpu);
}

void pmu_machine_deinit(struct pmu_machine *machine)
{
    pmu_each (device, &machine->devices) {
        pmu_vec_deinit(&device->cpus);
        pmu_vec_deinit(&device->arm_events);
    }
    pmu_arena_deinit(&machine->texts);
    pmu_vec_deinit(&machine->devices);
    pmu_vec_deinit(&machine->online);
}

static bool is_instance_of(struct pmu_span device, const char *name)
{
    if (!pmu_span_take(&device, name))
        return false;
    return device.size == 0 || (pmu_span_take(&device, "_") && pmu_is_digits(device));
}

bool pmu_device_matches(const struct pmu_device *device, const char *name)
{
    struct pmu_span own = pmu_span_of(device->name);
    if (strcmp(name, "cpu") == 0 && device->is_core && !pmu_span_starts(own, "cpu_"))
        return true;
    return fnmatch(name, device->name, 0) == 0 || is_instance_of(own, name) ||
           (pmu_span_take(&own, "uncore_") && is_instance_of(own, name));
}

char *pmu_device_format(const struct pmu_device *device, const char *term)
{
    static const char x86_formats[] = "event: config:0-7,32-35\n"
                                      "umask: config:8-15,40-47\n"
                                      "edge: config:18\n"
                                      "any: config:21\n"
                                      "inv: config:23\n"
                                      "cmask: config:24-31\n"
                                      "eq: config:36\n"
                                      "ldlat: config1:0-15\n"
                                      "frontend: config1:0-23\n"
                                      "offcore_rsp: config1:0-63\n";
    if (device->path)
        return pmu_sysfs_text("%s/format/%s", device->path, term);
    struct pmu_span format = pmu_keyed_value(x86_formats, term);
    return format.at ? pmu_span_copy(format) : NULL;
}

// The files that say more about an alias, such as its unit, are named ALIAS.unit and the like.
static bool is_alias_file(const char *name)
{
    struct pmu_span alias, suffix;
    pmu_span_cut_last(pmu_span_of(name), '.', &alias, &suffix);
    return !pmu_span_is_one_of(suffix, "scale unit per-pkg snapshot") && !strchr(name, '/');
}

char *pmu_device_alias(const struct pmu_device *device, const char *name)
{
    return device->path && is_alias_file(name) ? pmu_sysfs_text("%s/events/%s", device->path, name)
                                               : NULL;
}

bool pmu_device_has_alias(const struct pmu_device *device, const char *name)
{
    PMU_AUTO_FREE char *terms = pmu_device_alias(device, name);
    return terms != NULL;
}

void pmu_device_add_aliases(const struct pmu_device *device, struct pmu_list *names)
{
    PMU_AUTO_NAMES files = {0};
    if (device->path)
        pmu_sysfs_names(&files, "%s/events", device->path);
    pmu_each (file, &files)
        if (is_alias_file(*file))
            pmu_list_add(names, pmu_span_of(*file));
}

bool pmu_is_unlisted_arm_event(const struct pmu_device *device, const struct perf_event_attr *attr)
{
    if (!device || !device->arm_events.count ||
        (attr->type != PERF_TYPE_RAW && attr->type != device->type))
        return false;
    pmu_each (number, &device->arm_events)
        if (*number == attr->config)
            return false;
    return (attr->config & ~(uint64_t)ARM_EXTENDED_EVENTS) < ARM_COMMON_EVENTS;
}

bool pmu_device_is_ibs(const struct pmu_device *device)
{
    return device && pmu_span_starts(pmu_span_of(device->name), "ibs_");
}

const struct pmu_device *pmu_find_ibs(const struct pmu_machine *machine,
                                      const struct perf_event_attr *attr)
{
    bool is_forwarded =
        attr->precise_ip && (attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_RAW ||
                             attr->type == PERF_TYPE_HW_CACHE);
    pmu_each (device, &machine->devices)
        if (pmu_device_is_ibs(device) &&
            (is_forwarded ? strcmp(device->name, "ibs_op") == 0 : device->type == attr->type))
            return device;
    return NULL;
}
