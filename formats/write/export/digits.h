// Puts right-aligned numbers fast, since a dump of samples is little else.
#pragma once

#include <endian.h>

#include "libtrace/base/buffer.h"

enum {
    PMU_MOST_WIDTH = 16,
    PMU_NUMBER_ROOM = 32, // how many bytes spelling a number may overwrite
};

// Fills what `digits` leave of `width`, and returns where they go.
static inline char *pmu_align(char *at, size_t digits, size_t width, char fill)
{
    memset(at, fill, PMU_MOST_WIDTH);
    return at + PMU_MAX(digits, width) - digits;
}

// Spreads the nibbles over the bytes of a word, and turns all of them into digits at once.
static inline void pmu_spell_nibbles(char *at, uint32_t value)
{
    const uint64_t ones = 0x0101010101010101;
    uint64_t nibbles = value;
    nibbles = (nibbles | nibbles << 16) & 0x0000ffff0000ffff;
    nibbles = (nibbles | nibbles << 8) & 0x00ff00ff00ff00ff;
    nibbles = (nibbles | nibbles << 4) & 0x0f * ones;
    uint64_t are_letters = (nibbles + 6 * ones) >> 4 & ones;
    uint64_t digits = htobe64(nibbles + '0' * ones + ('a' - '0' - 10) * are_letters);
    memcpy(at, &digits, sizeof(digits));
}

// This and the next two return the end of the number.
static inline char *pmu_spell_hex(char *at, uint64_t value, size_t width)
{
    unsigned zeros = (unsigned)__builtin_clzll(value | 1) / 4 % 16;
    at = pmu_align(at, 16 - zeros, width, ' ');
    value <<= 4 * zeros;
    pmu_spell_nibbles(at, (uint32_t)(value >> 32));
    pmu_spell_nibbles(at + 8, (uint32_t)value);
    return at + 16 - zeros;
}

// Up to eight digits are split into halves, pairs and single ones, all within one word.
static inline char *pmu_spell_short(char *at, uint64_t value, size_t width, char fill)
{
    uint64_t parts = value / 10000 | value % 10000 << 32;
    uint64_t high = parts * 10486 >> 20 & 0x0000007f0000007f; // each over 100
    parts = high | (parts - 100 * high) << 16;
    high = parts * 103 >> 10 & 0x000f000f000f000f; // each over 10
    parts = high | (parts - 10 * high) << 8;
    unsigned zeros = (unsigned)__builtin_ctzll(parts | (uint64_t)1 << 56) / 8;
    uint64_t digits = htole64((parts + 0x3030303030303030) >> 8 * zeros);
    at = pmu_align(at, 8 - zeros, width, fill);
    memcpy(at, &digits, sizeof(digits));
    return at + 8 - zeros;
}

static inline char *pmu_spell_decimal(char *at, uint64_t value, size_t width, char fill)
{
    const uint64_t limit = 100000000;
    if (value < limit)
        return pmu_spell_short(at, value, width, fill);
    uint64_t high = value / limit;
    at = high < limit
             ? pmu_spell_short(at, high, width > 8 ? width - 8 : 0, fill)
             : pmu_spell_short(pmu_spell_short(at, high / limit, 0, fill), high % limit, 8, '0');
    return pmu_spell_short(at, value % limit, 8, '0');
}

static inline void pmu_put_aligned_hex(struct pmu_buffer *out, uint64_t value, size_t width)
{
    pmu_vec_reserve(out, PMU_NUMBER_ROOM);
    out->count = (size_t)(pmu_spell_hex(out->at + out->count, value, width) - out->at);
}

static inline void pmu_put_aligned_decimal(struct pmu_buffer *out, uint64_t value, size_t width,
                                           char fill)
{
    pmu_vec_reserve(out, PMU_NUMBER_ROOM);
    out->count = (size_t)(pmu_spell_decimal(out->at + out->count, value, width, fill) - out->at);
}
