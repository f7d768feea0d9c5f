// Seeded random numbers that are the same everywhere (SplitMix64).
#pragma once

#include <math.h>
#include <stdint.h>

static inline uint64_t random_next(uint64_t *seed)
{
    uint64_t value = *seed += 0x9e3779b97f4a7c15U;
    value = (value ^ (value >> 30)) * 0xbf58476d1ce4e5b9U;
    value = (value ^ (value >> 27)) * 0x94d049bb133111ebU;
    return value ^ (value >> 31);
}

static inline uint64_t random_below(uint64_t *seed, uint64_t limit)
{
    return random_next(seed) % limit;
}

// From 0 up to, but not including, 1.
static inline double random_fraction(uint64_t *seed)
{
    return (double)(random_next(seed) >> 11) * 0x1p-53;
}

static inline double random_normal(uint64_t *seed)
{
    double radius = sqrt(-2 * log(1 - random_fraction(seed)));
    return radius * cos(2 * M_PI * random_fraction(seed));
}
