// Samples as parallel arrays. They come in order of time to a sink that wants their times.
//
// Only the columns in `fields` may be read. A row whose event lacks one of them holds filler
// there: 0 or nothing. So an id or a size needs no check, but before using a number, ask
// pmu_event_has().
#pragma once

#include "libtrace/model/catalog.h"

enum {
    PMU_BATCH_ROWS = 64 * 1024,
    // A batch is full once it has this many branches or bytes. One sample adds no more than
    // PMU_MAX_BRANCHES and a few times PMU_MAX_BLOB_SIZE.
    PMU_BATCH_BRANCHES = 512 * 1024,
    PMU_BATCH_BYTES = 8 * 1024 * 1024,
    PMU_MAX_BRANCHES = 64 * 1024,
    PMU_MAX_BLOB_SIZE = 1024 * 1024,
    PMU_MAX_CHAIN_DEPTH = 64 * 1024,
};

// perf's mask of the registers that pmu-rec's --user-regs asked for, in decimal. The others
// are set to 0 when a stack dump is dropped.
#define PMU_FACT_ASKED_REGISTERS "asked_user_registers"

// A column of byte strings. Row i ends at end[i], where row i + 1 starts.
struct pmu_blobs {
    uint32_t *end;
    struct pmu_buffer bytes;
};

struct pmu_batch {
    size_t count;
    pmu_fields fields;

    pmu_id *event, *thread, *location;
    uint64_t *period;
    uint64_t *time; // nanoseconds on the recording's clock
    uint32_t *cpu;
    uint32_t *flags;
    pmu_id *chain; // frame: the callers, without the sample's own location

    // A sample's branches follow those of the sample before it, newest first, as recorded.
    uint32_t *branch_count;
    uint64_t *branch_index; // the hardware's top of stack
    size_t branch_total;    // the length of the next four
    pmu_id *branch_edge;
    uint32_t *branch_cycles; // 0 if untimed
    uint64_t *branch_flags;
    uint64_t *branch_counters;

    uint64_t *data_address, *physical_address; // 0 if the sample has none
    pmu_id *data_location;
    uint64_t *data_source; // perf's data_src
    uint64_t *latency;     // perf's weight, or the first part of it; 0 if not measured
    uint32_t *insn_latency, *retire_latency;

    uint64_t *transaction, *cgroup, *data_page_size, *code_page_size, *id, *stream_id;

    // Little-endian 64-bit words: the ABI, then the registers in the event's mask.
    struct pmu_blobs user_registers, intr_registers;
    struct pmu_blobs stack;    // the part of the dump that was in use
    struct pmu_blobs read;     // little-endian 64-bit words, on the first row made from a record
    struct pmu_blobs raw, aux; // as recorded
    struct pmu_blobs text;     // what a text dump printed for the sample besides its fields

    // In a batch of totals, how many samples each row stands for; else empty. See PMU_WANT_TOTALS.
    pmu_u64_vec samples;

    // If set, the samples' locations, which have no ids yet. See PMU_WANT_RAW_LOCATIONS.
    const struct pmu_location *raw_locations;

    // The whole batch as the record format held it, if it came from there and has not changed.
    struct pmu_span stored;

    size_t row_capacity, branch_capacity;
    pmu_fields allocated;
};

// How generic code finds a field's column.
enum pmu_column_shape {
    PMU_PER_SAMPLE,
    PMU_PER_BRANCH,
    PMU_BLOB,
};

struct pmu_field_info {
    const char *name;
    enum pmu_column_shape shape;
    size_t width;  // of one number: 4 or 8 bytes
    size_t member; // the offset in struct pmu_batch
};

extern const struct pmu_field_info pmu_field_info[PMU_FIELD_LIMIT];

// The numbers of a field. For blobs, their ends.
static inline void *pmu_batch_column(const struct pmu_batch *batch, enum pmu_field field)
{
    return *(void *const *)(const void *)((const char *)batch + pmu_field_info[field].member);
}

static inline size_t pmu_batch_length(const struct pmu_batch *batch, enum pmu_field field)
{
    return pmu_field_info[field].shape == PMU_PER_BRANCH ? batch->branch_total : batch->count;
}

static inline struct pmu_blobs *pmu_batch_blobs(const struct pmu_batch *batch, enum pmu_field field)
{
    return (struct pmu_blobs *)(void *)((char *)batch + pmu_field_info[field].member);
}

static inline struct pmu_span pmu_blob(const struct pmu_blobs *blobs, size_t row)
{
    uint32_t start = row ? blobs->end[row - 1] : 0;
    return pmu_span(pmu_buffer_span(&blobs->bytes).at + start, blobs->end[row] - start);
}

static inline bool pmu_batch_has(const struct pmu_batch *batch, enum pmu_field field)
{
    return batch->fields & PMU_BIT(field);
}

static inline uint64_t pmu_row_samples(const struct pmu_batch *batch, size_t row)
{
    return batch->samples.count ? batch->samples.at[row] : 1;
}

// How many samples all rows stand for.
uint64_t pmu_batch_samples(const struct pmu_batch *batch);

// A zeroed batch is empty and has no columns.
void pmu_batch_deinit(struct pmu_batch *batch);

// Empties the batch, and gives it these columns and the core ones.
void pmu_batch_reset(struct pmu_batch *batch, pmu_fields fields);

// Adds columns, with filler in the rows that are already there.
void pmu_batch_widen(struct pmu_batch *batch, pmu_fields fields);

// Makes room for this many rows and branches in all, which are left unset. A producer that writes
// every column itself reserves, fills and counts up. Any other uses pmu_batch_add().
void pmu_batch_reserve(struct pmu_batch *batch, size_t rows, size_t branches);

// Adds a row of filler and returns its number.
size_t pmu_batch_add(struct pmu_batch *batch);

// Gives the last row `count` more branches, of filler, and returns the number of the first.
size_t pmu_batch_add_branches(struct pmu_batch *batch, size_t count);

// Appends bytes to a blob of the last row.
void pmu_batch_add_bytes(struct pmu_batch *batch, struct pmu_blobs *blobs, struct pmu_span bytes);

// Whether it is time to send the batch on. Ask after each row.
bool pmu_batch_is_full(const struct pmu_batch *batch);

// Appends the rows of `from` whose `keep` is set, or all if it is NULL, widening `to` as needed.
// Totals and single samples do not mix.
void pmu_batch_append(struct pmu_batch *to, const struct pmu_batch *from, const bool *keep);

// A row of a batch, and the first of its branches.
struct pmu_batch_cursor {
    size_t row, branch;
};

// Appends the rows of `from` between the cursor and the row `end`, and moves the cursor there.
void pmu_batch_append_until(struct pmu_batch *to, const struct pmu_batch *from,
                            struct pmu_batch_cursor *cursor, size_t end);
