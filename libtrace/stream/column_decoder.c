#include "libtrace/base/cursor.h"
#include "libtrace/stream/chunk.h"
#include "libtrace/stream/columns.h"

enum {
    STRIP = 1024 // numbers that stay in the first cache while their planes are joined
};

void pmu_column_decoder_deinit(struct pmu_column_decoder *decoder)
{
    pmu_vec_deinit(&decoder->numbers);
    pmu_buffer_deinit(&decoder->plain);
    pmu_predictor_memory_deinit(&decoder->memory);
    ZSTD_freeDCtx(decoder->zstd);
}

static struct pmu_error *parse_column(struct pmu_cursor *cursor, unsigned known,
                                      struct pmu_columns *columns, size_t *expansion_left)
{
    unsigned id = pmu_read_u8(cursor), form = pmu_read_u8(cursor), method = pmu_read_u8(cursor);
    uint64_t base = pmu_read_varint(cursor);
    struct pmu_span data = pmu_read_bytes(cursor, pmu_read_varint(cursor));
    if (cursor->overrun)
        return pmu_damaged("a column runs past the end of its chunk");
    if (id >= known && (form & PMU_COLUMN_IS_SKIPPABLE)) {
        columns->passed_over++;
        return NULL;
    }

    struct pmu_stored_column column = {
        .is_strings = form & PMU_COLUMN_IS_STRINGS,
        .is_compressed = form & PMU_COLUMN_IS_COMPRESSED,
        .prediction = {method & 0x0f, method >> 4, base},
        .width = form & PMU_COLUMN_WIDTH_MASK,
        .data = data,
    };
    if (id >= known || (form & PMU_COLUMN_RESERVED) || (column.is_strings && method) ||
        column.prediction.predictor >= PMU_PREDICT_LIMIT ||
        column.prediction.context >= PMU_CONTEXT_LIMIT)
        return pmu_fail("column %u is of a kind that this version does not know; read the file "
                        "with a newer one",
                        id);
    if ((!column.is_strings && column.width > sizeof(uint64_t)) || (columns->present >> id & 1))
        return pmu_damaged("column %u is malformed", id);
    if (column.is_strings) {
        if (base > *expansion_left)
            return pmu_damaged("a chunk expands past the limit of %d bytes", PMU_MAX_CHUNK_SIZE);
        column.plain_size = (size_t)base;
        *expansion_left -= column.plain_size;
    }
    columns->at[id] = column;
    columns->present |= (uint64_t)1 << id;
    return NULL;
}

struct pmu_error *pmu_parse_columns(struct pmu_span payload, unsigned known,
                                    struct pmu_columns *columns)
{
    struct pmu_cursor cursor = pmu_cursor_little_endian(payload);
    uint64_t rows = pmu_read_varint(&cursor);
    if (cursor.overrun || rows > PMU_MAX_CHUNK_ROWS)
        return pmu_damaged("a chunk has no row count within the limit of %d", PMU_MAX_CHUNK_ROWS);
    columns->rows = (size_t)rows;
    columns->present = columns->passed_over = 0;
    for (size_t expansion_left = PMU_MAX_CHUNK_SIZE; cursor.left;)
        PMU_TRY(parse_column(&cursor, known, columns, &expansion_left));
    return NULL;
}

static struct pmu_error *expand(struct pmu_column_decoder *decoder,
                                const struct pmu_stored_column *column, size_t size,
                                struct pmu_span *plain)
{
    *plain = column->data;
    if (!column->is_compressed)
        return plain->size == size ? NULL : pmu_damaged("a column has the wrong size");
    if (ZSTD_getFrameContentSize(plain->at, plain->size) != size)
        return pmu_damaged("a column's zstd frame has the wrong size");
    if (!decoder->zstd)
        decoder->zstd = ZSTD_createDCtx();
    if (!decoder->zstd)
        pmu_out_of_memory();
    decoder->plain.count = 0;
    char *bytes = pmu_buffer_grow(&decoder->plain, size);
    if (ZSTD_decompressDCtx(decoder->zstd, bytes, size, plain->at, plain->size) != size)
        return pmu_damaged("a column does not decompress");
    *plain = pmu_span(bytes, size);
    return NULL;
}

static uint64_t *room_for_numbers(struct pmu_column_decoder *decoder, size_t count)
{
    decoder->numbers.count = 0;
    pmu_vec_reserve(&decoder->numbers, count);
    decoder->numbers.count = count;
    return decoder->numbers.at;
}

static void join_planes(uint64_t *restrict numbers, size_t count, const uint8_t *restrict planes,
                        size_t width)
{
    for (size_t start = 0; start < count; start += STRIP) {
        size_t end = PMU_MIN(start + STRIP, count);
        memset(numbers + start, 0, (end - start) * sizeof(*numbers));
        for (size_t plane = 0; plane < width; plane++)
            for (size_t i = start; i < end; i++)
                numbers[i] |= (uint64_t)planes[plane * count + i] << (8 * plane);
    }
}

struct pmu_error *pmu_decode_numbers(struct pmu_column_decoder *decoder,
                                     const struct pmu_stored_column *column, size_t count,
                                     const uint32_t *keys)
{
    if (column->is_strings || (column->prediction.context == PMU_CONTEXT_KEY && !keys))
        return pmu_damaged("a column of numbers is malformed");
    struct pmu_span planes;
    PMU_TRY(expand(decoder, column, count * column->width, &planes));
    uint64_t *numbers = room_for_numbers(decoder, count);
    join_planes(numbers, count, (const uint8_t *)planes.at, column->width);
    pmu_from_residuals(numbers, count, keys, column->prediction, &decoder->memory);
    return NULL;
}

struct pmu_error *pmu_decode_strings(struct pmu_column_decoder *decoder,
                                     const struct pmu_stored_column *column, size_t count,
                                     struct pmu_span *bytes)
{
    if (!column->is_strings)
        return pmu_damaged("a column of strings is malformed");
    struct pmu_span plain;
    PMU_TRY(expand(decoder, column, column->plain_size, &plain));
    struct pmu_cursor cursor = pmu_cursor_little_endian(plain);
    uint64_t *sizes = room_for_numbers(decoder, count), total = 0;
    for (size_t i = 0; i < count; i++) {
        sizes[i] = pmu_read_varint(&cursor);
        total += PMU_MIN(sizes[i], UINT32_MAX);
    }
    *bytes = pmu_read_bytes(&cursor, total);
    if (cursor.overrun || cursor.left)
        return pmu_damaged("the sizes in a column of strings do not add up");
    if (column->width && !column->is_compressed) {
        decoder->plain.count = 0;
        pmu_put_span(&decoder->plain, *bytes);
        *bytes = pmu_buffer_span(&decoder->plain);
    }
    pmu_convert_drifting_words((char *)bytes->at, &decoder->numbers, column->width, true);
    return NULL;
}
