#include "libtrace/capture/rings.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    KIB = 1024,
    LARGEST_RECORD = UINT16_MAX,
    LARGEST_RING_SIZE = 8 * KIB * KIB,
    SMALLEST_RING_SIZE = 64 * KIB,    // holds the largest record
    ALL_RINGS_SIZE = 128 * KIB * KIB, // no ring grows beyond the usual size to exceed this
    HELD_PER_SECOND = 4,              // a ring should hold a quarter of a second
    // Guesses, which only size the rings.
    SAMPLE_SIZE = 64,
    CHAIN_SIZE = 256,
    BRANCH_STACK_SIZE = 800,
    HITS_PER_SECOND = 1000 * 1000, // of a software event or tracepoint
};

#define TICKS_PER_SECOND 4e9 // of a hardware event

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

static void unmap_all(struct pmu_rings *rings)
{
    pmu_each (ring, &rings->rings)
        if (ring->control)
            munmap(PMU_TAKE(ring->control), (size_t)getpagesize() + ring->size);
}

void pmu_rings_deinit(struct pmu_rings *rings)
{
    unmap_all(rings);
    pmu_vec_deinit(&rings->rings);
    pmu_vec_deinit(&rings->polls);
}

static double bytes_per_second(const struct pmu_selector *selector)
{
    const struct perf_event_attr *attr = &selector->attr;
    if (attr->sample_period == 0)
        return 0;
    double events = pmu_is_clock(attr)            ? PMU_NANOSECONDS_PER_SECOND
                    : pmu_needs_counter(selector) ? TICKS_PER_SECOND
                                                  : HITS_PER_SECOND;
    double rate = attr->freq ? (double)attr->sample_freq : events / (double)attr->sample_period;
    return rate * (SAMPLE_SIZE + attr->sample_stack_user +
                   (attr->sample_type & PERF_SAMPLE_CALLCHAIN ? CHAIN_SIZE : 0U) +
                   (attr->branch_sample_type ? BRANCH_STACK_SIZE : 0U));
}

// What exceeds the kernel's allowance for each CPU counts as locked memory. A mapping that cannot
// be touched takes none, and tells whether there may be so much.
static bool may_lock_rings(const struct pmu_machine *machine, size_t size)
{
    int64_t excess = (int64_t)size + getpagesize() - machine->mlock_kb * KIB;
    if (excess <= 0)
        return true;
    size_t total = (size_t)excess * machine->online.count;
    void *trial = mmap(NULL, total, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_LOCKED, -1, 0);
    return trial != MAP_FAILED && munmap(trial, total) == 0;
}

size_t pmu_largest_ring_size(const struct pmu_capture *capture)
{
    if (capture->sampling.ring_pages)
        return (size_t)capture->sampling.ring_pages * (size_t)getpagesize();
    size_t size = LARGEST_RING_SIZE;
    while (size > PMU_USUAL_RING_SIZE && (size * capture->machine->online.count > ALL_RINGS_SIZE ||
                                          !may_lock_rings(capture->machine, size)))
        size /= 2;
    return size;
}

size_t pmu_ring_size_for(const struct pmu_capture *capture)
{
    size_t page_size = (size_t)getpagesize();
    if (capture->sampling.ring_pages)
        return (size_t)capture->sampling.ring_pages * page_size;
    double wanted = 0;
    pmu_each (selector, &capture->selection)
        wanted += bytes_per_second(selector) / HELD_PER_SECOND;
    size_t size = PMU_MAX((size_t)PMU_USUAL_RING_SIZE, page_size);
    while ((double)size < wanted && size < LARGEST_RING_SIZE &&
           2 * size * capture->machine->online.count <= ALL_RINGS_SIZE)
        size *= 2;
    return size;
}

// Maps all or none. Returns 0 or the errno.
static int map_all(struct pmu_rings *rings, size_t size)
{
    size_t page_size = (size_t)getpagesize();
    for (size_t i = 0; i < rings->rings.count; i++) {
        void *pages = mmap(NULL, page_size + size, PROT_READ | PROT_WRITE, MAP_SHARED,
                           rings->polls.at[i].fd, 0);
        if (pages == MAP_FAILED) {
            int failure = errno;
            unmap_all(rings);
            return failure;
        }
        rings->rings.at[i] =
            (struct pmu_ring){pages, (const char *)pages + page_size, size, rings->rings.at[i].cpu};
    }
    return 0;
}

static struct pmu_error *map_as_allowed(struct pmu_rings *rings, const struct pmu_capture *capture)
{
    size_t size = pmu_ring_size_for(capture);
    int failure = map_all(rings, size);
    while ((failure == EPERM || failure == ENOMEM) && !capture->sampling.ring_pages &&
           size > SMALLEST_RING_SIZE)
        failure = map_all(rings, size /= 2);
    if (failure == EPERM)
        return pmu_fail("%zu ring buffers of %zu KiB exceed the locked-memory limit; use a smaller "
                        "-m, or raise 'ulimit -l' or kernel.perf_event_mlock_kb (now %" PRId64 ")",
                        rings->rings.count, size / KIB, capture->machine->mlock_kb);
    if (failure)
        return pmu_fail("cannot map ring buffers of %zu KiB: %s; use a smaller -m", size / KIB,
                        strerror(failure));
    return NULL;
}

static struct pmu_error *redirect(const struct pmu_counters *counters, struct pmu_map *owners)
{
    pmu_each (counter, counters) {
        const uint64_t *owner = pmu_map_find(owners, (uint64_t)counter->place.cpu);
        if (!owner)
            return pmu_fail("task %d ended while it was being attached to", counter->place.tid);
        if ((int)*owner != counter->fd &&
            ioctl(counter->fd, PERF_EVENT_IOC_SET_OUTPUT, (int)*owner) != 0)
            return pmu_fail_errno("cannot give %s a ring buffer", counter->selector->name);
    }
    return NULL;
}

struct pmu_error *pmu_rings_init(struct pmu_rings *rings, const struct pmu_capture *capture,
                                 const struct pmu_counters *trackers,
                                 const struct pmu_counters *counters)
{
    PMU_AUTO(pmu_map_deinit) struct pmu_map owners = {0}; // from CPU to descriptor
    pmu_each (tracker, trackers) {
        if (pmu_map_find(&owners, (uint64_t)tracker->place.cpu))
            continue;
        *pmu_map_slot(&owners, (uint64_t)tracker->place.cpu) = (uint64_t)tracker->fd;
        pmu_vec_push(&rings->rings, (struct pmu_ring){.cpu = tracker->place.cpu});
        pmu_vec_push(&rings->polls, (struct pollfd){.fd = tracker->fd, .events = POLLIN});
    }
    PMU_TRY(map_as_allowed(rings, capture));
    PMU_TRY(redirect(trackers, &owners));
    return redirect(counters, &owners);
}

void pmu_rings_replace_ended(struct pmu_rings *rings, const struct pmu_counters *trackers)
{
    for (size_t i = 0; i < rings->polls.count; i++) {
        struct pollfd *polled = &rings->polls.at[i];
        if (!(polled->revents & (POLLHUP | POLLERR)))
            continue;
        int ended = polled->fd;
        bool is_past_ended = false;
        *polled = (struct pollfd){.fd = -1, .events = POLLIN};
        pmu_each (tracker, trackers) {
            if (is_past_ended && polled->fd < 0 && tracker->place.cpu == rings->rings.at[i].cpu)
                polled->fd = tracker->fd;
            is_past_ended |= tracker->fd == ended;
        }
    }
}
