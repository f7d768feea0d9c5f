// Reads hexadecimal numbers fast, since a dump of branch stacks is little else.
#pragma once

#include "libtrace/base/span.h"

#ifdef __x86_64__
#include <emmintrin.h>
#endif

enum {
    PMU_HEX_DIGITS = 16 // in 64 bits
};

// Reads the digits that the text starts with, and returns how many: 0 for none, or for too many.
static inline size_t pmu_read_hex_digits(struct pmu_span text, uint64_t *value)
{
    // Each digit's value plus one; 0 for any other byte.
    static const uint8_t digits[256] = {
        ['0'] = 1,  ['1'] = 2,  ['2'] = 3,  ['3'] = 4,  ['4'] = 5,  ['5'] = 6,
        ['6'] = 7,  ['7'] = 8,  ['8'] = 9,  ['9'] = 10, ['a'] = 11, ['b'] = 12,
        ['c'] = 13, ['d'] = 14, ['e'] = 15, ['f'] = 16, ['A'] = 11, ['B'] = 12,
        ['C'] = 13, ['D'] = 14, ['E'] = 15, ['F'] = 16,
    };
    uint64_t total = 0;
    size_t count = 0;
    for (unsigned digit; count < text.size && (digit = digits[(unsigned char)text.at[count]]);
         count++)
        total = (total << 4) + digit - 1;
    *value = total;
    return count <= PMU_HEX_DIGITS ? count : 0;
}

// Reads `count` digits, from 1 to PMU_HEX_DIGITS, where that many bytes can be read in any case.
// It may refuse capitals.
static inline bool pmu_read_hex_of_size(const char *at, size_t count, uint64_t *value)
{
#ifdef __x86_64__
    // Adding moves a range of characters to the lowest signed bytes.
    __m128i bytes = _mm_loadu_si128((const void *)at);
    __m128i letters =
        _mm_cmplt_epi8(_mm_add_epi8(bytes, _mm_set1_epi8(128 - 'a')), _mm_set1_epi8(-128 + 6));
    __m128i digits =
        _mm_cmplt_epi8(_mm_add_epi8(bytes, _mm_set1_epi8(128 - '0')), _mm_set1_epi8(-128 + 10));
    __m128i nibbles = _mm_and_si128(_mm_add_epi8(bytes, _mm_and_si128(letters, _mm_set1_epi8(9))),
                                    _mm_set1_epi8(0x0f));
    __m128i pairs = _mm_srli_epi16(_mm_mullo_epi16(nibbles, _mm_set1_epi16(0x1001)), 8);
    uint64_t packed = (uint64_t)_mm_cvtsi128_si64(_mm_packus_epi16(pairs, pairs));
    *value = __builtin_bswap64(packed) >> 4 * (PMU_HEX_DIGITS - count);
    return !(~_mm_movemask_epi8(_mm_or_si128(letters, digits)) & ((1 << count) - 1));
#else
    return pmu_read_hex_digits(pmu_span(at, count), value) == count;
#endif
}
