// The ring buffers of a run: one for each CPU, which all events on that CPU write to.
#pragma once

#include "libtrace/capture/counters.h"

enum {
    PMU_USUAL_RING_SIZE = 512 * 1024
};

// One of the kernel's ring buffers: a control page, then records that wrap around.
struct pmu_ring {
    struct perf_event_mmap_page *control; // NULL if it is not mapped
    const char *data;
    size_t size; // of the data: a power of two
    int cpu;
    bool was_full; // it has been found so full that a record may not have fitted
};

// Appends all the records that are there, whole and in order, and gives their room back.
void pmu_ring_take(struct pmu_ring *ring, struct pmu_buffer *records);

// A zeroed set is empty.
struct pmu_rings {
    PMU_VEC(struct pmu_ring) rings;
    PMU_VEC(struct pollfd) polls; // side by side with the rings
};

void pmu_rings_deinit(struct pmu_rings *rings);

// The size in bytes that the user chose, or else the most that each ring can get.
size_t pmu_largest_ring_size(const struct pmu_capture *capture);

// The size in bytes that holds a good fraction of a second of these events' samples.
size_t pmu_ring_size_for(const struct pmu_capture *capture);

// Maps a ring for each CPU that a tracker is on, and sends all counters' records there. Unless the
// user chose the size, it shrinks to what may be locked in memory.
PMU_MUST_CHECK struct pmu_error *pmu_rings_init(struct pmu_rings *rings,
                                                const struct pmu_capture *capture,
                                                const struct pmu_counters *trackers,
                                                const struct pmu_counters *counters);

// After a poll, replaces each descriptor whose task has ended with another of the same ring.
void pmu_rings_replace_ended(struct pmu_rings *rings, const struct pmu_counters *trackers);
