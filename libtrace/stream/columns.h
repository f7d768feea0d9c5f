// The payload that most chunks have: a number of rows, then columns, each compressed on its own so
// that a reader pays only for those that it uses.
#pragma once

#include <zstd.h>

#include "libtrace/base/buffer.h"
#include "libtrace/stream/predict.h"

enum {
    PMU_MAX_COLUMNS = 64
};

// A zeroed encoder with a `level` is ready, and is used again for each payload.
struct pmu_column_encoder {
    int level; // zstd's, or 0 for none
    struct pmu_buffer payload;
    size_t expanded_size; // of all that is in the payload
    pmu_u64_vec numbers;
    struct pmu_buffer plain, packed;
    struct pmu_predictor_memory memory;
    ZSTD_CCtx *zstd;
};

void pmu_column_encoder_deinit(struct pmu_column_encoder *encoder);
void pmu_begin_columns(struct pmu_column_encoder *encoder, size_t rows);

// Room for the values of the next column of numbers, for the caller to fill.
uint64_t *pmu_numbers_to_encode(struct pmu_column_encoder *encoder, size_t count);

// Adds those values as a column. `keys` is the key column that a reader will have, or NULL.
void pmu_encode_numbers(struct pmu_column_encoder *encoder, unsigned id, const uint32_t *keys,
                        bool is_skippable);

// Adds a column of byte strings: their sizes are the numbers, and `bytes` is all of them.
// Their first `drifting_words` 64-bit words, such as a pid and an address, are stored as
// differences from the string before, which turns the records of similar processes into repeats.
void pmu_encode_strings(struct pmu_column_encoder *encoder, unsigned id, struct pmu_span bytes,
                        unsigned drifting_words);

struct pmu_stored_column {
    bool is_strings, is_compressed;
    struct pmu_prediction prediction;
    unsigned width;    // bytes in each residual, or the drifting words of strings
    size_t plain_size; // of strings
    struct pmu_span data;
};

// Whether every row holds the prediction's base, with nothing to decode.
static inline bool pmu_column_is_constant(const struct pmu_stored_column *column)
{
    return !column->is_strings && !column->is_compressed && !column->width && !column->data.size &&
           column->prediction.predictor == PMU_PREDICT_BASE &&
           column->prediction.context == PMU_CONTEXT_NONE;
}

struct pmu_columns {
    size_t rows;
    uint64_t present;   // a bit for each id
    size_t passed_over; // columns of a later version
    struct pmu_stored_column at[PMU_MAX_COLUMNS];
};

// Finds the columns of a payload. Ids from `known` up are passed over if they may be, and are
// otherwise an error.
PMU_MUST_CHECK struct pmu_error *pmu_parse_columns(struct pmu_span payload, unsigned known,
                                                   struct pmu_columns *columns);

// A zeroed decoder is ready. What it returns holds until it is used again.
struct pmu_column_decoder {
    pmu_u64_vec numbers;
    struct pmu_buffer plain;
    struct pmu_predictor_memory memory;
    ZSTD_DCtx *zstd;
    size_t passed_over; // columns of a later version in decoded rows, until the caller clears it
};

void pmu_column_decoder_deinit(struct pmu_column_decoder *decoder);

// Leaves the column's values in `decoder->numbers`.
PMU_MUST_CHECK struct pmu_error *pmu_decode_numbers(struct pmu_column_decoder *decoder,
                                                    const struct pmu_stored_column *column,
                                                    size_t count, const uint32_t *keys);

// Leaves the strings' sizes in `decoder->numbers`. They add up to the size of `bytes`.
PMU_MUST_CHECK struct pmu_error *pmu_decode_strings(struct pmu_column_decoder *decoder,
                                                    const struct pmu_stored_column *column,
                                                    size_t count, struct pmu_span *bytes);

// The bits of a column's second byte. Its low bits are the width.
enum {
    PMU_COLUMN_WIDTH_MASK = 0x0f,
    PMU_COLUMN_IS_STRINGS = 0x10,
    PMU_COLUMN_IS_COMPRESSED = 0x20,
    PMU_COLUMN_RESERVED = 0x40,
    PMU_COLUMN_IS_SKIPPABLE = 0x80,
};
