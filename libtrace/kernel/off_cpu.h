// Makes the samples of the event off-cpu. The records of context switches tell when a thread left
// the CPU and when it came back, and a sample taken at each switch tells where it stopped.
#pragma once

#include "libtrace/kernel/deferred.h"

struct pmu_off_cpu_options {
    // The event that samples each switch, or 0. If it is `event` too, its samples only become
    // waits.
    pmu_id source;
    pmu_id event;             // 0 to add one to the catalog
    bool keeps_kernel_frames; // else a wait is put where its thread entered the kernel
    bool drops_switches;      // their records are not passed on
    bool is_of_cgroup;        // only the switches within one cgroup are recorded
};

// A zeroed one makes no waits. The decoder sets the three pointers.
struct pmu_off_cpu {
    struct pmu_layouts *layouts;
    struct pmu_rows *rows;
    struct pmu_deferred *deferred;
    struct pmu_off_cpu_options options;
    pmu_fields fields;
    // What was measured. A recorder may set these; else they are the times of the first and the
    // last record.
    uint64_t since, until;
    bool has_begun;
    struct pmu_map index_of_tid; // plus one
    PMU_VEC(struct pmu_switched_thread) threads;
    uint64_t gaps;       // how often the kernel has told of lost records
    uint64_t lost_waits; // whose start or end is unknown because of those
};

void pmu_off_cpu_deinit(struct pmu_off_cpu *off_cpu);

// Call it once the events are added, and before any record is fed.
void pmu_off_cpu_start(struct pmu_off_cpu *off_cpu, struct pmu_off_cpu_options options);

// Tells of a thread that was blocked when measuring began, at the user address `ip` or 0. Without
// this, a thread that never runs leaves no trace.
void pmu_off_cpu_add_blocked(struct pmu_off_cpu *off_cpu, uint32_t pid, uint32_t tid, uint64_t ip);

// Tells the id of the cgroup that a thread was in when measuring began. With `is_of_cgroup`, any
// other thread has no waits until it is first seen to switch.
void pmu_off_cpu_add_member(struct pmu_off_cpu *off_cpu, uint32_t tid, uint64_t cgroup);

// Keeps a whole sample record of the source for the wait that follows it.
void pmu_off_cpu_hold(struct pmu_off_cpu *off_cpu, const struct pmu_sample *sample,
                      struct pmu_span record);

// Follows a side record, and adds the row of the wait that it ends.
PMU_MUST_CHECK struct pmu_error *pmu_off_cpu_apply(struct pmu_off_cpu *off_cpu,
                                                   const struct pmu_record *record);

// Ends the waits that are still open, at `last_time` unless `until` is later.
PMU_MUST_CHECK struct pmu_error *pmu_off_cpu_finish(struct pmu_off_cpu *off_cpu,
                                                    uint64_t last_time);

static inline bool pmu_is_switch_record(uint32_t type)
{
    return type == PERF_RECORD_SWITCH || type == PERF_RECORD_SWITCH_CPU_WIDE;
}
