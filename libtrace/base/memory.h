// Allocation that does not return on failure, and cleanup at the end of a scope.
// A size that comes from a file is checked against the bytes at hand before it gets here.
#pragma once

#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>

#include "libtrace/base/error.h"

#define PMU_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define PMU_MIN(a, b) ((a) < (b) ? (a) : (b))
#define PMU_MAX(a, b) ((a) > (b) ? (a) : (b))

// The struct of `type` whose `member` is at `pointer`.
#define PMU_OWNER(pointer, type, member) \
    ((type *)(void *)((char *)(pointer)-offsetof(type, member)))

// Sets what runs when memory is exhausted. It must not return. The default aborts.
void pmu_on_out_of_memory(void (*handler)(void));
_Noreturn void pmu_out_of_memory(void);

// Spares a report many of its page faults, for about 2 MB more memory.
void pmu_use_huge_pages_for_heap(void);

#define PMU_ALLOCATES __attribute__((returns_nonnull, warn_unused_result))

// `count` zeroed items.
PMU_ALLOCATES void *pmu_alloc(size_t count, size_t item_size);
// The same for a hash table, all of which will be read at random.
PMU_ALLOCATES void *pmu_alloc_table(size_t count, size_t item_size);
// Like reallocarray: added items are not zeroed.
PMU_ALLOCATES void *pmu_resize(void *items, size_t count, size_t item_size);
PMU_ALLOCATES char *pmu_copy_string(const char *text);
PMU_ALLOCATES PMU_PRINTF(1, 2) char *pmu_format(const char *format, ...);
PMU_ALLOCATES PMU_PRINTF(1, 0) char *pmu_vformat(const char *format, va_list arguments);

#define PMU_NEW(type) ((type *)pmu_alloc(1, sizeof(type)))

// Calls `function` with the variable's address when it leaves scope. Always initialize it.
#define PMU_AUTO(function) __attribute__((cleanup(function), unused))
#define PMU_AUTO_FREE PMU_AUTO(pmu_free_at)
#define PMU_AUTO_CLOSE PMU_AUTO(pmu_close_at)

static inline void pmu_free_at(void *pointer)
{
    free(*(void **)pointer);
}

// Closes a file descriptor unless it is negative.
void pmu_close_at(const int *fd);

// Moves a pointer out of a variable that would free it.
#define PMU_TAKE(pointer)                       \
    ({                                          \
        __typeof__(pointer) taken_ = (pointer); \
        (pointer) = NULL;                       \
        taken_;                                 \
    })
