// Reads the perf-PID.map files of running JITs as they grow, on a thread of its own, and notes
// when each line appeared.
#pragma once

#include <sys/types.h>
#include <time.h>

#include "libtrace/symbols/jit_map.h"

struct pmu_jit_watch;

// Follows each map that is created from now on. `clock` is that of the samples. If only new
// processes are measured, what a map held before is left out, as that of an earlier process.
struct pmu_jit_watch *pmu_jit_watch_create(clockid_t clock, bool has_only_new_processes);
void pmu_jit_watch_destroy(struct pmu_jit_watch *watch);

// Before the start: follows the map of a process that is running already.
void pmu_jit_watch_follow(struct pmu_jit_watch *watch, pid_t pid);

// Starts the thread, unless it runs already.
PMU_MUST_CHECK struct pmu_error *pmu_jit_watch_start(struct pmu_jit_watch *watch);

// Adds to `map` what has appeared at `path` since the last call for it, and follows that path.
// `parts_read` starts as 0. Returns whether the map has ever had a line.
bool pmu_jit_watch_read(struct pmu_jit_watch *watch, const char *path, struct pmu_jit_map *map,
                        size_t *parts_read);
