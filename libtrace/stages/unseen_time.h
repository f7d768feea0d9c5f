// Makes samples for the time that a clock with :u leaves out of wall-clock. A thread that was alive
// and did not wait ran, so any part of its life that no sample stands for was spent in the kernel.
#pragma once

#include "libtrace/base/map.h"
#include "libtrace/model/sink.h"

// A zeroed one is at the start of a run.
struct pmu_unseen_time {
    PMU_VEC(struct pmu_thread_life) lives;
    struct pmu_map life_of_tid; // the latest, plus one
    PMU_VEC(struct pmu_task_change) changes;
    uint64_t latest; // time of any sample
    struct pmu_batch filled;
};

// Leaves it zeroed.
void pmu_unseen_time_deinit(struct pmu_unseen_time *unseen);

// Returns the batch with a sample before each row of `event` that follows a gap.
const struct pmu_batch *pmu_fill_gaps(struct pmu_unseen_time *unseen, const struct pmu_run *run,
                                      pmu_id event, const struct pmu_batch *batch);

// Keeps what a record tells of the start or the end of a thread.
void pmu_note_task_record(struct pmu_unseen_time *unseen, struct pmu_run *run,
                          const struct pmu_record *record);

// Sends the time before each thread's first sample and after its last. Records and samples come in
// no common order, so this waits for the end of the run.
PMU_MUST_CHECK struct pmu_error *pmu_send_first_and_last_gaps(struct pmu_unseen_time *unseen,
                                                              struct pmu_run *run, pmu_id event,
                                                              struct pmu_sink *sink);
