#include "libtrace/base/memory.h"

#include <malloc.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    CACHE_LINE_SIZE = 64,
    HUGE_PAGE_SIZE = 2 * 1024 * 1024,
    LEAST_MAPPED_SIZE = 1024 * 1024,  // a block of this size gets pages of its own
    KEPT_HEAP_SIZE = 2 * 1024 * 1024, // free at the heap's end, before it goes back to the system
    HUGE_HEAP_SIZE = 16 * 1024 * 1024,
    USUAL_HEAP_STEP = 128 * 1024,
};

static void (*out_of_memory_handler)(void) = abort;

void pmu_on_out_of_memory(void (*handler)(void))
{
    out_of_memory_handler = handler;
}

// Left alone, glibc raises this threshold as large blocks are freed. Arrays then grow on the heap,
// where each step copies them and leaves a hole, rather than by moving their pages.
__attribute__((constructor)) static void fix_mapping_threshold(void)
{
#ifdef M_MMAP_THRESHOLD
    mallopt(M_MMAP_THRESHOLD, LEAST_MAPPED_SIZE);
    mallopt(M_TRIM_THRESHOLD, KEPT_HEAP_SIZE);
#endif
}

// The heap is made to grow once, by a large step, so that there are whole huge pages to ask for.
void pmu_use_huge_pages_for_heap(void)
{
#ifdef M_TOP_PAD
    char *start = sbrk(0);
    mallopt(M_TRIM_THRESHOLD, HUGE_HEAP_SIZE + KEPT_HEAP_SIZE);
    mallopt(M_TOP_PAD, HUGE_HEAP_SIZE);
    void *volatile step = malloc(LEAST_MAPPED_SIZE / 2);
    free(step);
    mallopt(M_TOP_PAD, USUAL_HEAP_STEP);
    // Ordinary pages come first, and are all that a small input needs.
    start += HUGE_PAGE_SIZE / 2;
    start += HUGE_PAGE_SIZE - (uintptr_t)start % HUGE_PAGE_SIZE;
    char *end = sbrk(0);
    if (start < end)
        madvise(start, (size_t)(end - start), MADV_HUGEPAGE);
#endif
}

void pmu_out_of_memory(void)
{
    out_of_memory_handler();
    abort();
}

static void *or_give_up(void *allocation)
{
    if (!allocation)
        pmu_out_of_memory();
    return allocation;
}

// Large tables are read at random, and huge pages spare them most of their TLB misses and faults.
static void *with_huge_pages(void *allocation, size_t size)
{
    if (size >= HUGE_PAGE_SIZE) {
        size_t lead = (uintptr_t)allocation % (size_t)getpagesize();
        madvise((char *)allocation - lead, lead + malloc_usable_size(allocation), MADV_HUGEPAGE);
    }
    return allocation;
}

void *pmu_alloc(size_t count, size_t item_size)
{
    return with_huge_pages(or_give_up(calloc(count ? count : 1, item_size)), count * item_size);
}

void *pmu_alloc_table(size_t count, size_t item_size)
{
    size_t size = 0;
    void *table = NULL;
    if (__builtin_mul_overflow(count, item_size, &size) ||
        posix_memalign(&table, size >= HUGE_PAGE_SIZE ? HUGE_PAGE_SIZE : CACHE_LINE_SIZE, size))
        pmu_out_of_memory();
    // A fresh page that is read before it is written faults twice.
    return memset(with_huge_pages(table, size), 0, size);
}

void *pmu_resize(void *items, size_t count, size_t item_size)
{
    return with_huge_pages(or_give_up(reallocarray(items, count ? count : 1, item_size)),
                           count * item_size);
}

char *pmu_copy_string(const char *text)
{
    return or_give_up(strdup(text));
}

char *pmu_vformat(const char *format, va_list arguments)
{
    char *text = NULL;
    if (vasprintf(&text, format, arguments) < 0)
        pmu_out_of_memory();
    return text;
}

char *pmu_format(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = pmu_vformat(format, arguments);
    va_end(arguments);
    return text;
}

void pmu_close_at(const int *fd)
{
    if (*fd >= 0)
        close(*fd);
}
