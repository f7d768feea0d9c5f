// Binary search by any condition.
#pragma once

#include <stddef.h>

// The first position `i` below `count` for which `condition` is true, or `count` if there is none.
// The condition must be false up to some position, and true from there on.
#define PMU_FIRST_WHERE(i, count, condition)                \
    ({                                                      \
        size_t low_ = 0;                                    \
        for (size_t high_ = (count); low_ < high_;) {       \
            size_t i = low_ + (high_ - low_) / 2;           \
            (condition) ? (high_ = (i)) : (low_ = (i) + 1); \
        }                                                   \
        low_;                                               \
    })
