#include "libtrace/model/batch.h"

#define NUMBERS(member, shape)                                    \
    {                                                             \
#member, shape, sizeof(*((struct pmu_batch *)0)->member), \
            offsetof(struct pmu_batch, member)                    \
    }
#define BLOBS(member)                                                           \
    {                                                                           \
#member, PMU_BLOB, sizeof(uint32_t), offsetof(struct pmu_batch, member) \
    }

const struct pmu_field_info pmu_field_info[PMU_FIELD_LIMIT] = {
    [PMU_FIELD_EVENT] = NUMBERS(event, PMU_PER_SAMPLE),
    [PMU_FIELD_THREAD] = NUMBERS(thread, PMU_PER_SAMPLE),
    [PMU_FIELD_LOCATION] = NUMBERS(location, PMU_PER_SAMPLE),
    [PMU_FIELD_PERIOD] = NUMBERS(period, PMU_PER_SAMPLE),
    [PMU_FIELD_TIME] = NUMBERS(time, PMU_PER_SAMPLE),
    [PMU_FIELD_CPU] = NUMBERS(cpu, PMU_PER_SAMPLE),
    [PMU_FIELD_FLAGS] = NUMBERS(flags, PMU_PER_SAMPLE),
    [PMU_FIELD_CHAIN] = NUMBERS(chain, PMU_PER_SAMPLE),
    [PMU_FIELD_BRANCH_COUNT] = NUMBERS(branch_count, PMU_PER_SAMPLE),
    [PMU_FIELD_BRANCH_EDGE] = NUMBERS(branch_edge, PMU_PER_BRANCH),
    [PMU_FIELD_BRANCH_CYCLES] = NUMBERS(branch_cycles, PMU_PER_BRANCH),
    [PMU_FIELD_BRANCH_FLAGS] = NUMBERS(branch_flags, PMU_PER_BRANCH),
    [PMU_FIELD_BRANCH_COUNTERS] = NUMBERS(branch_counters, PMU_PER_BRANCH),
    [PMU_FIELD_BRANCH_INDEX] = NUMBERS(branch_index, PMU_PER_SAMPLE),
    [PMU_FIELD_DATA_ADDRESS] = NUMBERS(data_address, PMU_PER_SAMPLE),
    [PMU_FIELD_DATA_LOCATION] = NUMBERS(data_location, PMU_PER_SAMPLE),
    [PMU_FIELD_DATA_SOURCE] = NUMBERS(data_source, PMU_PER_SAMPLE),
    [PMU_FIELD_PHYSICAL_ADDRESS] = NUMBERS(physical_address, PMU_PER_SAMPLE),
    [PMU_FIELD_LATENCY] = NUMBERS(latency, PMU_PER_SAMPLE),
    [PMU_FIELD_INSN_LATENCY] = NUMBERS(insn_latency, PMU_PER_SAMPLE),
    [PMU_FIELD_RETIRE_LATENCY] = NUMBERS(retire_latency, PMU_PER_SAMPLE),
    [PMU_FIELD_TRANSACTION] = NUMBERS(transaction, PMU_PER_SAMPLE),
    [PMU_FIELD_CGROUP] = NUMBERS(cgroup, PMU_PER_SAMPLE),
    [PMU_FIELD_DATA_PAGE_SIZE] = NUMBERS(data_page_size, PMU_PER_SAMPLE),
    [PMU_FIELD_CODE_PAGE_SIZE] = NUMBERS(code_page_size, PMU_PER_SAMPLE),
    [PMU_FIELD_ID] = NUMBERS(id, PMU_PER_SAMPLE),
    [PMU_FIELD_STREAM_ID] = NUMBERS(stream_id, PMU_PER_SAMPLE),
    [PMU_FIELD_USER_REGISTERS] = BLOBS(user_registers),
    [PMU_FIELD_INTR_REGISTERS] = BLOBS(intr_registers),
    [PMU_FIELD_STACK] = BLOBS(stack),
    [PMU_FIELD_RAW] = BLOBS(raw),
    [PMU_FIELD_READ] = BLOBS(read),
    [PMU_FIELD_AUX] = BLOBS(aux),
    [PMU_FIELD_TEXT] = BLOBS(text),
};

static void resize_column(struct pmu_batch *batch, enum pmu_field field)
{
    const struct pmu_field_info *info = &pmu_field_info[field];
    void **column = (void **)(void *)((char *)batch + info->member);
    size_t capacity = info->shape == PMU_PER_BRANCH ? batch->branch_capacity : batch->row_capacity;
    *column = pmu_resize(*column, capacity, info->width);
}

void pmu_batch_deinit(struct pmu_batch *batch)
{
    pmu_each_field (field, batch->allocated) {
        free(pmu_batch_column(batch, field));
        if (pmu_field_info[field].shape == PMU_BLOB)
            pmu_buffer_deinit(&pmu_batch_blobs(batch, field)->bytes);
    }
    pmu_vec_deinit(&batch->samples);
    *batch = (struct pmu_batch){0};
}

uint64_t pmu_batch_samples(const struct pmu_batch *batch)
{
    uint64_t sum = 0;
    pmu_each (samples, &batch->samples)
        sum += *samples;
    return batch->samples.count ? sum : batch->count;
}

void pmu_batch_reset(struct pmu_batch *batch, pmu_fields fields)
{
    batch->count = batch->branch_total = batch->samples.count = 0;
    batch->fields = 0;
    batch->stored = (struct pmu_span){0};
    pmu_batch_widen(batch, fields | PMU_CORE_FIELDS);
}

// Sets `count` numbers of a column to filler, from `first` on.
static void fill(struct pmu_batch *batch, enum pmu_field field, size_t first, size_t count)
{
    const struct pmu_field_info *info = &pmu_field_info[field];
    if (info->shape != PMU_BLOB) {
        memset((char *)pmu_batch_column(batch, field) + first * info->width, 0,
               count * info->width);
        return;
    }
    struct pmu_blobs *blobs = pmu_batch_blobs(batch, field);
    for (size_t row = first; row < first + count; row++)
        blobs->end[row] = (uint32_t)blobs->bytes.count;
}

void pmu_batch_widen(struct pmu_batch *batch, pmu_fields fields)
{
    if (fields & PMU_PER_BRANCH_FIELDS)
        fields |= PMU_FIELD(BRANCH_COUNT);
    pmu_fields added = fields & PMU_ALL_FIELDS & ~batch->fields;
    pmu_each_field (field, added) {
        if (!(batch->allocated & PMU_BIT(field)))
            resize_column(batch, field);
        if (pmu_field_info[field].shape == PMU_BLOB)
            pmu_batch_blobs(batch, field)->bytes.count = 0;
        fill(batch, field, 0, pmu_batch_length(batch, field));
    }
    batch->fields |= added;
    batch->allocated |= added;
}

void pmu_batch_reserve(struct pmu_batch *batch, size_t rows, size_t branches)
{
    if (rows > batch->row_capacity) {
        batch->row_capacity = PMU_MAX(rows, batch->row_capacity * 2);
        pmu_each_field (field, batch->allocated & ~PMU_PER_BRANCH_FIELDS)
            resize_column(batch, field);
    }
    if (branches > batch->branch_capacity) {
        batch->branch_capacity = PMU_MAX(branches, batch->branch_capacity * 2);
        pmu_each_field (field, batch->allocated & PMU_PER_BRANCH_FIELDS)
            resize_column(batch, field);
    }
}

size_t pmu_batch_add(struct pmu_batch *batch)
{
    pmu_batch_reserve(batch, batch->count + 1, 0);
    pmu_each_field (field, batch->fields & ~PMU_PER_BRANCH_FIELDS)
        fill(batch, field, batch->count, 1);
    return batch->count++;
}

size_t pmu_batch_add_branches(struct pmu_batch *batch, size_t count)
{
    size_t first = batch->branch_total;
    pmu_batch_reserve(batch, 0, first + count);
    pmu_each_field (field, batch->fields & PMU_PER_BRANCH_FIELDS)
        fill(batch, field, first, count);
    batch->branch_count[batch->count - 1] += (uint32_t)count;
    batch->branch_total += count;
    return first;
}

void pmu_batch_add_bytes(struct pmu_batch *batch, struct pmu_blobs *blobs, struct pmu_span bytes)
{
    pmu_put_span(&blobs->bytes, bytes);
    blobs->end[batch->count - 1] = (uint32_t)blobs->bytes.count;
}

bool pmu_batch_is_full(const struct pmu_batch *batch)
{
    size_t bytes = 0;
    pmu_each_field (field, batch->fields & PMU_BLOB_FIELDS)
        bytes += pmu_batch_blobs(batch, field)->bytes.count;
    return batch->count >= PMU_BATCH_ROWS || batch->branch_total >= PMU_BATCH_BRANCHES ||
           bytes >= PMU_BATCH_BYTES;
}

// Neighbouring rows, with their branches.
struct stretch {
    size_t first_row, rows;
    size_t first_branch, branches;
};

static void append_column(struct pmu_batch *to, const struct pmu_batch *from, enum pmu_field field,
                          struct stretch stretch)
{
    const struct pmu_field_info *info = &pmu_field_info[field];
    bool per_branch = info->shape == PMU_PER_BRANCH;
    size_t source = per_branch ? stretch.first_branch : stretch.first_row;
    size_t target = per_branch ? to->branch_total : to->count;
    size_t count = per_branch ? stretch.branches : stretch.rows;
    if (!pmu_batch_has(from, field)) {
        fill(to, field, target, count);
    } else if (info->shape == PMU_BLOB) {
        struct pmu_blobs *blobs = pmu_batch_blobs(to, field);
        for (size_t i = 0; i < count; i++) {
            pmu_put_span(&blobs->bytes, pmu_blob(pmu_batch_blobs(from, field), source + i));
            blobs->end[target + i] = (uint32_t)blobs->bytes.count;
        }
    } else {
        memcpy((char *)pmu_batch_column(to, field) + target * info->width,
               (char *)pmu_batch_column(from, field) + source * info->width, count * info->width);
    }
}

// The rows from the cursor up to `end`, which it then stands at.
static struct stretch take_stretch(const struct pmu_batch *from, struct pmu_batch_cursor *cursor,
                                   size_t end)
{
    struct stretch stretch = {cursor->row, end - cursor->row, cursor->branch};
    for (size_t i = cursor->row; pmu_batch_has(from, PMU_FIELD_BRANCH_COUNT) && i < end; i++)
        stretch.branches += from->branch_count[i];
    *cursor = (struct pmu_batch_cursor){end, cursor->branch + stretch.branches};
    return stretch;
}

static void append_stretch(struct pmu_batch *to, const struct pmu_batch *from,
                           struct stretch stretch)
{
    pmu_each_field (field, to->fields)
        append_column(to, from, field, stretch);
    for (size_t i = 0; from->samples.count && i < stretch.rows; i++)
        pmu_vec_push(&to->samples, from->samples.at[stretch.first_row + i]);
    to->count += stretch.rows;
    to->branch_total += stretch.branches;
}

void pmu_batch_append(struct pmu_batch *to, const struct pmu_batch *from, const bool *keep)
{
    pmu_batch_widen(to, from->fields);
    pmu_batch_reserve(to, to->count + from->count, to->branch_total + from->branch_total);
    for (struct pmu_batch_cursor at = {0}; at.row < from->count;) {
        bool is_kept = !keep || keep[at.row];
        const bool *change = keep ? memchr(keep + at.row, !is_kept, from->count - at.row) : NULL;
        struct stretch stretch =
            take_stretch(from, &at, change ? (size_t)(change - keep) : from->count);
        if (is_kept)
            append_stretch(to, from, stretch);
    }
}

void pmu_batch_append_until(struct pmu_batch *to, const struct pmu_batch *from,
                            struct pmu_batch_cursor *cursor, size_t end)
{
    struct stretch stretch = take_stretch(from, cursor, end);
    pmu_batch_widen(to, from->fields);
    pmu_batch_reserve(to, to->count + stretch.rows, to->branch_total + stretch.branches);
    if (stretch.rows)
        append_stretch(to, from, stretch);
}
