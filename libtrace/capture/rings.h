// The ring buffers of a run: one for each CPU, which all events on that CPU write to.
#pragma once

#include "libtrace/capture/counters.h"
#include "libtrace/capture/ring.h"

enum {
    PMU_USUAL_RING_SIZE = 512 * 1024
};

// A zeroed set is empty.
struct pmu_rings {
    PMU_VEC(struct pmu_ring) rings;
    PMU_VEC(struct pollfd) polls; // side by side with the rings
    PMU_VEC(int) cpus;            // likewise
};

void pmu_rings_deinit(struct pmu_rings *rings);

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
