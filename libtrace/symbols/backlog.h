// Batches that wait for the end of their run. Some JITs list their code only as they exit, so a
// recorder stores those names after the samples, while later stages expect names first.
#pragma once

#include "libtrace/model/sink.h"

enum {
    PMU_MAX_BACKLOG_BYTES = 64 * 1024 * 1024
};

// A zeroed backlog is empty.
struct pmu_backlog {
    PMU_VEC(struct pmu_batch) batches;
    PMU_VEC(struct pmu_count) counts; // that came after them, and must not overtake them
    size_t bytes;                     // that have ever waited
};

void pmu_backlog_deinit(struct pmu_backlog *backlog);

// Keeps a copy of the batch. Once the limit is reached, sends on all that waits and all that comes.
PMU_MUST_CHECK struct pmu_error *pmu_backlog_add(struct pmu_backlog *backlog, struct pmu_sink *next,
                                                 struct pmu_run *run,
                                                 const struct pmu_batch *batch);

PMU_MUST_CHECK struct pmu_error *pmu_backlog_send(struct pmu_backlog *backlog,
                                                  struct pmu_sink *next, struct pmu_run *run);
