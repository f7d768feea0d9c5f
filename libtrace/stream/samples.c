#include "libtrace/stream/samples.h"

#include "libtrace/base/parallel.h"
#include "libtrace/stream/chunk.h"
#include "libtrace/stream/layouts.h"

enum {
    LEAST_FOR_THREADS = 16 * 1024
};

// The field that may serve as this one's context, which comes before it; else the limit.
static enum pmu_field key_field_of(enum pmu_field field)
{
    enum pmu_field key =
        pmu_field_info[field].shape == PMU_PER_BRANCH ? PMU_FIELD_BRANCH_EDGE : PMU_FIELD_THREAD;
    return key < field ? key : PMU_FIELD_LIMIT;
}

static const uint32_t *keys_of(const struct pmu_batch *batch, enum pmu_field field)
{
    enum pmu_field key = key_field_of(field);
    return pmu_batch_has(batch, key) ? pmu_batch_column(batch, key) : NULL;
}

static void encode_field(struct pmu_column_encoder *encoder, const struct pmu_batch *batch,
                         enum pmu_field field)
{
    size_t count = pmu_batch_length(batch, field);
    uint64_t *restrict numbers = pmu_numbers_to_encode(encoder, count);
    const uint32_t *narrow = pmu_batch_column(batch, field);
    if (pmu_field_info[field].shape == PMU_BLOB) {
        for (size_t i = 0; i < count; i++)
            numbers[i] = narrow[i] - (i ? narrow[i - 1] : 0);
        pmu_encode_strings(encoder, field, pmu_buffer_span(&pmu_batch_blobs(batch, field)->bytes),
                           0);
        return;
    }
    if (pmu_field_info[field].width == sizeof(*numbers))
        memcpy(numbers, pmu_batch_column(batch, field), count * sizeof(*numbers));
    else
        for (size_t i = 0; i < count; i++)
            numbers[i] = narrow[i];
    pmu_encode_numbers(encoder, field, keys_of(batch, field), false);
}

struct encoding {
    const struct pmu_batch *batch;
    struct pmu_column_encoder *encoders; // by worker
    struct pmu_buffer columns[PMU_FIELD_LIMIT];
};

static void encode_apart(void *context, size_t field, unsigned worker)
{
    struct encoding *encoding = context;
    struct pmu_column_encoder *encoder = &encoding->encoders[worker];
    if (!pmu_batch_has(encoding->batch, (enum pmu_field)field))
        return;
    encoder->payload.count = 0;
    encode_field(encoder, encoding->batch, (enum pmu_field)field);
    pmu_put_span(&encoding->columns[field], pmu_buffer_span(&encoder->payload));
}

void pmu_encode_samples(struct pmu_column_encoder *encoders, unsigned threads,
                        const struct pmu_batch *batch)
{
    struct encoding encoding = {batch, encoders};
    bool is_large = batch->count + batch->branch_total >= LEAST_FOR_THREADS;
    pmu_in_parallel(is_large ? threads : 1, PMU_FIELD_LIMIT, encode_apart, &encoding);
    pmu_begin_columns(encoders, batch->count);
    pmu_each_field (field, batch->fields) {
        pmu_put_span(&encoders->payload, pmu_buffer_span(&encoding.columns[field]));
        pmu_buffer_deinit(&encoding.columns[field]);
    }
    pmu_each_field (field, batch->fields & PMU_BLOB_FIELDS)
        encoders->expanded_size +=
            pmu_batch_blobs(batch, field)->bytes.count + batch->count * sizeof(uint32_t);
}

static struct pmu_error *decode_blobs(struct pmu_column_decoder *decoder,
                                      const struct pmu_stored_column *column, size_t count,
                                      struct pmu_blobs *blobs)
{
    struct pmu_span bytes;
    PMU_TRY(pmu_decode_strings(decoder, column, count, &bytes));
    pmu_put_span(&blobs->bytes, bytes);
    for (size_t i = 0, end = 0; i < count; i++) {
        end += (size_t)decoder->numbers.at[i];
        blobs->end[i] = (uint32_t)end;
    }
    return NULL;
}

static struct pmu_error *narrow_numbers(const uint64_t *restrict numbers, size_t count,
                                        uint32_t *restrict narrow, uint32_t *greatest)
{
    uint64_t used = 0;
    for (size_t i = 0; i < count; i++) {
        used |= numbers[i];
        narrow[i] = (uint32_t)numbers[i];
    }
    uint32_t most = 0;
    for (size_t i = 0; i < count; i++)
        most = PMU_MAX(most, narrow[i]);
    *greatest = most;
    return used > UINT32_MAX ? pmu_damaged("a value is out of range") : NULL;
}

// Most columns of most chunks hold one value throughout.
static struct pmu_error *fill_column(struct pmu_batch *batch, enum pmu_field field, uint64_t value,
                                     uint32_t *greatest)
{
    size_t count = pmu_batch_length(batch, field);
    uint64_t *wide = pmu_batch_column(batch, field);
    uint32_t *narrow = pmu_batch_column(batch, field);
    if (pmu_field_info[field].width == sizeof(*wide)) {
        for (size_t i = 0; i < count; i++)
            wide[i] = value;
        return NULL;
    }
    for (size_t i = 0; i < count; i++)
        narrow[i] = (uint32_t)value;
    *greatest = count ? (uint32_t)value : 0;
    return count && value > UINT32_MAX ? pmu_damaged("a value is out of range") : NULL;
}

static struct pmu_error *decode_numbers(struct pmu_column_decoder *decoder,
                                        const struct pmu_stored_column *column,
                                        enum pmu_field field, struct pmu_batch *batch,
                                        uint32_t *greatest)
{
    if (pmu_column_is_constant(column))
        return fill_column(batch, field, column->prediction.base, greatest);
    size_t count = pmu_batch_length(batch, field);
    PMU_TRY(pmu_decode_numbers(decoder, column, count, keys_of(batch, field)));
    if (pmu_field_info[field].width == sizeof(uint32_t))
        return narrow_numbers(decoder->numbers.at, count, pmu_batch_column(batch, field), greatest);
    memcpy(pmu_batch_column(batch, field), decoder->numbers.at, count * sizeof(uint64_t));
    return NULL;
}

static struct pmu_error *count_branches(struct pmu_batch *batch, uint32_t deepest)
{
    uint64_t total = 0;
    for (size_t i = 0; i < batch->count; i++)
        total += batch->branch_count[i];
    if (total > PMU_MAX_CHUNK_BRANCHES || deepest > PMU_MAX_BRANCHES)
        return pmu_damaged("more branches than the limit of %d in a sample or %d in a chunk",
                           PMU_MAX_BRANCHES, PMU_MAX_CHUNK_BRANCHES);
    batch->branch_total = (size_t)total;
    pmu_batch_reserve(batch, batch->count, batch->branch_total);
    return NULL;
}

static struct pmu_error *decode_field(struct pmu_column_decoder *decoder,
                                      const struct pmu_stored_column *column, enum pmu_field field,
                                      struct pmu_batch *batch, uint32_t *greatest)
{
    if (pmu_field_info[field].shape == PMU_BLOB)
        return decode_blobs(decoder, column, batch->count, pmu_batch_blobs(batch, field));
    PMU_TRY(decode_numbers(decoder, column, field, batch, greatest));
    if (field == PMU_FIELD_BRANCH_CYCLES && *greatest > PMU_BRANCH_CYCLES_SATURATED)
        return pmu_damaged("a branch's cycles are out of range");
    return field == PMU_FIELD_BRANCH_COUNT ? count_branches(batch, *greatest) : NULL;
}

static pmu_fields fields_to_decode(const struct pmu_columns *columns, pmu_fields wanted)
{
    pmu_fields fields = wanted & columns->present;
    pmu_each_field (field, wanted & columns->present)
        if (columns->at[field].prediction.context == PMU_CONTEXT_KEY)
            fields |= PMU_BIT(key_field_of(field));
    if (fields & PMU_PER_BRANCH_FIELDS)
        fields |= PMU_FIELD(BRANCH_COUNT);
    return fields & columns->present;
}

struct pmu_error *pmu_decode_samples(struct pmu_column_decoder *decoder, struct pmu_span payload,
                                     pmu_fields wanted, struct pmu_batch *batch,
                                     uint32_t greatest[PMU_FIELD_LIMIT])
{
    struct pmu_columns columns;
    PMU_TRY(pmu_parse_columns(payload, PMU_FIELD_LIMIT, &columns));
    pmu_fields required = PMU_CORE_FIELDS;
    if (columns.present & (PMU_BRANCH_FIELDS | PMU_PER_BRANCH_FIELDS))
        required |= PMU_BRANCH_FIELDS;
    if (required & ~columns.present)
        return pmu_damaged("a chunk of samples lacks a column that it must have");

    pmu_fields fields = fields_to_decode(&columns, wanted);
    memset(greatest, 0, PMU_FIELD_LIMIT * sizeof(*greatest));
    pmu_batch_reset(batch, fields);
    pmu_batch_reserve(batch, columns.rows, 0);
    batch->fields = fields;
    batch->count = columns.rows;
    pmu_each_field (field, fields)
        PMU_TRY(decode_field(decoder, &columns.at[field], field, batch, &greatest[field]));
    return NULL;
}

struct pmu_error *pmu_batch_complete(const struct pmu_batch *batch, struct pmu_catalog *catalog,
                                     pmu_fields wanted, struct pmu_batch *whole)
{
    if (!batch->stored.size) {
        pmu_batch_reset(whole, 0);
        pmu_batch_append(whole, batch, NULL);
        return NULL;
    }
    PMU_AUTO(pmu_column_decoder_deinit) struct pmu_column_decoder decoder = {0};
    uint32_t greatest[PMU_FIELD_LIMIT];
    PMU_TRY(pmu_decode_samples(&decoder, batch->stored, wanted, whole, greatest));
    pmu_each_field (field, whole->fields) {
        enum pmu_dictionary dictionary = pmu_dictionary_of_field(field);
        if (dictionary && greatest[field] >= pmu_dictionary_rows(catalog, dictionary)->count)
            return pmu_damaged("a sample's %s is not defined", pmu_field_info[field].name);
    }
    pmu_each (event, &catalog->events)
        pmu_batch_widen(whole, event->fields & wanted);
    return NULL;
}
