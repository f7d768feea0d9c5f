// What the kernel's PMU drivers accept and schedule, after their sources in Linux 6.1 to 7.2.
// Nothing here may come from pmu-rec's own idea of them, since this is what checks it.
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define RELEASE(major, minor) ((major)*100 + (minor))

enum {
    MAX_GROUP = 64
};

struct pmu;

struct event {
    struct perf_event_attr attr;
    int tid, cpu;
    const struct pmu *pmu;      // NULL for the kernel's software events
    const struct event *leader; // itself if it leads
    uint64_t code;              // in the hardware's terms
    uint64_t counters;          // those that can count it, as bits
    bool is_unimplemented;      // it opens, and counts nothing
    bool needs_pair;            // it takes the next counter too
    bool disturbs_sibling;      // it corrupts the counters of the core's other thread
};

struct events {
    const struct event *at[MAX_GROUP];
    size_t count;
};

struct kernel {
    int release, paranoid;
    bool is_root, has_smt;
};

// The counters that an event code is limited to. The first that matches holds.
struct constraint {
    uint64_t mask, first, last, counters;
};

struct driver {
    const char *name;
    // Returns 0 or the errno. `group` has the members so far, without the event.
    int (*init)(const struct kernel *kernel, struct event *event, const struct events *group);
    bool counts_no_tasks, takes_no_excludes;

    // Of a core's PMU.
    unsigned general_counters, max_precision;
    const uint64_t *generic_codes; // by PERF_COUNT_HW_*; 0 for none
    const struct constraint *constraints;
    uint64_t branch_filters; // 0 without a branch stack
    bool has_watchdog;       // which pins a counter of cycles
    bool has_ht_bug, has_metrics, needs_loads_aux, has_brs, has_latency_filter;
};

struct pmu {
    const struct driver *driver;
    uint32_t type;
    uint64_t cpus; // as bits
};

const struct driver *find_driver(const char *name);

static inline bool allows(const struct kernel *kernel, int paranoid)
{
    return kernel->is_root || kernel->paranoid <= paranoid;
}

// Whether the events have counters all at once on a running machine. Opening them tells less.
bool can_schedule(const struct kernel *kernel, const struct pmu *pmu, const struct events *events);

enum {
    IBS_OP_TYPE = 11 // where the made-up trees have it
};
