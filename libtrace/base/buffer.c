#include "libtrace/base/buffer.h"

#include <float.h>
#include <math.h>
#include <stdio.h>

enum {
    MOST_LEADING_ZEROS = 20
};

void pmu_putf(struct pmu_buffer *buffer, const char *format, ...)
{
    for (size_t room = 64;;) {
        pmu_vec_reserve(buffer, room);
        va_list arguments;
        va_start(arguments, format);
        int size = vsnprintf(buffer->at + buffer->count, room, format, arguments);
        va_end(arguments);
        if (size < 0)
            pmu_out_of_memory();
        if ((size_t)size < room) {
            buffer->count += (size_t)size;
            return;
        }
        room = (size_t)size + 1;
    }
}

static const uint64_t powers_of_ten[] = {1,
                                         10,
                                         100,
                                         1000,
                                         10000,
                                         100000,
                                         1000000,
                                         10000000,
                                         100000000,
                                         1000000000,
                                         10000000000,
                                         100000000000,
                                         1000000000000,
                                         10000000000000,
                                         100000000000000,
                                         1000000000000000,
                                         10000000000000000,
                                         100000000000000000,
                                         1000000000000000000,
                                         10000000000000000000U};

// The decimal logarithm of 2^bits, rounded down.
static inline int log10_of_bits(int bits)
{
    return bits * 1233 >> 12;
}

// Exactly `count` digits. Two at a time halves the chain of divisions.
static inline void put_digits(struct pmu_buffer *buffer, uint64_t value, size_t count)
{
    char *digits = pmu_buffer_grow(buffer, count);
    for (; count > 1; value /= 100) {
        unsigned pair = (unsigned)(value % 100);
        digits[--count] = (char)('0' + pair % 10);
        digits[--count] = (char)('0' + pair / 10);
    }
    if (count)
        digits[0] = (char)('0' + value);
}

void pmu_put_decimal(struct pmu_buffer *buffer, uint64_t value)
{
    size_t count = (size_t)log10_of_bits(64 - __builtin_clzll(value | 1));
    put_digits(buffer, value, count + ((value | 1) >= powers_of_ten[count]));
}

void pmu_put_hex(struct pmu_buffer *buffer, uint64_t value)
{
    size_t count = (size_t)(67 - __builtin_clzll(value | 1)) / 4;
    for (char *digits = pmu_buffer_grow(buffer, count); count--; value >>= 4)
        digits[count] = "0123456789abcdef"[value % 16];
}

// digits / 10^decimals
struct decimal {
    uint64_t digits;
    int decimals;
};

// The fewest of 15 to 17 digits that read back as `value`. In the usual range 128 bits make the
// arithmetic exact, which is many times quicker than trying printf and strtod.
static bool find_digits(double value, struct decimal *found)
{
#ifdef __SIZEOF_INT128__
    int exponent = 0;
    double fraction = frexp(value, &exponent);
    if (!(value >= 1e-6 && value < 1e12) || fraction == 0.5) // its neighbours lie unevenly
        return false;
    uint64_t mantissa = (uint64_t)(fraction * 0x1p53);
    int fewest = DBL_DIG - 1 - log10_of_bits(exponent), most = fewest + 3; // perhaps of 14 digits
    uint64_t fives = (powers_of_ten[fewest - 1] >> (fewest - 1)) * 5;
    for (int decimals = fewest; decimals <= most; decimals++, fives *= 5) {
        int shift = DBL_MANT_DIG - exponent - decimals;
        unsigned __int128 exact = (unsigned __int128)mantissa * fives;
        unsigned __int128 half = (unsigned __int128)1 << (shift - 1);
        unsigned __int128 rounded = (exact + half - 1 + (exact >> shift & 1)) >> shift << shift;
        *found = (struct decimal){(uint64_t)(rounded >> shift), decimals};
        if (2 * (rounded > exact ? rounded - exact : exact - rounded) < fives)
            return true;
    }
#else
    (void)value, (void)found;
#endif
    return false;
}

// The number has a fraction, and so the same whole part as the value that it stands for.
static void put_with_point(struct pmu_buffer *buffer, uint64_t whole, struct decimal number)
{
    pmu_put_decimal(buffer, whole);
    pmu_put_char(buffer, '.');
    if (whole)
        number.digits -= whole * powers_of_ten[number.decimals];
    put_digits(buffer, number.digits, (size_t)number.decimals);
    while (buffer->at[buffer->count - 1] == '0')
        buffer->count--;
}

void pmu_put_real(struct pmu_buffer *buffer, double value)
{
    if (value >= 0 && value < 0x1p63 && value == (double)(int64_t)value) {
        pmu_put_decimal(buffer, (uint64_t)value);
        return;
    }
    struct decimal number;
    if (find_digits(value, &number)) {
        put_with_point(buffer, (uint64_t)value, number);
        return;
    }
    char text[32];
    int digits = DBL_DIG - 1;
    do
        snprintf(text, sizeof(text), "%.*g", ++digits, value);
    while (digits < DBL_DECIMAL_DIG && strtod(text, NULL) != value);
    const char *exponent = strstr(text, "e-");
    long zeros = exponent ? strtol(exponent + 2, NULL, 10) - 1 : 0;
    if (!exponent || zeros > MOST_LEADING_ZEROS) {
        pmu_put(buffer, text);
        return;
    }
    pmu_put(buffer, value < 0 ? "-0." : "0.");
    pmu_put_repeated(buffer, '0', (size_t)zeros);
    for (const char *c = text; c < exponent; c++)
        if (pmu_is_digit(*c))
            pmu_put_char(buffer, *c);
}

void pmu_put_little_endian(struct pmu_buffer *buffer, uint64_t value, size_t size)
{
    char *bytes = pmu_buffer_grow(buffer, size);
    for (size_t i = 0; i < size; i++)
        bytes[i] = (char)(value >> (8 * i));
}

void pmu_put_varint(struct pmu_buffer *buffer, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        pmu_put_char(buffer, (char)(value | 0x80));
    pmu_put_char(buffer, (char)value);
}
