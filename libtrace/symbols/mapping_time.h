// Tells when a run on this host mapped a file, by the clock that stamps files.
// Times are in nanoseconds since 1970.
#pragma once

#include <time.h>

#include "libtrace/model/run.h"

// With nothing known, it is from 0 to UINT64_MAX.
struct pmu_time_range {
    uint64_t earliest, latest;
};

uint64_t pmu_read_clock(clockid_t clock);
uint64_t pmu_wall_time(void);

// What the time namespace of a process adds to its readings of a clock. One below 0 wraps around.
uint64_t pmu_clock_offset(pid_t pid, clockid_t clock);
// A clock's time as a sample would have it, which is without that offset.
uint64_t pmu_read_kernel_clock(clockid_t clock);

// When the file that first held the run was last written, or UINT64_MAX if that is unknown.
uint64_t pmu_recording_end(const struct pmu_run *run);

// Whether the time is known to precede the whole recording. It is cheaper to ask than the rest.
bool pmu_precedes_recording(const struct pmu_run *run, uint64_t time);

// Whether something shows that the run was recorded since this host last booted.
// `reading_since` is when the caller started, which tells a recording that is still going on.
bool pmu_is_of_this_boot(const struct pmu_run *run, uint64_t reading_since);

// When the module was first mapped. Only a run of this boot has an earliest time.
struct pmu_time_range pmu_mapping_time(const struct pmu_run *run, const struct pmu_module *module,
                                       uint64_t reading_since);
