// Bytes or text being built. A zeroed buffer is empty. Numbers never depend on the locale.
#pragma once

#include "libtrace/base/span.h"
#include "libtrace/base/vec.h"

struct pmu_buffer {
    char *at;
    size_t count, capacity;
};

#define PMU_AUTO_BUFFER PMU_AUTO(pmu_buffer_deinit) struct pmu_buffer

static inline void pmu_buffer_deinit(struct pmu_buffer *buffer)
{
    pmu_vec_deinit(buffer);
}

static inline struct pmu_span pmu_buffer_span(const struct pmu_buffer *buffer)
{
    return pmu_span(buffer->at ? buffer->at : "", buffer->count);
}

// The contents with a NUL after them, valid until the next change.
static inline const char *pmu_buffer_text(struct pmu_buffer *buffer)
{
    pmu_vec_reserve(buffer, 1);
    buffer->at[buffer->count] = '\0';
    return buffer->at;
}

// Adds `size` bytes for the caller to fill.
static inline char *pmu_buffer_grow(struct pmu_buffer *buffer, size_t size)
{
    pmu_vec_reserve(buffer, size);
    buffer->count += size;
    return buffer->at + buffer->count - size;
}

static inline void pmu_put_bytes(struct pmu_buffer *buffer, const void *bytes, size_t size)
{
    if (size)
        memcpy(pmu_buffer_grow(buffer, size), bytes, size);
}

static inline void pmu_put_span(struct pmu_buffer *buffer, struct pmu_span span)
{
    pmu_put_bytes(buffer, span.at, span.size);
}

static inline void pmu_put(struct pmu_buffer *buffer, const char *text)
{
    pmu_put_bytes(buffer, text, strlen(text));
}

static inline void pmu_put_char(struct pmu_buffer *buffer, char c)
{
    *pmu_buffer_grow(buffer, 1) = c;
}

static inline void pmu_put_repeated(struct pmu_buffer *buffer, char c, size_t times)
{
    memset(pmu_buffer_grow(buffer, times), c, times);
}

PMU_PRINTF(2, 3) void pmu_putf(struct pmu_buffer *buffer, const char *format, ...);
void pmu_put_decimal(struct pmu_buffer *buffer, uint64_t value);
// Lower case, without 0x.
void pmu_put_hex(struct pmu_buffer *buffer, uint64_t value);
// The fewest digits that read back as the same double. Small numbers get no exponent, since
// `sort -n` would not read it.
void pmu_put_real(struct pmu_buffer *buffer, double value);

// The low `size` bytes of `value`, least significant first.
void pmu_put_little_endian(struct pmu_buffer *buffer, uint64_t value, size_t size);
// Unsigned LEB128.
void pmu_put_varint(struct pmu_buffer *buffer, uint64_t value);
