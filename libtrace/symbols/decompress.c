#include "libtrace/symbols/decompress.h"

#include <lzma.h>
#include <zlib.h>
#include <zstd.h>

#define XZ_MAGIC "\3757zXZ"
#define GZIP_MAGIC "\037\213"
#define ZSTD_MAGIC "(\265/\375"

enum {
    STEP = 256 * 1024,
    MAX_XZ_MEMORY = 128 * 1024 * 1024, // twice what xz -9 needs
    GZIP_ONLY = 16,                    // zlib's flag among the window bits
};

static bool decompress_xz(struct pmu_span packed, size_t limit, struct pmu_buffer *bytes)
{
    lzma_stream stream = {.next_in = (const uint8_t *)packed.at, .avail_in = packed.size};
    lzma_ret status = lzma_stream_decoder(&stream, MAX_XZ_MEMORY, 0);
    for (; status == LZMA_OK && bytes->count <= limit; bytes->count -= stream.avail_out) {
        stream.next_out = (uint8_t *)pmu_buffer_grow(bytes, STEP);
        stream.avail_out = STEP;
        status = lzma_code(&stream, LZMA_FINISH);
    }
    lzma_end(&stream);
    return status == LZMA_STREAM_END;
}

static bool decompress_gzip(struct pmu_span packed, size_t limit, struct pmu_buffer *bytes)
{
    z_stream stream = {.next_in = (Bytef *)packed.at, .avail_in = (uInt)packed.size};
    int status = inflateInit2(&stream, GZIP_ONLY + MAX_WBITS);
    for (; status == Z_OK && bytes->count <= limit; bytes->count -= stream.avail_out) {
        stream.next_out = (Bytef *)pmu_buffer_grow(bytes, STEP);
        stream.avail_out = STEP;
        status = inflate(&stream, Z_NO_FLUSH);
    }
    inflateEnd(&stream);
    return status == Z_STREAM_END;
}

// A linker that compresses on several threads writes several frames.
static bool decompress_zstd(struct pmu_span packed, size_t limit, struct pmu_buffer *bytes)
{
    ZSTD_DStream *stream = ZSTD_createDStream();
    ZSTD_inBuffer in = {packed.at, packed.size, 0};
    bool is_whole = false;
    for (bool progresses = stream; progresses && !is_whole && bytes->count <= limit;) {
        ZSTD_outBuffer out = {pmu_buffer_grow(bytes, STEP), STEP, 0};
        size_t consumed = in.pos, lacking = ZSTD_decompressStream(stream, &out, &in);
        bytes->count -= STEP - out.pos;
        progresses = !ZSTD_isError(lacking) && (out.pos || in.pos > consumed);
        is_whole = !lacking && in.pos == in.size;
    }
    ZSTD_freeDStream(stream);
    return is_whole;
}

bool pmu_is_compressed(struct pmu_span bytes)
{
    return pmu_span_starts(bytes, XZ_MAGIC) || pmu_span_starts(bytes, GZIP_MAGIC) ||
           pmu_span_starts(bytes, ZSTD_MAGIC);
}

bool pmu_decompress(struct pmu_span packed, size_t limit, struct pmu_buffer *bytes)
{
    bool is_whole = pmu_span_starts(packed, XZ_MAGIC)     ? decompress_xz(packed, limit, bytes)
                    : pmu_span_starts(packed, GZIP_MAGIC) ? decompress_gzip(packed, limit, bytes)
                                                          : decompress_zstd(packed, limit, bytes);
    return is_whole && bytes->count <= limit;
}
