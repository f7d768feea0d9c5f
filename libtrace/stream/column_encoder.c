#include "libtrace/stream/columns.h"

enum {
    LEAST_TO_COMPRESS = 32,
    LEAST_PLANE_FOR_A_BLOCK = 256,
    LEAST_LEVEL_FOR_STRINGS = 3
};

void pmu_column_encoder_deinit(struct pmu_column_encoder *encoder)
{
    pmu_buffer_deinit(&encoder->payload);
    pmu_vec_deinit(&encoder->numbers);
    pmu_buffer_deinit(&encoder->plain);
    pmu_buffer_deinit(&encoder->packed);
    pmu_predictor_memory_deinit(&encoder->memory);
    ZSTD_freeCCtx(encoder->zstd);
}

void pmu_begin_columns(struct pmu_column_encoder *encoder, size_t rows)
{
    encoder->payload.count = encoder->expanded_size = 0;
    pmu_put_varint(&encoder->payload, rows);
}

uint64_t *pmu_numbers_to_encode(struct pmu_column_encoder *encoder, size_t count)
{
    encoder->numbers.count = 0;
    pmu_vec_reserve(&encoder->numbers, count);
    encoder->numbers.count = count;
    return encoder->numbers.at;
}

static void compress_piece(struct pmu_column_encoder *encoder, struct pmu_span piece,
                           ZSTD_EndDirective directive)
{
    ZSTD_inBuffer in = {piece.at, piece.size, 0};
    for (size_t unwritten = 1; unwritten;) {
        pmu_vec_reserve(&encoder->packed, ZSTD_compressBound(piece.size));
        ZSTD_outBuffer out = {encoder->packed.at, encoder->packed.capacity, encoder->packed.count};
        unwritten = ZSTD_compressStream2(encoder->zstd, &out, &in, directive);
        if (ZSTD_isError(unwritten))
            pmu_out_of_memory(); // nothing else can fail with valid parameters
        encoder->packed.count = out.pos;
    }
}

// Compresses `plain` into `packed`, and tells whether that made it smaller. Each piece ends a zstd
// block, and so gets entropy tables of its own.
static bool compress(struct pmu_column_encoder *encoder, size_t piece_size)
{
    struct pmu_span rest = pmu_buffer_span(&encoder->plain);
    if (encoder->level == 0 || rest.size < LEAST_TO_COMPRESS)
        return false;
    if (!encoder->zstd)
        encoder->zstd = ZSTD_createCCtx();
    if (!encoder->zstd)
        pmu_out_of_memory();
    ZSTD_CCtx_setParameter(encoder->zstd, ZSTD_c_compressionLevel,
                           piece_size ? encoder->level
                                      : PMU_MAX(encoder->level, LEAST_LEVEL_FOR_STRINGS));
    ZSTD_CCtx_setPledgedSrcSize(encoder->zstd, rest.size);
    encoder->packed.count = 0;
    for (; piece_size >= LEAST_PLANE_FOR_A_BLOCK && rest.size > piece_size;
         rest = pmu_span_after(rest, piece_size))
        compress_piece(encoder, pmu_span_head(rest, piece_size), ZSTD_e_flush);
    compress_piece(encoder, rest, ZSTD_e_end);
    return encoder->packed.count < encoder->plain.count;
}

static void put_column(struct pmu_column_encoder *encoder, unsigned id, unsigned form,
                       struct pmu_prediction prediction, size_t piece_size)
{
    struct pmu_buffer *payload = &encoder->payload;
    bool is_compressed = compress(encoder, piece_size);
    struct pmu_span data = pmu_buffer_span(is_compressed ? &encoder->packed : &encoder->plain);
    pmu_put_char(payload, (char)id);
    pmu_put_char(payload, (char)(form | (is_compressed ? PMU_COLUMN_IS_COMPRESSED : 0)));
    pmu_put_char(payload, (char)(prediction.context << 4 | prediction.predictor));
    pmu_put_varint(payload, prediction.base);
    pmu_put_varint(payload, data.size);
    pmu_put_span(payload, data);
    encoder->expanded_size += encoder->plain.count;
}

void pmu_encode_numbers(struct pmu_column_encoder *encoder, unsigned id, const uint32_t *keys,
                        bool is_skippable)
{
    uint64_t *numbers = encoder->numbers.at;
    size_t count = encoder->numbers.count;
    struct pmu_prediction prediction =
        pmu_choose_prediction(numbers, count, keys, &encoder->memory);
    pmu_to_residuals(numbers, count, keys, prediction, &encoder->memory);

    uint64_t used = 0;
    for (size_t i = 0; i < count; i++)
        used |= numbers[i];
    unsigned width = 0;
    encoder->plain.count = 0;
    for (; used; used >>= 8, width++) {
        char *restrict plane = pmu_buffer_grow(&encoder->plain, count);
        for (size_t i = 0; i < count; i++)
            plane[i] = (char)(numbers[i] >> (8 * width));
    }
    put_column(encoder, id, width | (is_skippable ? PMU_COLUMN_IS_SKIPPABLE : 0), prediction,
               count);
}

void pmu_encode_strings(struct pmu_column_encoder *encoder, unsigned id, struct pmu_span bytes,
                        unsigned drifting_words)
{
    encoder->plain.count = 0;
    pmu_each (size, &encoder->numbers)
        pmu_put_varint(&encoder->plain, *size);
    pmu_put_span(&encoder->plain, bytes);
    pmu_convert_drifting_words(encoder->plain.at + encoder->plain.count - bytes.size,
                               &encoder->numbers, drifting_words, false);
    put_column(encoder, id, PMU_COLUMN_IS_STRINGS | drifting_words,
               (struct pmu_prediction){.base = encoder->plain.count}, 0);
}
