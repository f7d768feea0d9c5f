// Reads jit-PID.dump, in which a JIT logs each function with its time, its code and its lines.
#pragma once

#include "libtrace/symbols/jit_map.h"

// How the times in a dump relate to those of the samples.
struct pmu_jitdump_clock {
    bool is_monotonic; // the samples' clock is; else the dump's times are of no use
    uint64_t offset;   // that the JIT's time namespace adds
};

// The size of the whole records at the start of `bytes`, which are in this host's byte order.
size_t pmu_jitdump_whole_size(struct pmu_span bytes);

// Adds the functions of the records that follow those of the last call. `seen` stands in for times
// that are of no use. It stops at a record that is not whole, and returns false at a damaged one.
bool pmu_jit_map_add_dump(struct pmu_jit_map *map, struct pmu_span bytes,
                          struct pmu_jitdump_clock clock, struct pmu_time_bounds seen);
