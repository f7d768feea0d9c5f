// The machine that is being measured: its CPUs, its PMUs as sysfs describes them, and its kernel.
// Tests put a made-up sysfs tree and kernel in their place.
#pragma once

#include "libtrace/base/arena.h"
#include "libtrace/capture/sysfs.h"
#include "libtrace/kernel/abi.h"

#define PMU_NO_PMU_ADVICE                                                                        \
    "this machine shows no hardware counters, as is usual in a virtual machine; use a software " \
    "event such as cpu-clock, or turn on the hypervisor's virtual PMU"

// A core PMU has this alias if its branch stack works with no other event, as on Zen 3.
#define PMU_BRS_EVENT "branch-brs"

// A PMU: one folder of /sys/bus/event_source/devices.
struct pmu_device {
    const char *name;
    const char *path; // NULL for the stand-in of a core PMU that is not there
    uint32_t type;
    bool is_core;           // it counts the generic and raw events
    bool is_shared;         // it counts for a socket or the like, never for a task
    pmu_u32_vec cpus;       // where its events are opened; empty for anywhere
    pmu_u32_vec arm_events; // the numbers of the common events that an Arm core says it has
};

// The vendor's names for the CPU's events, from the tables that the metrics use.
// `device` is the name of a core PMU. `find` sets config and config1. Both may be NULL.
struct pmu_vendor_events {
    bool (*find)(void *context, const char *device, const char *name, struct perf_event_attr *attr);
    void (*add_names)(void *context, const char *device, struct pmu_list *names);
    void *context;
};

// A task, a CPU, or a task while it is on a CPU.
struct pmu_task_and_cpu {
    int tid, cpu;   // -1 for any
    bool is_cgroup; // `tid` is the descriptor of one
};

struct pmu_machine {
    const char *sysfs, *cpuinfo;        // paths
    PMU_VEC(struct pmu_device) devices; // by name
    // More than one on a hybrid CPU. With none, "cpu" is a stand-in that has the formats of x86, so
    // that its events can be encoded, and then be found unsupported.
    size_t core_count;
    pmu_u32_vec online;
    struct pmu_arena texts;
    // The kernel's settings of these names.
    int64_t paranoid, max_sample_rate, mlock_kb;

    const char *model; // the CPU's usual name, if it is not to be detected
    struct pmu_vendor_events vendor;
    // perf_event_open(2). Returns a descriptor, or the negated errno.
    int (*open_event)(const struct perf_event_attr *attr, struct pmu_task_and_cpu place,
                      int group_fd);
};

// `sysfs` is where sysfs is mounted, and must outlive the machine.
void pmu_machine_init(struct pmu_machine *machine, const char *sysfs);
void pmu_machine_deinit(struct pmu_machine *machine);

#define PMU_AUTO_MACHINE PMU_AUTO(pmu_machine_deinit) struct pmu_machine

// Whether `name` means this PMU. As in perf, "imc" means uncore_imc_0, uncore_imc_1 and so on.
// On Arm, whose cores' PMUs are named for their models, "cpu" means those.
bool pmu_device_matches(const struct pmu_device *device, const char *name);

// Where a term goes, such as "config:0-7", to be freed; or NULL.
char *pmu_device_format(const struct pmu_device *device, const char *term);

// The terms that the PMU's event of this name stands for, to be freed; or NULL.
char *pmu_device_alias(const struct pmu_device *device, const char *name);
bool pmu_device_has_alias(const struct pmu_device *device, const char *name);
void pmu_device_add_aliases(const struct pmu_device *device, struct pmu_list *names);

// Whether this is one of Arm's common events, and the core does not list it. The driver opens it
// all the same, and it then counts nothing. An old kernel also omits those that it has no name for.
bool pmu_is_unlisted_arm_event(const struct pmu_device *device, const struct perf_event_attr *attr);

// Whether the PMU is one of AMD's two for instruction-based sampling.
bool pmu_device_is_ibs(const struct pmu_device *device);

// The IBS PMU that would take the event, or NULL. The kernel hands it the core's precise events.
const struct pmu_device *pmu_find_ibs(const struct pmu_machine *machine,
                                      const struct perf_event_attr *attr);
