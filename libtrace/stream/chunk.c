#include "libtrace/stream/chunk.h"

#include <unistd.h>
#include <xxhash.h>

#include "libtrace/base/cursor.h"

enum {
    SIZE_SIZE = 4,
    HEADER_SIZE = PMU_CHUNK_TYPE_SIZE + SIZE_SIZE,
    CHECKSUM_SIZE = 8
};

bool pmu_starts_like_records(struct pmu_span head)
{
    return pmu_span_starts(head, PMU_CHUNK_BEGIN) || pmu_span_starts(head, PMU_CHUNK_ERROR);
}

static uint64_t checksum_of(struct pmu_span framed, uint64_t previous)
{
    return XXH64(framed.at, framed.size, pmu_starts_like_records(framed) ? 0 : previous);
}

// 0 if the header is cut short.
static size_t payload_size_of(struct pmu_span header)
{
    struct pmu_cursor cursor =
        pmu_cursor_little_endian(pmu_span_after(header, PMU_CHUNK_TYPE_SIZE));
    return pmu_read_u32(&cursor);
}

uint64_t pmu_put_chunk(struct pmu_buffer *bytes, const char *type, struct pmu_span payload,
                       uint64_t previous)
{
    size_t start = bytes->count;
    pmu_vec_reserve(bytes, HEADER_SIZE + payload.size + CHECKSUM_SIZE); // all or nothing
    pmu_put_bytes(bytes, type, PMU_CHUNK_TYPE_SIZE);
    pmu_put_little_endian(bytes, payload.size, SIZE_SIZE);
    pmu_put_span(bytes, payload);
    uint64_t checksum = checksum_of(pmu_span_after(pmu_buffer_span(bytes), start), previous);
    pmu_put_little_endian(bytes, checksum, CHECKSUM_SIZE);
    return checksum;
}

struct pmu_error *pmu_peek_chunk(struct pmu_input *input, uint64_t previous,
                                 struct pmu_chunk *chunk)
{
    *chunk = (struct pmu_chunk){0};
    struct pmu_span bytes;
    PMU_TRY(pmu_input_peek(input, HEADER_SIZE, &bytes));
    if (bytes.size == 0)
        return NULL;
    size_t payload_size = payload_size_of(bytes);
    if (payload_size > PMU_MAX_CHUNK_SIZE)
        return pmu_damaged("a chunk claims %zu bytes, past the limit of %d", payload_size,
                           PMU_MAX_CHUNK_SIZE);
    size_t size = HEADER_SIZE + payload_size + CHECKSUM_SIZE;
    PMU_TRY(pmu_input_peek(input, size, &bytes));
    if (bytes.size < size)
        return pmu_damaged("cut short, %zu bytes into a chunk", bytes.size);

    struct pmu_span framed = pmu_span_head(bytes, HEADER_SIZE + payload_size);
    struct pmu_cursor cursor = pmu_cursor_little_endian(pmu_span_after(bytes, framed.size));
    uint64_t checksum = pmu_read_u64(&cursor);
    if (checksum != checksum_of(framed, previous))
        return pmu_damaged("a chunk fails its checksum");
    *chunk = (struct pmu_chunk){pmu_span_head(bytes, PMU_CHUNK_TYPE_SIZE),
                                pmu_span_after(framed, HEADER_SIZE), size, checksum};
    return NULL;
}

bool pmu_find_chunk_ahead(struct pmu_input *input, const char *type, const char *last,
                          struct pmu_buffer *payload)
{
    int fd = pmu_input_fd(input);
    off_t at = lseek(fd, 0, SEEK_CUR) - (off_t)pmu_input_glance(input, 0).size;
    for (char bytes[HEADER_SIZE]; pread(fd, bytes, HEADER_SIZE, at) == HEADER_SIZE;) {
        struct pmu_span header = pmu_span(bytes, HEADER_SIZE);
        size_t size = payload_size_of(header);
        if (pmu_span_starts(header, last) || pmu_starts_like_records(header) ||
            size > PMU_MAX_CHUNK_SIZE)
            break;
        at += HEADER_SIZE;
        if (pmu_span_starts(header, type))
            return !payload || pread(fd, pmu_buffer_grow(payload, size), size, at) == (ssize_t)size;
        at += (off_t)size + CHECKSUM_SIZE;
    }
    return false;
}

// The size is looked at first, so that a false start in damaged bytes costs little.
static bool is_at_run(struct pmu_input *input)
{
    struct pmu_span bytes = pmu_input_glance(input, HEADER_SIZE);
    if (!pmu_span_starts(bytes, PMU_CHUNK_BEGIN) || payload_size_of(bytes) > UINT8_MAX)
        return false;
    struct pmu_chunk chunk;
    pmu_error_destroy(pmu_peek_chunk(input, 0, &chunk));
    return chunk.size > 0;
}

void pmu_skip_to_next_run(struct pmu_input *input)
{
    while (!is_at_run(input)) {
        struct pmu_span bytes = pmu_input_glance(input, 1);
        if (bytes.size == 0)
            return;
        const char *next = memchr(bytes.at + 1, PMU_CHUNK_BEGIN[0], bytes.size - 1);
        pmu_input_skip(input, next ? (size_t)(next - bytes.at) : bytes.size);
    }
}
