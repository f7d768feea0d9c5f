// The course of one run: it starts the command, and tells when the delay is over and when the run
// is, because the command or the attached processes have ended or a signal came.
#pragma once

#include <poll.h>

#include "libtrace/capture/workload.h"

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

void pmu_target_deinit(struct pmu_target *target);

static inline bool pmu_measures_command(const struct pmu_target *target)
{
    return target->cpus.count + target->pids.count + target->tids.count == 0;
}

// Whether the command's user and system time are those of what was measured.
static inline bool pmu_has_cpu_times(const struct pmu_target *target)
{
    return pmu_measures_command(target) && !target->delay;
}

// The signals that end a recording, held back so that they can be read. There is one such set in
// a process, made before any thread.
struct pmu_signals {
    int fd;
    sigset_t former_mask;
};

PMU_MUST_CHECK struct pmu_error *pmu_signals_init(struct pmu_signals *signals);
// They stay held back, so that one that comes late cannot cut the output short.
void pmu_signals_deinit(struct pmu_signals *signals);

// Whether a signal has asked for the end, and no watch has seen it yet.
bool pmu_is_end_pending(void);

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
    const struct pmu_signals *signals;
    struct pmu_workload workload;
    pmu_u32_vec tids;     // the threads to measure; none if whole CPUs are
    uint64_t start;       // on the monotonic clock
    uint64_t stop_asked;  // since the start
    unsigned stop_stage;  // 0 until the command is asked to stop; then how firmly it has been
    uint64_t delay_ended; // since the start
    bool is_delayed, is_over;
    struct pmu_outcome outcome; // once it is over
};

static inline struct pmu_watch pmu_watch(const struct pmu_target *target,
                                         const struct pmu_signals *signals)
{
    return (struct pmu_watch){.target = target, .signals = signals, .is_delayed = target->delay};
}

// Kills a command that has not ended.
void pmu_watch_deinit(struct pmu_watch *watch);

#define PMU_AUTO_WATCH PMU_AUTO(pmu_watch_deinit) struct pmu_watch

// Forks the command, if there is one, and holds it. Lists the threads to measure.
PMU_MUST_CHECK struct pmu_error *pmu_watch_prepare(struct pmu_watch *watch);
PMU_MUST_CHECK struct pmu_error *pmu_watch_start(struct pmu_watch *watch);

// Waits until one of `fds` is ready, the deadline has passed, the delay has ended or the run is
// over, though it may return sooner. Returns true once, when the delay has ended.
bool pmu_watch_wait(struct pmu_watch *watch, struct pollfd *fds, size_t count, uint64_t deadline);

// Waits until the run is over.
struct pmu_outcome pmu_watch_finish(struct pmu_watch *watch);

// Asks the command to end. The run is over once it has.
void pmu_watch_stop(struct pmu_watch *watch);

// Nanoseconds since the start.
uint64_t pmu_watch_time(const struct pmu_watch *watch);

uint64_t pmu_monotonic_time(void);
