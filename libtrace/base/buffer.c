#include "libtrace/base/buffer.h"

#include <float.h>
#include <math.h>
#include <stdio.h>

enum {
    BILLION = 1000000000,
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

// Times and logged values have at most nine decimals, and this is far quicker than printf.
static bool put_short_decimal(struct pmu_buffer *buffer, double value)
{
    if (!(value > 0 && value < 1e6))
        return false;
    uint64_t billionths = (uint64_t)(value * BILLION + 0.5);
    if ((double)billionths / BILLION != value)
        return false;
    pmu_put_decimal(buffer, billionths / BILLION);
    size_t point = buffer->count;
    pmu_put_decimal(buffer, BILLION + billionths % BILLION);
    buffer->at[point] = '.';
    while (buffer->at[buffer->count - 1] == '0')
        buffer->count--;
    return true;
}

void pmu_put_real(struct pmu_buffer *buffer, double value)
{
    if (value >= 0 && value < 0x1p63 && value == floor(value)) {
        pmu_put_decimal(buffer, (uint64_t)value);
        return;
    }
    if (put_short_decimal(buffer, value))
        return;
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
