// Reads hexadecimal numbers fast, since a dump of branch stacks is little else.
#pragma once

#include <ctype.h>

#include "libtrace/base/span.h"

#ifdef __x86_64__
#include <emmintrin.h>
#endif

enum {
    PMU_HEX_DIGITS = 16 // in 64 bits
};

static inline size_t pmu_read_hex_bytewise(struct pmu_span text, uint64_t *value)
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

#ifdef __x86_64__
static inline __m128i pmu_bytes_within(__m128i bytes, char low, char high)
{
    return _mm_and_si128(_mm_cmpgt_epi8(bytes, _mm_set1_epi8((char)(low - 1))),
                         _mm_cmplt_epi8(bytes, _mm_set1_epi8((char)(high + 1))));
}
#endif

// Reads the digits that the text starts with, and returns how many: 0 for none, or for too many.
// When that is the `likely` number, the processor can go on to what follows without waiting for it.
static inline size_t pmu_read_hex_digits(struct pmu_span text, size_t likely, uint64_t *value)
{
#ifdef __x86_64__
    if (text.size >= PMU_HEX_DIGITS) {
        __m128i bytes = _mm_loadu_si128((const void *)text.at);
        __m128i letters = pmu_bytes_within(_mm_or_si128(bytes, _mm_set1_epi8(0x20)), 'a', 'f');
        __m128i digits = _mm_or_si128(letters, pmu_bytes_within(bytes, '0', '9'));
        unsigned others = ~(unsigned)_mm_movemask_epi8(digits);
        size_t count = likely;
        if (__builtin_expect_with_probability((others & -others) != 1U << likely, 0, 1.0))
            count = (size_t)__builtin_ctz(others);
        if (count == 0 ||
            (count == PMU_HEX_DIGITS && text.size > count && isxdigit((uint8_t)text.at[count])))
            return 0;
        __m128i nibbles = _mm_and_si128(
            _mm_add_epi8(bytes, _mm_and_si128(letters, _mm_set1_epi8(9))), _mm_set1_epi8(0x0f));
        __m128i pairs =
            _mm_and_si128(_mm_or_si128(_mm_slli_epi16(nibbles, 4), _mm_srli_epi16(nibbles, 8)),
                          _mm_set1_epi16(0xff));
        uint64_t packed = (uint64_t)_mm_cvtsi128_si64(_mm_packus_epi16(pairs, pairs));
        *value = __builtin_bswap64(packed) >> 4 * (PMU_HEX_DIGITS - count);
        return count;
    }
#else
    (void)likely;
#endif
    return pmu_read_hex_bytewise(text, value);
}
