#include "tests/support/second_reader.h"

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>
#include <zstd.h>

enum {
    MAX_ROWS = 131072,
    MAX_BRANCHES = 1048576,
    MAX_KEYS = 1024,
    MAX_PAYLOAD = 128 << 20
};
enum {
    MAX_SLOTS = 65536,
    WORD = 8,
    TYPE_SIZE = 4,
    HEADER_SIZE = 8
};

// Each type and its columns, in the notation of the page.
static const char *const schemas[] = {
    "STRS text$",
    "RMRK kind key:STRS value:STRS",
    ("EVNT name:STRS kind fields* pmu:STRS unit:STRS group period* frequency* branch_filter* "
     "user_registers* intr_registers* attr:STRS format:STRS"),
    "LOSS reason:STRS event:EVNT amount*",
    "THRD pid tid comm:STRS space",
    ("MODS name:STRS path:STRS build_id:STRS kind mode copy base* anchor:STRS device* inode* "
     "generation* mapped* hash*"),
    "MAPS space module:MODS start* size* offset*",
    "LOCS module:MODS offset* role",
    "FRMS location:LOCS caller:FRMS",
    "EDGS from:LOCS to:LOCS",
    "IMGS module:MODS status path:STRS detail:STRS machine bits is_big_endian",
    "SEGS module:MODS offset* size* address* is_code",
    "SYMS module:MODS offset* size* name:STRS qualifier:STRS is_data",
    "SCOP function:STRS file:STRS line outer:SCOP linkage_name:STRS first_line discriminator",
    "NAMS location:LOCS symbol:SYMS scope:SCOP",
    "LINS module:MODS offset* size* scope:SCOP",
    "CODE module:MODS offset* kind bytes$ linkage_name:STRS",
    "SRCS file:STRS text$",
    ("SMPL event:EVNT thread:THRD location:LOCS period* time* cpu flags chain:FRMS branch_count "
     "branch_edge:EDGS branch_cycles branch_flags* branch_counters* branch_index* data_address* "
     "data_location:LOCS data_source* physical_address* latency* insn_latency retire_latency "
     "transaction* cgroup* data_page_size* code_page_size* id* stream_id* user_registers$ "
     "intr_registers$ stack$ raw$ read$ aux$ text$"),
    "totl event:EVNT thread:THRD location:LOCS is_exact samples* extra_period*",
    ("totf module:MODS symbol:SYMS offset* role event:EVNT thread:THRD is_exact samples* "
     "extra_period*"),
    ("CNTS event:EVNT status digits* exponent parts time* enabled* running* running_pct* "
     "spread_pct* cpu place:STRS cpu_count elsewhere_pct*"),
    "RECS type misc time* pid tid cpu event:EVNT id* stream_id* body$",
    "TCOL name$ label$ role flags decimals",
    "TCEL kind bits* text$",
    "TNOT kind key$ total* text$",
    "TABL kind$",
    "DONE samples* counts* records* tables*",
    "AKEY name$",
    "AVAL name$ qualifier$ module$",
    "AROW value",
    "AEVT name$ unit$ samples* period* exact*",
    "ASUM event row samples* period* children*",
    "ABIN series row value* count*",
    "ASRC row text$",
    "ASTK row event filter*",
    "AVIS first next visits other1 other2 other3 has_more was_below",
    "ATLY source kind edge:EDGS other:EDGS value count*",
    "ARUN runs* certainty flags is_timed start* elapsed*",
    "ATRT group is_event key$ value$",
    "ANOT kind key$ total* text$",
    "AGGR interval* has_children is_inferred has_branches",
};
_Static_assert(sizeof schemas / sizeof *schemas == TYPE_COUNT, "a schema for each type");

static void require(bool holds, const char *otherwise)
{
    if (!holds)
        errx(1, "%s", otherwise);
}

static void *resize(void *block, size_t count, size_t size)
{
    block = reallocarray(block, count + 1, size);
    require(block, "out of memory");
    return block;
}

static void *allocate(struct reader *reader, size_t size)
{
    reader->blocks = resize(reader->blocks, reader->block_count, sizeof *reader->blocks);
    return reader->blocks[reader->block_count++] = resize(NULL, size, 1);
}

static uint64_t little_endian(const uint8_t *bytes, size_t size)
{
    uint64_t value = 0;
    while (size--)
        value = value << 8 | bytes[size];
    return value;
}

static uint8_t *take(struct bytes *from, uint64_t size)
{
    require(size <= from->size, "data ends early");
    from->size -= size;
    from->data += size;
    return from->data - size;
}

static uint64_t take_varint(struct bytes *from)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint8_t byte = *take(from, 1);
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    errx(1, "varint too long");
}

void second_clear(struct reader *reader)
{
    while (reader->block_count)
        free(reader->blocks[--reader->block_count]);
    for (size_t t = 0; t < TYPE_COUNT; t++) {
        struct table *table = &reader->tables[t];
        for (size_t c = 0; c < table->column_count; c++)
            free(table->columns[c].values);
        *table = (struct table){.type = schemas[t]};
        for (const char *at = strchr(schemas[t], ' '); at; at = strchr(at, ' ')) {
            int size = (int)strcspn(++at, " *$:");
            table->columns[table->column_count++] = (struct column){at, size, at[size]};
        }
    }
}

struct table *second_find(struct reader *reader, const void *type)
{
    for (size_t t = 0; t < TYPE_COUNT; t++)
        if (memcmp(schemas[t], type, TYPE_SIZE) == 0)
            return &reader->tables[t];
    return NULL;
}

bool second_is_samples(const struct table *table)
{
    return memcmp(table->type, "SMPL", TYPE_SIZE) == 0;
}

bool second_is_branch_column(const struct table *table, size_t id)
{
    return second_is_samples(table) && id >= BRANCH_EDGE && id <= LAST_BRANCH_COLUMN;
}

// Decoding

static void decode_strings(struct bytes data, size_t width, struct value *values, size_t n)
{
    uint64_t last[WIDTH] = {0};
    for (size_t i = 0; i < n; i++)
        values[i].number = take_varint(&data);
    for (size_t i = 0; i < n; i++) {
        uint8_t *string = values[i].string = take(&data, values[i].number);
        for (size_t word = 0; word < width && values[i].number >= width * WORD; word++) {
            last[word] += little_endian(string + word * WORD, WORD);
            for (size_t byte = 0; byte < WORD; byte++)
                string[word * WORD + byte] = (uint8_t)(last[word] >> 8 * byte);
        }
    }
    require(data.size == 0, "bytes after the strings");
}

struct slot {
    uint64_t last, step;
};

static uint64_t predict(unsigned predictor, uint64_t base, struct slot *slot, uint64_t r)
{
    uint64_t s = (r >> 1) ^ -(r & 1);
    uint64_t v;
    switch (predictor) {
    case 0:
        return base + r;
    case 1:
        return slot->last += s;
    case 2:
        v = slot->last + slot->step + s;
        slot->step = slot->last == base ? 0 : v - slot->last;
        return slot->last = v;
    case 3:
        return slot->last = r ? r - 1 : slot->last;
    default:
        v = r & 1 ? slot->last + r / 2 + 1 : r / 2;
        slot->last = v > slot->last ? v : slot->last;
        return v;
    }
}

static void decode_numbers(const struct coding *coding, const struct value *keys,
                           struct value *values, size_t n)
{
    size_t width = coding->form & WIDTH;
    unsigned context = coding->method >> 4;
    require(width <= WORD && coding->data.size == width * n, "planes of the wrong size");
    unsigned predictor = coding->method & 15U;
    require(predictor <= 4, "unknown predictor");
    require(context < 2 || (context == 2 && keys), "unknown context");
    size_t m = 1;
    while (m < n && m < MAX_SLOTS)
        m *= 2;
    struct slot *slots = resize(NULL, m, sizeof *slots);
    for (size_t i = 0; i < m; i++)
        slots[i] = (struct slot){coding->base, 0};
    for (size_t i = 0; i < n; i++) {
        uint64_t r = 0;
        for (size_t plane = 0; plane < width; plane++)
            r |= (uint64_t)coding->data.data[plane * n + i] << 8 * plane;
        uint64_t key = context == 2 ? keys[i].number : context && i ? values[i - 1].number : 0;
        values[i].number = predict(predictor, coding->base, &slots[key % m], r);
    }
    free(slots);
}

static struct bytes decompress(struct reader *reader, struct bytes frame)
{
    unsigned long long size = ZSTD_getFrameContentSize(frame.data, frame.size);
    require(size <= MAX_PAYLOAD, "no zstd frame of a fit size");
    uint8_t *data = allocate(reader, size);
    require(ZSTD_decompress(data, size, frame.data, frame.size) == size, "bad zstd frame");
    return (struct bytes){data, size};
}

// Makes room for `n` zeros from row `first` on.
static struct value *extend(struct column *column, size_t first, size_t n)
{
    column->values = resize(column->values, first + n, sizeof *column->values);
    return memset(column->values + first, 0, n * sizeof *column->values);
}

static const struct value *keys_of(const struct table *table, size_t id, size_t first)
{
    size_t key = !second_is_samples(table)            ? 0
                 : second_is_branch_column(table, id) ? BRANCH_EDGE
                                                      : THREAD;
    const struct column *column = &table->columns[key];
    return id > key && column->mark != '*' && column->mark != '$' ? column->values + first : NULL;
}

static void decode_column(struct reader *reader, struct table *table, struct coding coding,
                          size_t first, size_t n)
{
    struct column *column = &table->columns[coding.id];
    bool is_strings = coding.form & IS_STRINGS;
    require(is_strings == (column->mark == '$'), "column of the wrong form");
    require(!(coding.form & RESERVED), "unknown form");
    column->is_present = true;
    if (coding.form & IS_COMPRESSED)
        coding.data = decompress(reader, coding.data);
    struct value *values = extend(column, first, n);
    if (is_strings) {
        require(coding.base == coding.data.size && !coding.method, "bad column of strings");
        decode_strings(coding.data, coding.form & WIDTH, values, n);
        return;
    }
    decode_numbers(&coding, keys_of(table, coding.id, first), values, n);
    const struct table *target =
        column->mark == ':' ? second_find(reader, column->name + column->name_size + 1) : NULL;
    for (size_t i = 0; i < n; i++) {
        require(column->mark == '*' || values[i].number <= UINT32_MAX, "more than 32 bits");
        if (target)
            require(values[i].number <= (target == table ? first + i : target->rows),
                    "undefined id");
    }
}

// Returns the number of rows.
static size_t decode_chunk(struct reader *reader, struct table *table, struct bytes payload)
{
    uint64_t rows = take_varint(&payload);
    require(rows <= MAX_ROWS, "too many rows");
    size_t first = second_is_samples(table) ? 0 : table->rows;
    for (size_t c = 0; c < table->column_count; c++) {
        extend(&table->columns[c], first, rows);
        table->columns[c].is_present = false;
    }
    size_t branches = 0;
    for (int last_id = -1; payload.size;) {
        const uint8_t *head = take(&payload, 3);
        struct coding coding = {head[0], head[1], head[2], take_varint(&payload)};
        coding.data.size = take_varint(&payload);
        coding.data.data = take(&payload, coding.data.size);
        require(coding.id > last_id, "columns out of order");
        last_id = coding.id;
        if (coding.id >= table->column_count) {
            require(coding.form & IS_SKIPPABLE, "unknown column");
            continue;
        }
        if (reader->on_column)
            reader->on_column(table, &coding);
        decode_column(reader, table, coding, first,
                      second_is_branch_column(table, coding.id) ? branches : rows);
        for (size_t i = 0; second_is_samples(table) && coding.id == BRANCH_COUNT && i < rows; i++)
            branches += table->columns[BRANCH_COUNT].values[i].number;
        require(branches <= MAX_BRANCHES, "too many branches");
    }
    const struct column *columns = table->columns;
    for (size_t c = 0; second_is_samples(table) && c <= PERIOD; c++)
        require(columns[c].is_present &&
                    columns[BRANCH_COUNT + c].is_present == columns[BRANCH_COUNT].is_present,
                "samples lack a column");
    table->rows += rows;
    return rows;
}

// Look-up

struct value second_get(struct reader *reader, const char *type, uint64_t id, const char *name)
{
    const struct table *table = second_find(reader, type);
    for (const struct column *c = table->columns; c < table->columns + table->column_count; c++)
        if (strlen(name) == (size_t)c->name_size && strncmp(c->name, name, strlen(name)) == 0)
            return id ? c->values[id - 1] : (struct value){0};
    errx(1, "no column %s in %s", name, type);
}

uint64_t second_number(struct reader *reader, const char *type, uint64_t id, const char *name)
{
    return second_get(reader, type, id, name).number;
}

// Chunks

// Returns the type, size and payload, or nothing at the end of the input.
static struct bytes read_chunk(struct reader *reader, uint64_t *checksum)
{
    uint8_t header[HEADER_SIZE];
    size_t got = fread(header, 1, sizeof header, stdin);
    if (got == 0)
        return (struct bytes){0};
    require(got == sizeof header, "cut short");
    size_t size = little_endian(header + TYPE_SIZE, HEADER_SIZE - TYPE_SIZE);
    require(size <= MAX_PAYLOAD, "payload too large");
    uint8_t *chunk = memcpy(allocate(reader, HEADER_SIZE + size + WORD), header, HEADER_SIZE);
    require(fread(chunk + HEADER_SIZE, size + WORD, 1, stdin) == 1, "cut short");
    *checksum = XXH64(chunk, HEADER_SIZE + size, chunk[0] == 0x89 ? 0 : *checksum);
    require(*checksum == little_endian(chunk + HEADER_SIZE + size, WORD), "wrong checksum");
    return (struct bytes){chunk, HEADER_SIZE + size};
}

static bool is_within_partial_result(const struct reader *reader)
{
    for (const struct table *t = reader->tables; t < reader->tables + TYPE_COUNT; t++)
        if (t->type[0] == 'A' && t->rows)
            return true;
    return false;
}

// The rows of the next one count from 0 again.
static void end_partial_result(struct reader *reader)
{
    size_t keys = second_find(reader, "AKEY")->rows;
    require(second_find(reader, "AGGR")->rows == 1, "AGGR is not one row");
    size_t cells = second_find(reader, "AROW")->rows;
    require(keys ? keys <= MAX_KEYS && cells % keys == 0 : !cells, "the rows do not fit the keys");
    for (struct table *t = reader->tables; t < reader->tables + TYPE_COUNT; t++)
        if (t->type[0] == 'A')
            t->rows = 0;
    reader->partial_results++;
}

static void check_totals(struct reader *reader, const char *chunk)
{
    uint64_t samples = 0;
    for (size_t id = 1; id <= second_find(reader, chunk)->rows; id++)
        samples += second_number(reader, chunk, id, "samples");
    require(!samples || samples == second_find(reader, "SMPL")->rows, "wrong stored totals");
}

static void end_run(struct reader *reader)
{
    static const char *const totals[][2] = {
        {"samples", "SMPL"}, {"counts", "CNTS"}, {"records", "RECS"}, {"tables", "TABL"}};
    require(second_find(reader, "DONE")->rows == 1, "DONE is not one row");
    second_find(reader, "TABL")->rows += reader->partial_results;
    reader->partial_results = 0;
    check_totals(reader, "totl");
    check_totals(reader, "totf");
    require(!is_within_partial_result(reader), "the run ends within a partial result");
    for (size_t i = 0; i < sizeof totals / sizeof *totals; i++)
        require(second_number(reader, "DONE", 1, totals[i][0]) ==
                    second_find(reader, totals[i][1])->rows,
                "wrong totals");
    second_clear(reader);
}

void second_read_stream(struct reader *reader)
{
    bool is_in_run = false;
    uint64_t checksum = 0;
    for (struct bytes chunk; (chunk = read_chunk(reader, &checksum)).size;) {
        const uint8_t *type = take(&chunk, HEADER_SIZE);
        if (memcmp(type, "\211ERR", TYPE_SIZE) == 0)
            errx(1, "the writer failed: %.*s", (int)chunk.size, (const char *)chunk.data);
        if (memcmp(type, "\211PMU", TYPE_SIZE) == 0) {
            require(!is_in_run, "cut short");
            require(*take(&chunk, 2) == 1, "unknown major version");
            is_in_run = true;
            continue;
        }
        require(is_in_run, "chunk outside a run");
        struct table *table = second_find(reader, type);
        if (!table) {
            require(type[0] >= 'a' && type[0] <= 'z', "unknown chunk");
            continue;
        }
        reader->on_chunk(reader, table, decode_chunk(reader, table, chunk));
        if (table == second_find(reader, "AGGR"))
            end_partial_result(reader);
        if (table == second_find(reader, "DONE")) {
            end_run(reader);
            is_in_run = false;
        }
    }
    require(!is_in_run, "cut short");
}
