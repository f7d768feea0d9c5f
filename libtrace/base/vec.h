// Growable arrays of any type. A zeroed one is empty. Growing moves the items.
#pragma once

#include <stdint.h>
#include <string.h>

#include "libtrace/base/memory.h"

#define PMU_VEC(type)           \
    struct {                    \
        type *at;               \
        size_t count, capacity; \
    }

// A local array that is freed at the end of its scope.
#define PMU_AUTO_VEC(type) PMU_AUTO(pmu_free_at) PMU_VEC(type)

typedef PMU_VEC(uint32_t) pmu_u32_vec;
typedef PMU_VEC(uint64_t) pmu_u64_vec;

PMU_ALLOCATES void *pmu_vec_regrow(void *items, size_t *capacity, size_t needed, size_t item_size);

// Makes room for `extra` more items. Afterwards `at` is never NULL.
#define pmu_vec_reserve(vec, extra)                                                               \
    do {                                                                                          \
        size_t needed_ = (vec)->count + (extra);                                                  \
        if (needed_ > (vec)->capacity || !(vec)->at)                                              \
            (vec)->at = pmu_vec_regrow((vec)->at, &(vec)->capacity, needed_, sizeof(*(vec)->at)); \
    } while (0)

#define pmu_vec_push(vec, ...)                          \
    do {                                                \
        __typeof__(*(vec)->at) pushed_ = (__VA_ARGS__); \
        pmu_vec_reserve(vec, 1);                        \
        (vec)->at[(vec)->count++] = pushed_;            \
    } while (0)

// Adds zeroed items until there are at least `wanted`.
#define pmu_vec_extend_to(vec, wanted)                                        \
    do {                                                                      \
        size_t wanted_ = (wanted);                                            \
        if (wanted_ > (vec)->count) {                                         \
            size_t added_ = wanted_ - (vec)->count;                           \
            pmu_vec_reserve(vec, added_);                                     \
            memset((vec)->at + (vec)->count, 0, added_ * sizeof(*(vec)->at)); \
            (vec)->count = wanted_;                                           \
        }                                                                     \
    } while (0)

#define pmu_vec_sort(vec, compare)                                       \
    do {                                                                 \
        if ((vec)->count > 1)                                            \
            qsort((vec)->at, (vec)->count, sizeof(*(vec)->at), compare); \
    } while (0)

#define pmu_vec_deinit(vec)                 \
    do {                                    \
        free((vec)->at);                    \
        (vec)->at = NULL;                   \
        (vec)->count = (vec)->capacity = 0; \
    } while (0)

// Loops with `item` pointing at each item in turn. The body must not grow the array.
#define pmu_each(item, vec)                                                                     \
    for (__typeof__(*(vec)->at) *item = (vec)->at; (item) && (item) < (vec)->at + (vec)->count; \
         (item)++)

// -1, 0 or 1, for comparison functions.
#define PMU_COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static inline int pmu_compare_u64(const void *left, const void *right)
{
    return PMU_COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}
