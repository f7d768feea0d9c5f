#include "libtrace/kernel/rows.h"

#include <inttypes.h>

enum {
    FIRST_ROWS = 256,
    GROWTH = 16,
    READ_AHEAD = 2048, // bytes of branch entries
};

#define COMMON_FIELDS (PMU_PLAIN_FIELDS | PMU_FIELD(CHAIN))

void pmu_rows_deinit(struct pmu_rows *rows)
{
    pmu_batch_deinit(&rows->batch);
    free(rows->raw_locations);
    pmu_chains_deinit(&rows->chains);
    pmu_memo_deinit(&rows->edges);
    pmu_vec_deinit(&rows->prints_functions);
}

static void grow(struct pmu_rows *rows)
{
    rows->room = rows->room ? rows->room * GROWTH : FIRST_ROWS;
    rows->raw_locations = pmu_resize(rows->raw_locations, rows->room, sizeof(*rows->raw_locations));
    pmu_batch_reserve(&rows->batch, rows->room, 0);
}

void pmu_rows_widen(struct pmu_rows *rows, pmu_fields fields)
{
    pmu_fields wanted = pmu_wants_decoded(rows->sink->wants);
    if (wanted & PMU_FIELD(CHAIN))
        wanted |= PMU_FIELD(FLAGS);
    // A jitdump names samples by their times. It takes a chosen clock, which few recordings have.
    if (wanted & PMU_WANT_NAMES && pmu_run_fact(rows->run, PMU_FACT_CLOCK))
        wanted |= PMU_FIELD(TIME);
    if (wanted & PMU_PER_BRANCH_FIELDS)
        wanted |= PMU_BRANCH_FIELDS;
    pmu_batch_widen(&rows->batch, (fields & wanted) | PMU_CORE_FIELDS);
    if (!rows->raw_locations)
        grow(rows);
}

// ---- Branches ----

// A big-endian compiler lays bit fields out from the top of the word.
static uint64_t flags_from_the_bottom(uint64_t word)
{
    static const uint8_t widths[] = {1, 1, 1, 1, 16, 4, 2, 4, 3, 1};
    uint64_t flags = 0;
    for (unsigned i = 0, low = 0; i < sizeof(widths); low += widths[i++])
        flags |= (word >> (64 - low - widths[i]) & (PMU_BIT(widths[i]) - 1)) << low;
    return flags;
}

static pmu_id locate_end(struct pmu_rows *rows, const struct pmu_task *task, uint64_t address)
{
    if (address == 0)
        return 0;
    return pmu_spaces_locate(rows->spaces, task, PMU_MODE_UNKNOWN, address, PMU_AT_INSTRUCTION);
}

static void learn_edge(struct pmu_rows *rows, const struct pmu_task *task,
                       struct pmu_memo_slot *slot, uint64_t from, uint64_t to)
{
    pmu_id source = locate_end(rows, task, from);
    pmu_id edge = pmu_intern_edge(&rows->run->catalog, source, locate_end(rows, task, to));
    pmu_memo_fill(&rows->edges, slot, (struct pmu_memo_slot){from, to, task->process->view, edge});
}

// Inlined, so that there is a loop for each byte order.
__attribute__((always_inline)) static inline void add_entries(struct pmu_rows *rows,
                                                              const struct pmu_task *task,
                                                              const char *entries, size_t count,
                                                              bool swapped)
{
    const struct pmu_batch *batch = &rows->batch;
    pmu_id *edges = batch->branch_edge + batch->branch_total;
    uint32_t *cycles = batch->branch_cycles + batch->branch_total;
    uint64_t *flags = batch->branch_flags + batch->branch_total;
    const struct pmu_memo memo = rows->edges;
    uint32_t view = task->process->view;
    // All the slots are asked for first, so that their cache misses overlap.
    for (size_t i = 0; i < count; i++) {
        const char *entry = entries + i * PMU_BRANCH_ENTRY_SIZE;
        __builtin_prefetch(entry + READ_AHEAD);
        edges[i] = (pmu_id)pmu_memo_home(&memo, pmu_load_u64(entry, swapped),
                                         pmu_load_u64(entry + sizeof(uint64_t), swapped), view);
        __builtin_prefetch(&memo.slots[edges[i]]);
        uint64_t word = pmu_load_u64(entry + 2 * sizeof(uint64_t), swapped);
        if (pmu_is_big_endian(swapped))
            word = flags_from_the_bottom(word);
        cycles[i] = (uint16_t)(word >> PMU_BRANCH_CYCLES_SHIFT);
        flags[i] = word & ~((uint64_t)UINT16_MAX << PMU_BRANCH_CYCLES_SHIFT);
    }
    for (size_t i = 0; i < count; i++) {
        const char *entry = entries + i * PMU_BRANCH_ENTRY_SIZE;
        uint64_t from = pmu_load_u64(entry, swapped);
        uint64_t to = pmu_load_u64(entry + sizeof(uint64_t), swapped);
        struct pmu_memo_slot *slot = pmu_memo_find(&memo, edges[i], from, to, view);
        if (__builtin_expect(!slot->view, 0))
            learn_edge(rows, task, slot, from, to);
        edges[i] = slot->value;
    }
}

static void add_branches(struct pmu_rows *rows, const struct pmu_task *task, pmu_fields fields,
                         const struct pmu_sample_tail *tail)
{
    struct pmu_batch *batch = &rows->batch;
    bool swapped = rows->spaces->modules.options.is_swapped;
    size_t count = fields & PMU_BRANCH_FIELDS ? tail->branches.size / PMU_BRANCH_ENTRY_SIZE : 0;
    batch->branch_count[batch->count - 1] = (uint32_t)count;
    if (!count || !pmu_batch_has(batch, PMU_FIELD_BRANCH_EDGE))
        return;
    pmu_batch_reserve(batch, 0, batch->branch_total + count);
    pmu_memo_reserve(&rows->edges, count, PMU_EDGE_MEMO_SLOTS);
    if (swapped)
        add_entries(rows, task, tail->branches.at, count, true);
    else
        add_entries(rows, task, tail->branches.at, count, false);
    if (pmu_batch_has(batch, PMU_FIELD_BRANCH_COUNTERS)) {
        struct pmu_cursor counters = pmu_cursor(tail->branch_counters, swapped);
        for (size_t i = 0; i < count; i++)
            batch->branch_counters[batch->branch_total + i] = pmu_read_u64(&counters);
    }
    batch->branch_total += count;
}

// ---- Other fields ----

#define PUT(column, field, value)                                         \
    do {                                                                  \
        if (batch->fields & PMU_FIELD(field))                             \
            batch->column[row] = fields & PMU_FIELD(field) ? (value) : 0; \
    } while (0)

static void add_blob(struct pmu_rows *rows, pmu_fields fields, enum pmu_field field,
                     struct pmu_span bytes)
{
    if (pmu_batch_has(&rows->batch, field))
        pmu_batch_add_bytes(&rows->batch, pmu_batch_blobs(&rows->batch, field),
                            pmu_span_head(bytes, fields & PMU_BIT(field) ? bytes.size : 0));
}

static void add_words(struct pmu_rows *rows, pmu_fields fields, enum pmu_field field,
                      struct pmu_span words)
{
    add_blob(rows, fields, field, words);
    if (!(rows->batch.fields & fields & PMU_BIT(field)) ||
        !pmu_is_big_endian(rows->spaces->modules.options.is_swapped))
        return;
    struct pmu_buffer *bytes = &pmu_batch_blobs(&rows->batch, field)->bytes;
    for (size_t at = bytes->count - words.size; at < bytes->count; at += sizeof(uint64_t)) {
        uint64_t word = pmu_load_u64(bytes->at + at, true);
        memcpy(bytes->at + at, &word, sizeof(word));
    }
}

static bool prints_functions(struct pmu_rows *rows, pmu_id event)
{
    const struct pmu_catalog *catalog = &rows->run->catalog;
    while (rows->prints_functions.count <= event) {
        struct pmu_span format =
            catalog->strings.at[catalog->events.at[rows->prints_functions.count].format];
        // Kernels before 5.5 also have the last two.
        pmu_vec_push(&rows->prints_functions,
                     pmu_span_contains(format, "%ps") || pmu_span_contains(format, "%pS") ||
                         pmu_span_contains(format, "%pf") || pmu_span_contains(format, "%pF"));
    }
    return rows->prints_functions.at[event];
}

// Makes a location of each word of a tracepoint that points into the kernel's code. It is then
// named and stored like any other, and the tracepoint's text can show its function.
static void locate_functions(struct pmu_rows *rows, const struct pmu_task *task,
                             struct pmu_span raw)
{
    struct pmu_catalog *catalog = &rows->run->catalog;
    bool is_32_bit = !rows->spaces->has_64_bit_kernel && pmu_run_fact(rows->run, PMU_FACT_ARCH);
    struct pmu_cursor words = pmu_cursor(raw, rows->spaces->modules.options.is_swapped);
    while (words.left && !words.overrun) {
        uint64_t address = is_32_bit ? pmu_read_u32(&words) : pmu_read_u64(&words);
        struct pmu_location location =
            pmu_spaces_resolve(rows->spaces, task, PMU_MODE_KERNEL, address, PMU_AT_INSTRUCTION);
        const struct pmu_module *module = &catalog->modules.at[location.module];
        if (pmu_is_kernel_code(module->kind) && module->base && address >= module->base)
            pmu_set_intern(&catalog->locations, &location);
    }
}

static void add_uncommon(struct pmu_rows *rows, const struct pmu_task *task, pmu_fields fields,
                         const struct pmu_sample *sample)
{
    struct pmu_batch *batch = &rows->batch;
    const struct pmu_sample_tail *tail = sample->tail;
    size_t row = batch->count - 1;
    if (pmu_batch_has(batch, PMU_FIELD_BRANCH_COUNT))
        add_branches(rows, task, fields, tail);
    PUT(branch_index, BRANCH_INDEX, tail->branch_index);
    PUT(data_address, DATA_ADDRESS, sample->address);
    PUT(data_location, DATA_LOCATION, pmu_spaces_locate_data(rows->spaces, task, sample->address));
    PUT(data_source, DATA_SOURCE, tail->data_source);
    PUT(physical_address, PHYSICAL_ADDRESS, tail->physical_address);
    PUT(latency, LATENCY, tail->latency);
    PUT(insn_latency, INSN_LATENCY, tail->insn_latency);
    PUT(retire_latency, RETIRE_LATENCY, tail->retire_latency);
    PUT(transaction, TRANSACTION, tail->transaction);
    PUT(cgroup, CGROUP, tail->cgroup);
    PUT(data_page_size, DATA_PAGE_SIZE, tail->data_page_size);
    PUT(code_page_size, CODE_PAGE_SIZE, tail->code_page_size);
    PUT(stream_id, STREAM_ID, sample->stream_id);
    bool has_link_register = fields & batch->fields & PMU_FIELD(USER_REGISTERS) &&
                             fields & PMU_FIELD(CHAIN) && tail->user_registers.size;
    if (has_link_register || (tail->stack.size && pmu_batch_has(batch, PMU_FIELD_STACK)))
        pmu_spaces_define_all(rows->spaces, task);
    if (fields & batch->fields & PMU_FIELD(RAW) && prints_functions(rows, batch->event[row]))
        locate_functions(rows, task, tail->raw);
    if (batch->fields & PMU_BLOB_FIELDS) {
        add_words(rows, fields, PMU_FIELD_USER_REGISTERS, tail->user_registers);
        add_words(rows, fields, PMU_FIELD_INTR_REGISTERS, tail->intr_registers);
        add_words(rows, fields, PMU_FIELD_READ, tail->read);
        add_blob(rows, fields, PMU_FIELD_STACK, tail->stack);
        add_blob(rows, fields, PMU_FIELD_RAW, tail->raw);
        add_blob(rows, fields, PMU_FIELD_AUX, tail->aux);
    }
}

static void look_up_chains(struct pmu_rows *rows)
{
    if (pmu_batch_has(&rows->batch, PMU_FIELD_CHAIN))
        pmu_chains_look_up(&rows->chains, &rows->run->catalog, rows->batch.chain + rows->pending,
                           rows->batch.count - rows->pending);
    rows->pending = rows->batch.count;
}

// Makes room for the next row.
static inline struct pmu_error *end_rows(struct pmu_rows *rows)
{
    if (pmu_is_due(rows->sink, &rows->batch))
        return pmu_rows_flush(rows);
    if (rows->batch.count == rows->room)
        grow(rows);
    return NULL;
}

struct pmu_error *pmu_rows_add(struct pmu_rows *rows, pmu_id event, pmu_fields fields,
                               struct pmu_sample *sample)
{
    struct pmu_batch *batch = &rows->batch;
    size_t row = batch->count++;
    const struct pmu_task *task = pmu_spaces_task(rows->spaces, sample->pid, sample->tid);
    if (row == 0 && rows->sent == 0 && fields & PMU_FIELD(TIME) &&
        !pmu_run_fact(rows->run, PMU_FACT_START_TIME))
        pmu_run_set_fact(rows->run, PMU_FACT_START_TIME, "%" PRIu64, sample->time);
    batch->event[row] = event;
    batch->period[row] = sample->period;
    batch->thread[row] = fields & PMU_FIELD(THREAD) ? task->thread : 0;
    rows->raw_locations[row] = (struct pmu_location){0};
    if (fields & PMU_FIELD(LOCATION))
        rows->raw_locations[row] =
            pmu_spaces_resolve(rows->spaces, task, sample->flags & PMU_SAMPLE_MODE_MASK, sample->ip,
                               PMU_AT_INSTRUCTION);
    PUT(time, TIME, sample->time);
    PUT(cpu, CPU, sample->cpu);
    PUT(id, ID, sample->id);
    PUT(chain, CHAIN, pmu_chains_add(&rows->chains, rows->spaces, task, sample));
    PUT(flags, FLAGS, sample->flags);
    if (batch->fields & ~COMMON_FIELDS)
        add_uncommon(rows, task, fields, sample);
    if (rows->chains.nodes.count >= PMU_ENOUGH_CHAIN_NODES)
        look_up_chains(rows);
    return end_rows(rows);
}

// Fills the columns that only some sinks want.
static void add_plain_extras(struct pmu_batch *batch, const struct pmu_event_layout *layout,
                             const char *record, size_t end)
{
    const pmu_fields fields = layout->fields;
    for (size_t row = batch->count; row < end; row++, record += layout->head_size) {
        PUT(time, TIME, pmu_load_u64(record + layout->at.time, false));
        PUT(cpu, CPU, pmu_load_u32(record + layout->at.cpu, false));
        PUT(id, ID, pmu_load_u64(record + layout->at.id, false));
    }
}

struct pmu_error *pmu_rows_add_plain(struct pmu_rows *rows, const struct pmu_event_layout *layout,
                                     const char **at, const char *end, uint64_t until)
{
    struct pmu_batch *batch = &rows->batch;
    const struct pmu_head_offsets offset = layout->at;
    const size_t size = layout->head_size;
    const char *record = *at, *first = record;
    size_t row = batch->count;
    end = record + PMU_MIN((size_t)(end - record), (rows->room - row) * size);
    struct pmu_spaces *spaces = rows->spaces;
    const struct pmu_task *task =
        pmu_spaces_task(spaces, pmu_load_u32(first + offset.thread, false),
                        pmu_load_u32(first + offset.thread + sizeof(uint32_t), false));
    uint64_t ids = pmu_load_u64(first + offset.thread, false);
    struct pmu_location *locations = rows->raw_locations;
    uint32_t *flags = pmu_batch_has(batch, PMU_FIELD_FLAGS) ? batch->flags : NULL;
    uint64_t *periods = batch->period;
    do {
        uint16_t misc = pmu_load_header(record, false).misc;
        locations[row] =
            pmu_spaces_resolve(spaces, task, misc & PMU_SAMPLE_MODE_MASK,
                               pmu_load_u64(record + offset.ip, false), PMU_AT_INSTRUCTION);
        if (flags)
            flags[row] = misc;
        periods[row] =
            offset.period ? pmu_load_u64(record + offset.period, false) : layout->fixed_period;
        row++;
        record += size;
    } while (record < end && pmu_load_header(record, false).type == PERF_RECORD_SAMPLE &&
             pmu_load_header(record, false).size == size &&
             pmu_load_u64(record + offset.time, false) <= until &&
             pmu_load_u64(record + offset.thread, false) == ids &&
             (!offset.id || memcmp(record + offset.id, first + offset.id, sizeof(uint64_t)) == 0));
    pmu_id *events = batch->event, *threads = batch->thread, event = layout->event,
           thread = task->thread;
    for (size_t i = batch->count; i < row; i++) {
        events[i] = event;
        threads[i] = thread;
    }
    if (batch->fields & (PMU_FIELD(TIME) | PMU_FIELD(CPU) | PMU_FIELD(ID)))
        add_plain_extras(batch, layout, first, row);
    batch->count = row;
    *at = record;
    return end_rows(rows);
}

struct pmu_error *pmu_rows_flush(struct pmu_rows *rows)
{
    if (rows->batch.count == 0)
        return NULL;
    look_up_chains(rows);
    rows->pending = 0;
    // These fields need ids for locations in this catalog, so then all locations get theirs here.
    pmu_fields locating = PMU_FIELD(CHAIN) | PMU_FIELD(BRANCH_EDGE) | PMU_FIELD(DATA_LOCATION);
    bool sends_raw = rows->sink->wants & PMU_WANT_RAW_LOCATIONS && !(rows->batch.fields & locating);
    rows->batch.raw_locations = sends_raw ? rows->raw_locations : NULL;
    if (!sends_raw)
        pmu_set_intern_all(&rows->run->catalog.locations, rows->raw_locations, rows->batch.count,
                           rows->batch.location);
    struct pmu_error *error = pmu_send_samples(rows->sink, rows->run, &rows->batch);
    rows->sent += rows->batch.count;
    pmu_batch_reset(&rows->batch, rows->batch.fields);
    return error;
}
