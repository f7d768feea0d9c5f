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

static inline void put_in_base(struct pmu_buffer *buffer, uint64_t value, unsigned base)
{
    char digits[20];
    size_t first = sizeof(digits);
    do {
        digits[--first] = "0123456789abcdef"[value % base];
        value /= base;
    } while (value);
    pmu_put_bytes(buffer, digits + first, sizeof(digits) - first);
}

void pmu_put_decimal(struct pmu_buffer *buffer, uint64_t value)
{
    put_in_base(buffer, value, 10);
}

void pmu_put_hex(struct pmu_buffer *buffer, uint64_t value)
{
    put_in_base(buffer, value, 16);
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
    uint64_t mantissa = (uint64_t)ldexp(fraction, DBL_MANT_DIG), fives = 1;
    int fewest = DBL_DIG - 1 - (int)floor(log10(value));
    for (int decimals = 0; decimals <= fewest + 3; decimals++, fives *= 5) {
        if (decimals < fewest)
            continue;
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

// The number has a fraction.
static void put_with_point(struct pmu_buffer *buffer, struct decimal number)
{
    for (; number.digits % 10 == 0; number.digits /= 10)
        number.decimals--;
    char text[32];
    size_t first = sizeof(text);
    for (int place = -number.decimals; number.digits || place <= 0; place++, number.digits /= 10) {
        if (place == 0)
            text[--first] = '.';
        text[--first] = (char)('0' + number.digits % 10);
    }
    pmu_put_bytes(buffer, text + first, sizeof(text) - first);
}

void pmu_put_real(struct pmu_buffer *buffer, double value)
{
    if (value >= 0 && value < 0x1p63 && value == floor(value)) {
        pmu_put_decimal(buffer, (uint64_t)value);
        return;
    }
    struct decimal number;
    if (find_digits(value, &number)) {
        put_with_point(buffer, number);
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
