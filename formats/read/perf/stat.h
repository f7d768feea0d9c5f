// The counts that `perf stat record` stores.
#pragma once

#include "formats/read/perf/events.h"

// A zeroed one is empty.
struct pmu_perf_stat {
    PMU_SET(struct pmu_stat_counter) counters;
    PMU_VEC(struct pmu_stat_reading) last; // by counter
    struct pmu_map position_of_place;      // by event and CPU, plus one
    PMU_VEC(struct pmu_stat_sum) sums;     // of this round
    uint64_t elapsed;
    bool has_intervals;
};

void pmu_perf_stat_deinit(struct pmu_perf_stat *stat);

// Reads the body of a STAT record, and overruns the cursor if it is malformed.
void pmu_perf_stat_add(struct pmu_perf_stat *stat, struct pmu_perf_events *events,
                       struct pmu_cursor *body);

// Sends the counts that the body of a STAT_ROUND record closes.
PMU_MUST_CHECK struct pmu_error *
pmu_perf_stat_end_round(struct pmu_perf_stat *stat, const struct pmu_perf_events *events,
                        struct pmu_cursor *body, struct pmu_sink *sink, struct pmu_run *run);

// Sends the counts that no round has closed, and those of events that were never read.
PMU_MUST_CHECK struct pmu_error *pmu_perf_stat_finish(struct pmu_perf_stat *stat,
                                                      const struct pmu_perf_events *events,
                                                      struct pmu_sink *sink, struct pmu_run *run);
