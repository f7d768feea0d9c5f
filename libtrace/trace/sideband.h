// What a trace needs from the rest of its recording: how the hardware was set up, its clock, and
// which thread and mappings were where at each moment.
#pragma once

#include "libtrace/kernel/attr.h"
#include "libtrace/kernel/spaces.h"
#include "libtrace/trace/raw_trace.h"

// The time of what has no timestamps. It comes after every record.
#define PMU_UNTIMED UINT64_MAX

// Turns the hardware's ticks into the recording's nanoseconds.
struct pmu_trace_clock {
    uint64_t shift, multiplier, zero;
    uint64_t base, mask; // of a counter that is narrower than 64 bits; else 0
    bool is_known;
};

struct pmu_sideband {
    struct pmu_run *run;
    bool swapped;
    pmu_u64_vec info; // the words of AUXTRACE_INFO
    struct pmu_trace_clock clock;
    uint64_t collisions; // times that the kernel said SPE had to skip samples
    uint64_t next_time;  // of the first record that has not been replayed, or PMU_UNTIMED
    uint64_t replayed;   // how many have been
    struct pmu_spaces spaces;

    struct pmu_spill_buffer records;
    struct pmu_cursor unplayed;
    struct pmu_map thread_of_cpu, pid_of_tid;
    bool has_switches;
    uint32_t only_pid, only_tid; // of all threads so far; PMU_ABSENT if they differ
};

void pmu_sideband_init(struct pmu_sideband *sideband, struct pmu_run *run, bool swapped);
void pmu_sideband_deinit(struct pmu_sideband *sideband);

// Takes every record of the run, and keeps what it needs.
PMU_MUST_CHECK struct pmu_error *pmu_sideband_add(struct pmu_sideband *sideband,
                                                  const struct pmu_record *record);

// Gets ready to replay, after the last record.
PMU_MUST_CHECK struct pmu_error *pmu_sideband_seal(struct pmu_sideband *sideband);

// Brings threads and mappings up to a time.
void pmu_sideband_replay(struct pmu_sideband *sideband, uint64_t time);

// Who is running in a stream now. `tid` is what the trace itself says, or PMU_ABSENT.
// Where nothing tells, the task's tid is PMU_ABSENT, and so is its pid unless only one can be
// meant.
const struct pmu_task *pmu_sideband_task(struct pmu_sideband *sideband,
                                         const struct pmu_trace_stream *stream, uint32_t tid,
                                         bool is_timed);

// 0 if the recording is too old to have the word.
static inline uint64_t pmu_sideband_info(const struct pmu_sideband *sideband, size_t word)
{
    return word < sideband->info.count ? sideband->info.at[word] : 0;
}

struct pmu_attr pmu_attr_of_event(const struct pmu_catalog *catalog, pmu_id event);

// The attr of the first event on a PMU, or zeros.
struct pmu_attr pmu_sideband_attr(const struct pmu_sideband *sideband, uint64_t pmu_type);

uint64_t pmu_clock_time(const struct pmu_trace_clock *clock, uint64_t ticks);
