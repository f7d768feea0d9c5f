// One of the kernel's ring buffers: a control page, then records that wrap around.
#pragma once

#include <linux/perf_event.h>

#include "libtrace/base/buffer.h"

struct pmu_ring {
    struct perf_event_mmap_page *control; // NULL if it is not mapped
    const char *data;
    size_t size;   // of the data: a power of two
    bool was_full; // it has been found so full that a record may not have fitted
};

// False, with errno set, if the kernel refuses.
bool pmu_ring_map(struct pmu_ring *ring, int fd, size_t size);
void pmu_ring_unmap(struct pmu_ring *ring);

// Appends all the records that are there, whole and in order, and gives their room back.
void pmu_ring_take(struct pmu_ring *ring, struct pmu_buffer *records);
