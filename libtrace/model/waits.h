// A wait is a sample that stands for a stretch in which its thread was off the CPU. Its time is
// when the stretch ended, and its period how many nanoseconds it lasted.
#pragma once

#include "libtrace/model/batch.h"

#define PMU_OFF_CPU_EVENT "off-cpu"
// The waits together with the samples of a clock: see stages/wall_clock.h.
#define PMU_WALL_CLOCK_EVENT "wall-clock"
#define PMU_THREAD_STATE_KEY "thread_state"

// How to record the call chains that the samples of this event lack.
static inline const char *pmu_advice_for_chains(const char *event)
{
    return pmu_is_among(pmu_span_of(event), PMU_OFF_CPU_EVENT " " PMU_WALL_CLOCK_EVENT)
               ? "record with pmu-rec --off-cpu, as root or with perf_event_paranoid at 1"
               : "record with -g";
}

// It is kept in a sample's flags, so the numbers are those of the record format.
enum pmu_thread_status {
    PMU_RUNNING, // the sample is no wait
    PMU_BLOCKED,
    PMU_PREEMPTED,
    PMU_STARTING, // from its creation until it first ran
    PMU_WAITING,  // for an unknown reason, as it stopped before the recording began
};

static inline enum pmu_thread_status pmu_status_of_flags(uint64_t flags)
{
    return (enum pmu_thread_status)PMU_MIN(flags >> PMU_SAMPLE_STATUS_SHIFT & 7, PMU_WAITING);
}

static inline enum pmu_thread_status pmu_status_of_row(const struct pmu_batch *batch, size_t row)
{
    return pmu_batch_has(batch, PMU_FIELD_FLAGS) ? pmu_status_of_flags(batch->flags[row])
                                                 : PMU_RUNNING;
}

static inline bool pmu_is_wait(const struct pmu_batch *batch, size_t row)
{
    return pmu_status_of_row(batch, row) != PMU_RUNNING;
}

static inline const char *pmu_thread_status_name(enum pmu_thread_status status)
{
    static const char *const names[] = {"running", "blocked", "preempted", "starting", "waiting"};
    return names[status];
}
