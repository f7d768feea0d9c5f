// The one way to read untrusted bytes. Reading past the end sets `overrun` for good and yields
// zeros, so a parser reads a whole structure and checks once, before it uses what it read.
#pragma once

#include "libtrace/base/span.h"

#define PMU_HOST_IS_BIG_ENDIAN (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)

struct pmu_cursor {
    const char *at;
    size_t left;
    bool swapped; // the bytes are not in the host's order
    bool overrun;
};

static inline struct pmu_cursor pmu_cursor(struct pmu_span bytes, bool swapped)
{
    return (struct pmu_cursor){.at = bytes.at, .left = bytes.size, .swapped = swapped};
}

static inline struct pmu_cursor pmu_cursor_little_endian(struct pmu_span bytes)
{
    return pmu_cursor(bytes, PMU_HOST_IS_BIG_ENDIAN);
}

static inline void pmu_cursor_fail(struct pmu_cursor *cursor)
{
    cursor->overrun = true;
    cursor->left = 0;
}

// The next `size` bytes, or none.
static inline struct pmu_span pmu_read_bytes(struct pmu_cursor *cursor, uint64_t size)
{
    if (__builtin_expect(size > cursor->left, 0)) {
        pmu_cursor_fail(cursor);
        return pmu_span("", 0);
    }
    if (size == 0)
        return pmu_span("", 0);
    struct pmu_span bytes = pmu_span(cursor->at, (size_t)size);
    cursor->at += size;
    cursor->left -= (size_t)size;
    return bytes;
}

// The bytes of `count` items, however large a count the file claims.
static inline struct pmu_span pmu_read_array(struct pmu_cursor *cursor, uint64_t count,
                                             size_t item_size)
{
    uint64_t size = 0;
    return pmu_read_bytes(cursor,
                          __builtin_mul_overflow(count, item_size, &size) ? UINT64_MAX : size);
}

static inline void pmu_read_into(struct pmu_cursor *cursor, void *target, size_t size)
{
    if (__builtin_expect(size > cursor->left, 0)) {
        pmu_cursor_fail(cursor);
        memset(target, 0, size);
        return;
    }
    memcpy(target, cursor->at, size);
    cursor->at += size;
    cursor->left -= size;
}

static inline uint8_t pmu_read_u8(struct pmu_cursor *cursor)
{
    uint8_t value;
    pmu_read_into(cursor, &value, sizeof(value));
    return value;
}

static inline uint16_t pmu_read_u16(struct pmu_cursor *cursor)
{
    uint16_t value;
    pmu_read_into(cursor, &value, sizeof(value));
    return cursor->swapped ? __builtin_bswap16(value) : value;
}

static inline uint32_t pmu_read_u32(struct pmu_cursor *cursor)
{
    uint32_t value;
    pmu_read_into(cursor, &value, sizeof(value));
    return cursor->swapped ? __builtin_bswap32(value) : value;
}

static inline uint64_t pmu_read_u64(struct pmu_cursor *cursor)
{
    uint64_t value;
    pmu_read_into(cursor, &value, sizeof(value));
    return cursor->swapped ? __builtin_bswap64(value) : value;
}

// Unsigned LEB128 of at most ten bytes.
static inline uint64_t pmu_read_varint(struct pmu_cursor *cursor)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint8_t byte = pmu_read_u8(cursor);
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    pmu_cursor_fail(cursor);
    return 0;
}

// A field of `size` bytes that holds text, up to its first NUL.
static inline struct pmu_span pmu_read_padded_text(struct pmu_cursor *cursor, uint64_t size)
{
    struct pmu_span field = pmu_read_bytes(cursor, size);
    return pmu_span(field.at, strnlen(field.at, field.size));
}
