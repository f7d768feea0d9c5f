#include "libtrace/base/buffer.h"

#include <float.h>
#include <math.h>
#include <stdio.h>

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

void pmu_put_real(struct pmu_buffer *buffer, double value)
{
    if (value >= 0 && value < 0x1p63 && value == floor(value)) {
        pmu_put_decimal(buffer, (uint64_t)value);
        return;
    }
    char text[32];
    for (int digits = DBL_DIG; digits <= DBL_DECIMAL_DIG; digits++) {
        snprintf(text, sizeof(text), "%.*g", digits, value);
        if (strtod(text, NULL) == value)
            break;
    }
    pmu_put(buffer, text);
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
