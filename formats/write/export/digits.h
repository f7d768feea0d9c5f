// Puts right-aligned numbers fast, since a dump of samples is little else.
#pragma once

#include <endian.h>

#include "libtrace/base/buffer.h"

enum {
    PMU_MOST_WIDTH = 16,
    PMU_MOST_DIGITS = 20,
};

// Adds room for the digits, after as many of `fill` as bring them to `width`. From there on,
// PMU_MOST_DIGITS bytes may be written.
static inline char *pmu_grow_aligned(struct pmu_buffer *out, size_t digits, size_t width, char fill)
{
    pmu_vec_reserve(out, PMU_MOST_WIDTH + PMU_MOST_DIGITS);
    char *start = out->at + out->count;
    size_t size = PMU_MAX(digits, width);
    out->count += size;
    memset(start, fill, PMU_MOST_WIDTH);
    return start + size - digits;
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

static inline void pmu_put_aligned_hex(struct pmu_buffer *out, uint64_t value, size_t width)
{
    unsigned zeros = (unsigned)__builtin_clzll(value | 1) / 4 % 16;
    char *at = pmu_grow_aligned(out, 16 - zeros, width, ' ');
    value <<= 4 * zeros;
    pmu_spell_nibbles(at, (uint32_t)(value >> 32));
    pmu_spell_nibbles(at + 8, (uint32_t)value);
}

static inline void pmu_put_aligned_decimal(struct pmu_buffer *out, uint64_t value, size_t width,
                                           char fill)
{
    static const char pairs[] = "0001020304050607080910111213141516171819"
                                "2021222324252627282930313233343536373839"
                                "4041424344454647484950515253545556575859"
                                "6061626364656667686970717273747576777879"
                                "8081828384858687888990919293949596979899";
    size_t digits = 1;
    for (uint64_t limit = 10; value >= limit && digits < PMU_MOST_DIGITS; limit *= 10)
        digits++;
    char *at = pmu_grow_aligned(out, digits, width, fill);
    for (; digits >= 2; digits -= 2, value /= 100)
        memcpy(at + digits - 2, &pairs[2 * (value % 100)], 2);
    if (digits)
        *at = (char)('0' + value);
}
