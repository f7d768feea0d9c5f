// A radix sort by one unsigned number in each item, several times faster than qsort().
// Ties stay in order, so to sort by several members, sort by the least important one first.
#pragma once

#include "libtrace/base/vec.h"

#define pmu_vec_sort_by(vec, member)                            \
    pmu_radix_sort((vec)->at, (vec)->count, sizeof(*(vec)->at), \
                   offsetof(__typeof__(*(vec)->at), member), sizeof((vec)->at->member))

// The number has `width` bytes, 4 or 8, and starts `offset` bytes into an item.
void pmu_radix_sort(void *items, size_t count, size_t size, size_t offset, size_t width);
