// Events that are open: a descriptor for each event in each place.
#pragma once

#include "libtrace/capture/capture.h"

struct pmu_counter_reading {
    uint64_t value;
    uint64_t enabled, running; // nanoseconds
    uint64_t lost;             // records that did not fit in the ring buffer
};

struct pmu_counter {
    const struct pmu_selector *selector;
    struct pmu_task_and_cpu place;
    int fd;
    const struct pmu_selector *leader; // of its group in this place, which may be itself
    int leader_fd;
    uint64_t id;
    struct pmu_counter_reading last; // as of the last pmu_counter_advance()
};

// A zeroed set is empty. The counters of one event are in order of task, then of CPU.
struct pmu_counters {
    struct pmu_counter *at;
    size_t count, capacity;
};

void pmu_counters_deinit(struct pmu_counters *counters);

// Opens the groups of one pass for each task on each CPU, with whatever fallbacks it takes. No
// `tids` means any task. When counting, an event that the machine lacks, that happens only in a
// kernel that is off limits, or that is optional and forbidden, is no error, and gets its
// `refusal`.
PMU_MUST_CHECK struct pmu_error *pmu_counters_open(struct pmu_counters *counters,
                                                   struct pmu_capture *capture,
                                                   const pmu_u32_vec *tids,
                                                   struct pmu_selectors *selection, uint32_t pass);

// The same for one group in one place. A group that the kernel finds too large is no error.
PMU_MUST_CHECK struct pmu_error *pmu_counters_try(struct pmu_counters *counters,
                                                  struct pmu_capture *capture,
                                                  struct pmu_task_and_cpu place,
                                                  struct pmu_selector *members, size_t count,
                                                  bool *fits);

// Enables the groups that exec will not.
void pmu_counters_enable(const struct pmu_counters *counters);
void pmu_counters_disable(const struct pmu_counters *counters);

// Gives what has been counted since the last call. False if it is pinned, or its group is, and
// was pushed off the counters: it has then stopped for good, and so have its times.
bool pmu_counter_advance(struct pmu_counter *counter, struct pmu_counter_reading *added);
