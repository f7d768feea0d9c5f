// Reads the perf-PID.map and jit-PID.dump files of running JITs as they grow, on a thread of its
// own, and notes when each part appeared. Processes go by the pids that we know them by.
#pragma once

#include <time.h>

#include "libtrace/symbols/jit_map.h"
#include "libtrace/symbols/root.h"

struct pmu_jit_watch;

// Follows each map that is created in our /tmp from now on. `clock` is that of the samples. What a
// map held before its process began is left out, as that of an earlier process.
struct pmu_jit_watch *pmu_jit_watch_create(clockid_t clock, bool has_only_new_processes);
void pmu_jit_watch_destroy(struct pmu_jit_watch *watch);

// Starts the thread, unless it runs already.
PMU_MUST_CHECK struct pmu_error *pmu_jit_watch_start(struct pmu_jit_watch *watch);

// Follows the map of a living process, in its own /tmp and under the pid that it knows itself by.
// `root` must outlive the watch.
void pmu_jit_watch_follow_map(struct pmu_jit_watch *watch, pid_t pid, const struct pmu_root *root);
// The same for its dump. Takes over the descriptor.
void pmu_jit_watch_follow_dump(struct pmu_jit_watch *watch, pid_t pid, const struct pmu_root *root,
                               const char *path, int fd);

// What has been read of one file.
struct pmu_jit_source {
    size_t parts; // that have been added; it starts as 0
    const struct pmu_root *root;
    const char *path; // under that root; it lasts as long as the watch
    bool is_cut;      // it is damaged, or too large to read whole
};

// Adds to `map` what has appeared since the last call with this `source`: in the process's dump if
// `has_dump` and that could be opened, else in its map.
void pmu_jit_watch_read(struct pmu_jit_watch *watch, pid_t pid, bool has_dump,
                        struct pmu_jit_map *map, struct pmu_jit_source *source);

// The PID of a path that ends in perf-PID.map, or 0.
pid_t pmu_pid_of_jit_map(const char *path);
