// The course of one run: it starts the command, and tells when the delay is over and when the run
// is, because the command or the attached processes have ended or a signal came.
#pragma once

#include <poll.h>

#include "libtrace/capture/workload.h"
#include "libtrace/symbols/mapping_time.h"

#define PMU_NANOSECONDS_PER_SECOND 1000000000
#define PMU_MILLISECONDS(count) ((uint64_t)(count)*1000000)
#define PMU_NO_DEADLINE UINT64_MAX

// With CPUs, processes or threads, a command only sets how long they are measured.
struct pmu_target {
    struct pmu_list command;
    pmu_u32_vec cpus, pids, tids;
    char *cgroup;  // if set, only its tasks are measured on the CPUs
    int cgroup_fd; // then open
    bool ignores_children;
    uint64_t delay;           // nanoseconds
    int stdout_fd, stderr_fd; // what the command gets in their place, or -1
};

static inline bool pmu_measures_command(const struct pmu_target *target)
{
    return target->cpus.count + target->pids.count + target->tids.count == 0;
}

// Whether the command's user and system time are those of what was measured.
static inline bool pmu_has_cpu_times(const struct pmu_target *target)
{
    return pmu_measures_command(target) && !target->delay;
}

// Holds back the signals that end a recording, for watches to read. Call it before any thread is
// started. They stay held back, so that one that comes late cannot cut the output short.
PMU_MUST_CHECK struct pmu_error *pmu_hold_signals(void);

// Whether a signal has asked for the end, and no watch has seen it yet.
bool pmu_is_end_pending(void);
void pmu_forget_signals(void);

struct pmu_outcome {
    int status;         // the command's, as a shell reports it
    int interruption;   // the signal that asked for the end, or 0
    bool left_children; // the command ended by itself, and processes that it started ran on
    bool was_skipped;   // what was to prepare for the command failed, and `status` is its
    // Nanoseconds. The delay is no part of `elapsed`.
    uint64_t elapsed, user_time, system_time;
    uint64_t max_rss; // KiB, of the largest process; 0 if unknown
};

struct pmu_watch {
    const struct pmu_target *target;
    struct pmu_workload workload;
    pmu_u32_vec tids;     // the threads to measure; none if whole CPUs are
    uint64_t start;       // on the monotonic clock
    uint64_t stop_asked;  // since the start
    unsigned stop_stage;  // 0 until the command is asked to stop; then how firmly it has been
    uint64_t delay_ended; // since the start
    bool is_delayed, is_over;
    struct pmu_outcome outcome; // once it is over
};

// Kills a command that has not ended.
void pmu_watch_deinit(struct pmu_watch *watch);

#define PMU_AUTO_WATCH PMU_AUTO(pmu_watch_deinit) struct pmu_watch

// Sets up a zeroed watch. Forks the command, if there is one, and holds it. Lists the threads to
// measure.
PMU_MUST_CHECK struct pmu_error *pmu_watch_init(struct pmu_watch *watch,
                                                const struct pmu_target *target);
PMU_MUST_CHECK struct pmu_error *pmu_watch_start(struct pmu_watch *watch);

// Waits until one of `fds` is ready, the deadline has passed, the delay has ended or the run is
// over, though it may return sooner. Returns true once, when the delay has ended.
bool pmu_watch_wait(struct pmu_watch *watch, struct pollfd *fds, size_t count, uint64_t deadline);

// Waits until the run is over.
struct pmu_outcome pmu_watch_finish(struct pmu_watch *watch);

// Asks the command to end. The run is over once it has.
void pmu_watch_stop(struct pmu_watch *watch);

static inline uint64_t pmu_monotonic_time(void)
{
    return pmu_read_clock(CLOCK_MONOTONIC);
}

// Nanoseconds since the start.
static inline uint64_t pmu_watch_time(const struct pmu_watch *watch)
{
    return pmu_monotonic_time() - watch->start;
}
