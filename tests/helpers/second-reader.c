// A reader of the record format that was written from pmu-format(5) alone and shares no code with
// the tools, so that the tests can hold the page and the tools to each other.
#include <err.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>
#include <zstd.h>

static const char usage[] = "usage: second-reader VIEW <STREAM\n"
                            "  rows      every row of every chunk, without zeros outside SMPL\n"
                            "  coding    how each column is stored\n"
                            "  schema    every column that the page defines; reads nothing\n"
                            "  samples   as pmu-cat -F comm,pid,tid,event,period,dso,sym,addr,ip,"
                            "callers,brstack\n"
                            "  counts    as pmu-cat --counts -F event,value,unit,status";

enum {
    MAX_COLUMNS = 34,
    MAX_ROWS = 131072,
    MAX_BRANCHES = 1048576,
    MAX_PAYLOAD = 128 << 20
};
enum {
    MAX_SLOTS = 65536,
    WORD = 8,
    TYPE_SIZE = 4,
    HEADER_SIZE = 8
};
enum {
    WIDTH = 0x0f,
    IS_STRINGS = 0x10,
    IS_COMPRESSED = 0x20,
    RESERVED = 0x40,
    IS_SKIPPABLE = 0x80
};
enum {
    THREAD = 1,
    PERIOD = 3,
    BRANCH_COUNT = 8,
    BRANCH_EDGE = 9,
    LAST_BRANCH_COLUMN = 12
};

// Each type and its columns, in the notation of the page.
static const char *const schemas[] = {
    "STRS text$",
    "RMRK kind key:STRS value:STRS",
    ("EVNT name:STRS kind fields* pmu:STRS unit:STRS group period* frequency* branch_filter* "
     "user_registers* intr_registers* attr:STRS"),
    "LOSS reason:STRS event:EVNT amount*",
    "THRD pid tid comm:STRS space",
    ("MODS name:STRS path:STRS build_id:STRS kind mode copy base* anchor:STRS device* inode* "
     "generation*"),
    "MAPS space module:MODS start* size* offset*",
    "LOCS module:MODS offset* role",
    "FRMS location:LOCS caller:FRMS",
    "EDGS from:LOCS to:LOCS",
    "IMGS module:MODS status path:STRS detail:STRS machine bits is_big_endian",
    "SEGS module:MODS offset* size* address* is_code",
    "SYMS module:MODS offset* size* name:STRS qualifier:STRS is_data",
    "SCOP function:STRS file:STRS line outer:SCOP",
    "NAMS location:LOCS symbol:SYMS scope:SCOP",
    "LINS module:MODS offset* size* scope:SCOP",
    "CODE module:MODS offset* kind bytes$",
    "SRCS file:STRS text$",
    ("SMPL event:EVNT thread:THRD location:LOCS period* time* cpu flags chain:FRMS branch_count "
     "branch_edge:EDGS branch_cycles branch_flags* branch_counters* branch_index* data_address* "
     "data_location:LOCS data_source* physical_address* latency* insn_latency retire_latency "
     "transaction* cgroup* data_page_size* code_page_size* id* stream_id* user_registers$ "
     "intr_registers$ stack$ raw$ read$ aux$ text$"),
    ("CNTS event:EVNT status digits* exponent parts time* enabled* running* running_pct* "
     "spread_pct* cpu place:STRS cpu_count"),
    "RECS type misc time* pid tid cpu event:EVNT id* stream_id* body$",
    "TCOL name$ label$ role flags decimals",
    "TCEL kind bits* text$",
    "TNOT kind key$ total* text$",
    "TABL kind$",
    "DONE samples* counts* records* tables*",
};
enum {
    TYPE_COUNT = sizeof schemas / sizeof *schemas
};

struct bytes {
    uint8_t *data;
    size_t size;
};

// A number, or a string of that many bytes.
struct value {
    uint64_t number;
    uint8_t *string;
};

struct column {
    const char *name;
    int name_size;
    char mark; // What follows the name in the schema.
    bool is_present;
    struct value *values; // Of the whole run, but in SMPL of the last chunk.
};

struct table {
    const char *type;
    struct column columns[MAX_COLUMNS];
    size_t column_count, rows;
};

struct reader {
    const char *view;
    struct table tables[TYPE_COUNT];
    void **blocks; // All that the run has allocated.
    size_t block_count;
};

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

static void clear(struct reader *reader)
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

static struct table *find(struct reader *reader, const void *type)
{
    for (size_t t = 0; t < TYPE_COUNT; t++)
        if (memcmp(schemas[t], type, TYPE_SIZE) == 0)
            return &reader->tables[t];
    return NULL;
}

static bool is_samples(const struct table *table)
{
    return memcmp(table->type, "SMPL", TYPE_SIZE) == 0;
}

static bool is_branch_column(const struct table *table, size_t id)
{
    return is_samples(table) && id >= BRANCH_EDGE && id <= LAST_BRANCH_COLUMN;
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

struct coding {
    uint8_t id, form, method;
    uint64_t base;
    struct bytes data;
};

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
    size_t key = !is_samples(table) ? 0 : is_branch_column(table, id) ? BRANCH_EDGE : THREAD;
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
        column->mark == ':' ? find(reader, column->name + column->name_size + 1) : NULL;
    for (size_t i = 0; i < n; i++) {
        require(column->mark == '*' || values[i].number <= UINT32_MAX, "more than 32 bits");
        if (target)
            require(values[i].number <= (target == table ? first + i : target->rows),
                    "undefined id");
    }
}

static void print_coding(const struct table *table, const struct coding *coding)
{
    const struct column *column = &table->columns[coding->id];
    printf("%.4s.%.*s\t%s\t", table->type, column->name_size, column->name,
           coding->form & IS_COMPRESSED ? "zstd" : "plain");
    if (coding->form & IS_STRINGS)
        printf("strings\t%s\n", coding->form & WIDTH ? "differences" : "verbatim");
    else
        printf("width=%d\tpredictor=%d,context=%d\n", coding->form & WIDTH, coding->method & 15,
               coding->method >> 4);
}

// Returns the number of rows.
static size_t decode_chunk(struct reader *reader, struct table *table, struct bytes payload)
{
    uint64_t rows = take_varint(&payload);
    require(rows <= MAX_ROWS, "too many rows");
    size_t first = is_samples(table) ? 0 : table->rows;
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
        if (strcmp(reader->view, "coding") == 0)
            print_coding(table, &coding);
        decode_column(reader, table, coding, first,
                      is_branch_column(table, coding.id) ? branches : rows);
        for (size_t i = 0; is_samples(table) && coding.id == BRANCH_COUNT && i < rows; i++)
            branches += table->columns[BRANCH_COUNT].values[i].number;
        require(branches <= MAX_BRANCHES, "too many branches");
    }
    const struct column *columns = table->columns;
    for (size_t c = 0; is_samples(table) && c <= PERIOD; c++)
        require(columns[c].is_present &&
                    columns[BRANCH_COUNT + c].is_present == columns[BRANCH_COUNT].is_present,
                "samples lack a column");
    table->rows += rows;
    return rows;
}

// Look-up

// The named column of the row with this id. Every column of id 0 is 0.
static struct value get(struct reader *reader, const char *type, uint64_t id, const char *name)
{
    const struct table *table = find(reader, type);
    for (const struct column *c = table->columns; c < table->columns + table->column_count; c++)
        if (strlen(name) == (size_t)c->name_size && strncmp(c->name, name, strlen(name)) == 0)
            return id ? c->values[id - 1] : (struct value){0};
    errx(1, "no column %s in %s", name, type);
}

static uint64_t number(struct reader *reader, const char *type, uint64_t id, const char *name)
{
    return get(reader, type, id, name).number;
}

// The id of the last row before `before` that has this value in the column, or 0.
static uint64_t last_with(struct reader *reader, const char *type, const char *name, uint64_t value,
                          uint64_t before)
{
    uint64_t id = before ? before - 1 : find(reader, type)->rows;
    while (id && number(reader, type, id, name) != value)
        id--;
    return id;
}

// Of a row of LOCS or SYMS.
static uint64_t elf_address(struct reader *reader, const char *type, uint64_t row)
{
    uint64_t module = number(reader, type, row, "module");
    uint64_t offset = number(reader, type, row, "offset");
    for (uint64_t id = 0; (id = last_with(reader, "SEGS", "module", module, id));) {
        uint64_t distance = offset - number(reader, "SEGS", id, "offset");
        if (distance < number(reader, "SEGS", id, "size"))
            return number(reader, "SEGS", id, "address") + distance;
    }
    return offset;
}

static uint64_t run_time_address(struct reader *reader, uint64_t space, uint64_t location)
{
    uint64_t module = number(reader, "LOCS", location, "module");
    uint64_t offset = number(reader, "LOCS", location, "offset");
    for (;; space = 0) {
        for (uint64_t id = 0; (id = last_with(reader, "MAPS", "module", module, id));)
            if (number(reader, "MAPS", id, "space") == space)
                return offset - number(reader, "MAPS", id, "offset") +
                       number(reader, "MAPS", id, "start");
        if (space == 0)
            return offset;
    }
}

// Printing

static void print_string(struct value value)
{
    for (size_t i = 0; i < value.number; i++) {
        uint8_t byte = value.string[i];
        if (byte == '\\')
            putchar(byte);
        printf(byte >= ' ' && byte <= '~' ? "%c" : "\\x%02x", byte);
    }
}

static void print_text(struct reader *reader, const char *type, uint64_t id, const char *name)
{
    print_string(get(reader, "STRS", number(reader, type, id, name), "text"));
}

static void print_symbol(struct reader *reader, uint64_t location)
{
    uint64_t name = last_with(reader, "NAMS", "location", location, 0);
    uint64_t symbol = number(reader, "NAMS", name, "symbol");
    if (number(reader, "SYMS", symbol, "name"))
        print_text(reader, "SYMS", symbol, "name");
    else
        printf("0x%" PRIx64, symbol ? elf_address(reader, "SYMS", symbol)
                                    : elf_address(reader, "LOCS", location));
}

static bool sample_has(struct reader *reader, uint64_t sample, size_t column)
{
    uint64_t fields = number(reader, "EVNT", number(reader, "SMPL", sample, "event"), "fields");
    return find(reader, "SMPL")->columns[column].is_present &&
           (column <= PERIOD || fields >> column & 1);
}

// `branch` is the index of the row's first value in the branch columns.
static void print_row(struct reader *reader, const struct table *table, size_t row, size_t branch)
{
    printf("%.4s", table->type);
    for (size_t c = 0; c < table->column_count; c++) {
        const struct column *column = &table->columns[c];
        if (is_samples(table) ? !sample_has(reader, row + 1, c) : !column->values[row].number)
            continue;
        printf("\t%.*s=", column->name_size, column->name);
        if (column->mark == '$')
            print_string(column->values[row]);
        else if (strncmp(column->name + column->name_size, ":STRS", strlen(":STRS")) == 0)
            print_string(get(reader, "STRS", column->values[row].number, "text"));
        else if (!is_branch_column(table, c))
            printf("%" PRIu64, column->values[row].number);
        else
            for (size_t i = 0; i < table->columns[BRANCH_COUNT].values[row].number; i++)
                printf("%s%" PRIu64, i ? "," : "", column->values[branch + i].number);
    }
    putchar('\n');
}

static void print_branch(struct reader *reader, uint64_t space, uint64_t branch)
{
    uint64_t edge = number(reader, "SMPL", branch, "branch_edge");
    uint64_t flags = number(reader, "SMPL", branch, "branch_flags");
    printf("0x%" PRIx64 "/0x%" PRIx64 "/%c/%" PRIu64,
           run_time_address(reader, space, number(reader, "EDGS", edge, "from")),
           run_time_address(reader, space, number(reader, "EDGS", edge, "to")), "-MPM"[flags & 3],
           number(reader, "SMPL", branch, "branch_cycles"));
}

static void print_cell(bool is_recorded, uint64_t value)
{
    if (is_recorded)
        printf("%" PRIu64, value);
    putchar('\t');
}

static void print_place(struct reader *reader, uint64_t space, uint64_t location)
{
    if (!location) {
        fputs("[unknown]\t[unknown]\t\t\t", stdout);
        return;
    }
    print_text(reader, "MODS", number(reader, "LOCS", location, "module"), "name");
    putchar('\t');
    print_symbol(reader, location);
    printf("\t0x%" PRIx64 "\t0x%" PRIx64 "\t", elf_address(reader, "LOCS", location),
           run_time_address(reader, space, location));
}

static void print_sample(struct reader *reader, uint64_t sample, size_t branch)
{
    uint64_t thread = number(reader, "SMPL", sample, "thread");
    uint64_t location = number(reader, "SMPL", sample, "location");
    uint64_t space = number(reader, "THRD", thread, "space");
    print_text(reader, "THRD", thread, "comm");
    putchar('\t');
    uint64_t pid = number(reader, "THRD", thread, "pid");
    uint64_t tid = number(reader, "THRD", thread, "tid");
    print_cell(thread && pid != UINT32_MAX, pid);
    print_cell(thread && tid != UINT32_MAX, tid);
    uint64_t event = number(reader, "SMPL", sample, "event");
    print_text(reader, "EVNT", event, "name");
    putchar('\t');
    print_cell(number(reader, "EVNT", event, "fields") >> PERIOD & 1,
               number(reader, "SMPL", sample, "period"));
    print_place(reader, space, location);
    for (uint64_t frame = number(reader, "SMPL", sample, "chain"); frame;) {
        print_symbol(reader, number(reader, "FRMS", frame, "location"));
        frame = number(reader, "FRMS", frame, "caller");
        fputs(frame ? ";" : "", stdout);
    }
    putchar('\t');
    for (size_t i = 0; i < number(reader, "SMPL", sample, "branch_count"); i++) {
        fputs(i ? " " : "", stdout);
        print_branch(reader, space, branch + i + 1);
    }
    putchar('\n');
}

static void print_count(struct reader *reader, uint64_t count)
{
    static const char *const statuses[] = {"ok", "not counted", "not supported", "missing"};
    uint64_t event = number(reader, "CNTS", count, "event");
    uint64_t status = number(reader, "CNTS", count, "status");
    require(status < sizeof statuses / sizeof *statuses, "unknown status");
    print_text(reader, "EVNT", event, "name");
    putchar('\t');
    if (status == 0)
        printf("%" PRId64 "e%" PRId32, (int64_t)number(reader, "CNTS", count, "digits"),
               (int32_t)number(reader, "CNTS", count, "exponent"));
    putchar('\t');
    print_text(reader, "EVNT", event, "unit");
    bool is_printed = status == 0 && number(reader, "EVNT", event, "kind") == 2;
    printf("\t%s\n", is_printed ? "printed" : statuses[status]);
}

static void print_chunk(struct reader *reader, const struct table *table, size_t rows)
{
    size_t first = is_samples(table) ? 0 : table->rows - rows;
    for (size_t row = first, branch = 0; row < first + rows; row++) {
        if (strcmp(reader->view, "rows") == 0)
            print_row(reader, table, row, branch);
        else if (strcmp(reader->view, "samples") == 0 && is_samples(table))
            print_sample(reader, row + 1, branch);
        else if (strcmp(reader->view, "counts") == 0 && table == find(reader, "CNTS"))
            print_count(reader, row + 1);
        if (is_samples(table))
            branch += table->columns[BRANCH_COUNT].values[row].number;
    }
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

static void end_run(struct reader *reader)
{
    static const char *const totals[][2] = {
        {"samples", "SMPL"}, {"counts", "CNTS"}, {"records", "RECS"}, {"tables", "TABL"}};
    require(find(reader, "DONE")->rows == 1, "DONE is not one row");
    for (size_t i = 0; i < sizeof totals / sizeof *totals; i++)
        require(number(reader, "DONE", 1, totals[i][0]) == find(reader, totals[i][1])->rows,
                "wrong totals");
    clear(reader);
}

static void read_stream(struct reader *reader)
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
        struct table *table = find(reader, type);
        if (!table) {
            require(type[0] >= 'a' && type[0] <= 'z', "unknown chunk");
            continue;
        }
        print_chunk(reader, table, decode_chunk(reader, table, chunk));
        if (table == find(reader, "DONE")) {
            end_run(reader);
            is_in_run = false;
        }
    }
    require(!is_in_run, "cut short");
}

static void print_schema(const struct reader *reader)
{
    for (const struct table *t = reader->tables; t < reader->tables + TYPE_COUNT; t++)
        for (const struct column *c = t->columns; c < t->columns + t->column_count; c++)
            printf("%.4s.%.*s\n", t->type, c->name_size, c->name);
}

int main(int argc, char **argv)
{
    if (argc != 2)
        errx(2, "%s", usage);
    struct reader reader = {.view = argv[1]};
    clear(&reader);
    if (strcmp(reader.view, "schema") == 0)
        print_schema(&reader);
    else
        read_stream(&reader);
    free(reader.blocks);
    return 0;
}
