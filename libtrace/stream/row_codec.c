#include "libtrace/stream/row_codec.h"

#include "libtrace/model/batch.h"

static struct pmu_span span_in(const char *row, const struct pmu_member *member)
{
    struct pmu_span span;
    memcpy(&span, row + member->offset, sizeof(span));
    return span;
}

// For a string, its size.
static uint64_t number_in(const char *row, const struct pmu_member *member)
{
    if (member->is_span)
        return span_in(row, member).size;
    uint32_t narrow;
    uint64_t wide;
    if (member->size == sizeof(narrow)) {
        memcpy(&narrow, row + member->offset, sizeof(narrow));
        return narrow;
    }
    memcpy(&wide, row + member->offset, sizeof(wide));
    return wide;
}

static size_t rows_for_one_chunk(const struct pmu_layout *layout, const char *rows, size_t count)
{
    size_t taken = 0, bytes = 0;
    for (; taken < count && taken < PMU_BATCH_ROWS && bytes < PMU_BATCH_BYTES; taken++)
        for (unsigned id = 0; id < layout->member_count; id++)
            if (layout->members[id].is_span)
                bytes += span_in(rows + taken * layout->row_size, &layout->members[id]).size;
    return taken;
}

// The key column is the first, if that has 32 bits: a module or a type, as a rule.
static bool has_key_column(const struct pmu_layout *layout)
{
    return layout->members[0].size == sizeof(uint32_t);
}

static void keep_as_keys(pmu_u32_vec *keys, const pmu_u64_vec *numbers)
{
    for (size_t i = 0; i < keys->count; i++)
        keys->at[i] = (uint32_t)numbers->at[i];
}

size_t pmu_encode_rows(struct pmu_column_encoder *encoder, const struct pmu_layout *layout,
                       const void *rows, size_t count)
{
    const char *first = rows;
    count = rows_for_one_chunk(layout, first, count);
    pmu_begin_columns(encoder, count);
    PMU_AUTO(pmu_free_at) pmu_u32_vec keys = {0};
    for (unsigned id = 0; id < layout->member_count; id++) {
        const struct pmu_member *member = &layout->members[id];
        uint64_t *numbers = pmu_numbers_to_encode(encoder, count), used = 0;
        for (size_t i = 0; i < count; i++)
            used |= numbers[i] = number_in(first + i * layout->row_size, member);
        if (id == 0 && has_key_column(layout)) {
            pmu_vec_extend_to(&keys, count);
            keep_as_keys(&keys, &encoder->numbers);
        }
        if (used && member->is_span) {
            PMU_AUTO_BUFFER bytes = {0};
            for (size_t i = 0; i < count; i++)
                pmu_put_span(&bytes, span_in(first + i * layout->row_size, member));
            pmu_encode_strings(encoder, id, pmu_buffer_span(&bytes), member->drifting_words);
        } else if (used) {
            pmu_encode_numbers(encoder, id, id ? keys.at : NULL, member->is_skippable);
        }
    }
    return count;
}

// Where one member lies in each of a chunk's rows.
struct target {
    char *first;
    size_t stride, count;
};

static struct pmu_error *store_numbers(const uint64_t *numbers, const struct pmu_member *member,
                                       struct target target)
{
    uint64_t greatest = 0;
    bool is_narrow = member->size == sizeof(uint32_t);
    for (size_t i = 0; is_narrow && i < target.count; i++) {
        greatest = PMU_MAX(greatest, numbers[i]);
        memcpy(target.first + i * target.stride, &(uint32_t){(uint32_t)numbers[i]},
               sizeof(uint32_t));
    }
    for (size_t i = 0; !is_narrow && i < target.count; i++) {
        greatest = PMU_MAX(greatest, numbers[i]);
        memcpy(target.first + i * target.stride, &numbers[i], sizeof(*numbers));
    }
    if (member->limit && greatest >= member->limit)
        return pmu_fail("a row is of a kind that this version does not know; read the file "
                        "with a newer one");
    return is_narrow && greatest > UINT32_MAX ? pmu_damaged("a value is out of range") : NULL;
}

// `sizes` is NULL for a column that was left out.
static void store_strings(const uint64_t *sizes, struct pmu_span bytes, struct target target)
{
    for (size_t i = 0; i < target.count; i++) {
        struct pmu_span span = pmu_span_head(bytes, sizes ? (size_t)sizes[i] : 0);
        memcpy(target.first + i * target.stride, &span, sizeof(span));
        bytes = pmu_span_after(bytes, span.size);
    }
}

struct pmu_error *pmu_decode_rows(struct pmu_column_decoder *decoder,
                                  const struct pmu_layout *layout, struct pmu_span payload,
                                  struct pmu_arena *arena, struct pmu_buffer *rows)
{
    struct pmu_columns columns;
    PMU_TRY(pmu_parse_columns(payload, layout->member_count, &columns));
    decoder->passed_over += columns.passed_over;
    size_t size = columns.rows * layout->row_size;
    char *first = memset(pmu_buffer_grow(rows, size), 0, size);
    PMU_AUTO(pmu_free_at) pmu_u32_vec keys = {0};
    pmu_vec_extend_to(&keys, has_key_column(layout) ? columns.rows : 0);
    for (unsigned id = 0; columns.rows && id < layout->member_count; id++) {
        const struct pmu_member *member = &layout->members[id];
        struct target target = {first + member->offset, layout->row_size, columns.rows};
        bool is_present = columns.present >> id & 1;
        if (is_present && member->is_span) {
            struct pmu_span bytes;
            PMU_TRY(pmu_decode_strings(decoder, &columns.at[id], columns.rows, &bytes));
            store_strings(decoder->numbers.at, pmu_arena_copy(arena, bytes), target);
        } else if (is_present) {
            PMU_TRY(
                pmu_decode_numbers(decoder, &columns.at[id], columns.rows, id ? keys.at : NULL));
            PMU_TRY(store_numbers(decoder->numbers.at, member, target));
            if (id == 0)
                keep_as_keys(&keys, &decoder->numbers);
        } else if (member->is_span) {
            store_strings(NULL, pmu_span_of(""), target);
        }
    }
    return NULL;
}
