// The command that is measured. It is forked first and held, so that events can be opened on it,
// and it never runs unless it is released. Its descendants become our children when their parents
// end, which is how we learn that they outlive it.
#pragma once

#include <signal.h>
#include <sys/resource.h>

#include "libtrace/base/list.h"

enum {
    PMU_STATUS_SIGNALLED = 128 // plus the signal
};

struct pmu_workload {
    pid_t pid; // 0 before the fork, and once it has been reaped
    // A socket. A byte sent releases it; its peak memory comes back, then an errno if exec fails.
    int gate_fd;
    long inherited_rss;         // KiB that it had before exec, which count toward its peak
    pmu_u32_vec other_children; // those that we had before it
};

// The command gets this signal mask, and these descriptors unless they are -1.
PMU_MUST_CHECK struct pmu_error *pmu_workload_fork(struct pmu_workload *workload,
                                                   const struct pmu_list *command,
                                                   const sigset_t *signal_mask, int stdout_fd,
                                                   int stderr_fd);

// Returns once the command has been executed. `name` is for the error.
PMU_MUST_CHECK struct pmu_error *pmu_workload_release(struct pmu_workload *workload,
                                                      const char *name);

// Whether a process that the command started is still running, once the command has been reaped.
bool pmu_workload_left_children(const struct pmu_workload *workload);

// False if it is still running. `status` is as a shell reports it: 128 + N after signal N.
// ru_maxrss is 0 if it may be ours and not the command's.
bool pmu_workload_reap(struct pmu_workload *workload, int *status, struct rusage *usage);

// Kills it if it is still there.
void pmu_workload_deinit(struct pmu_workload *workload);
