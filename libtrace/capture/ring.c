#include "libtrace/capture/ring.h"

#include <sys/mman.h>
#include <unistd.h>

enum {
    LARGEST_RECORD = UINT16_MAX
};

bool pmu_ring_map(struct pmu_ring *ring, int fd, size_t size)
{
    size_t page_size = (size_t)getpagesize();
    void *pages = mmap(NULL, page_size + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (pages == MAP_FAILED)
        return false;
    *ring = (struct pmu_ring){pages, (const char *)pages + page_size, size};
    return true;
}

void pmu_ring_unmap(struct pmu_ring *ring)
{
    if (ring->control)
        munmap(ring->control, (size_t)getpagesize() + ring->size);
    ring->control = NULL;
}

void pmu_ring_take(struct pmu_ring *ring, struct pmu_buffer *records)
{
    // The kernel moves the head only past whole records, and reuses only what the tail has passed.
    uint64_t head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
    uint64_t tail = ring->control->data_tail;
    size_t start = (size_t)tail & (ring->size - 1), size = (size_t)(head - tail);
    size_t before_wrap = PMU_MIN(size, ring->size - start);
    pmu_put_bytes(records, ring->data + start, before_wrap);
    pmu_put_bytes(records, ring->data, size - before_wrap);
    // The kernel has gone on writing meanwhile.
    uint64_t used = __atomic_load_n(&ring->control->data_head, __ATOMIC_RELAXED) - tail;
    ring->was_full |= used + LARGEST_RECORD >= ring->size;
    __atomic_store_n(&ring->control->data_tail, head, __ATOMIC_RELEASE);
}
