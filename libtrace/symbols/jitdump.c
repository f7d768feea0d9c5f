#include "libtrace/symbols/jitdump.h"

#include "libtrace/base/cursor.h"

#define MAGIC 0x4a695444
// V8 puts this in a spare field of the header. Its lines have addresses that are too high by the
// size of the ELF header that perf inject once put in front of the code.
#define V8_MARK 0xdeadbeef

enum {
    V8_LINE_SHIFT = 0x40,
    V8_LOST_BYTES = 16,
    RECORD_HEADER_SIZE = 16,
    MAX_NAME_SIZE = 4096,   // since each line and each move of a function looks at its name again
    USES_CYCLE_COUNTER = 1, // a flag of the header
    // Kinds of record.
    CODE_LOAD = 0,
    CODE_MOVE = 1,
    DEBUG_INFO = 2,
};

// Splits off the next record, or the file's header; false if it is not whole yet. After a size
// that is too small no record can be found, so all the rest is taken, as a record that overruns.
static bool take_record(struct pmu_span *bytes, bool is_swapped, struct pmu_cursor *record)
{
    struct pmu_cursor start = pmu_cursor(*bytes, is_swapped);
    if (pmu_read_u32(&start) == MAGIC)
        pmu_read_u32(&start); // the version
    uint32_t size = pmu_read_u32(&start);
    if (start.overrun || size > bytes->size)
        return false;
    *record = pmu_cursor(pmu_span_head(*bytes, size), is_swapped);
    *bytes = pmu_span_after(*bytes, size < RECORD_HEADER_SIZE ? bytes->size : size);
    return true;
}

size_t pmu_jitdump_whole_size(struct pmu_span bytes)
{
    struct pmu_span rest = bytes;
    for (struct pmu_cursor record; take_record(&rest, false, &record);) {
    }
    return bytes.size - rest.size;
}

static struct pmu_span read_text(struct pmu_cursor *cursor)
{
    return pmu_read_padded_text(cursor, cursor->left ? strnlen(cursor->at, cursor->left) + 1 : 1);
}

static void read_header(struct pmu_jit_dump *dump, struct pmu_cursor *record)
{
    pmu_read_u64(record); // the version and size
    dump->machine = pmu_read_u32(record);
    dump->is_v8 = pmu_read_u32(record) == V8_MARK;
    pmu_read_u32(record); // the pid
    pmu_read_u64(record); // the time
    dump->uses_cycle_counter = pmu_read_u64(record) & USES_CYCLE_COUNTER;
    dump->has_header = true;
}

// Node 20 often writes a script's path from memory that it has freed, where a pointer has taken the
// place of the first bytes. The rest and the length show whether it is the script that the
// function's name ends with, as in "JS:*f /app/a.js:1:15". If not, the path is empty.
static struct pmu_span read_path_of_v8(struct pmu_cursor *record, struct pmu_span name)
{
    struct pmu_span bytes = pmu_span(record->at, record->left), script = name, skipped;
    if (bytes.size < sizeof(uint64_t) || bytes.at[6] || bytes.at[7])
        return read_text(record);
    pmu_span_cut_last(script, ':', &script, &skipped);
    pmu_span_cut_last(script, ':', &script, &skipped);
    while (pmu_span_cut(script, ' ', &skipped, &script))
        if (script.size < bytes.size && !bytes.at[script.size] &&
            pmu_span_equal(pmu_span_after(script, V8_LOST_BYTES),
                           pmu_span_after(pmu_span_head(bytes, script.size), V8_LOST_BYTES))) {
            pmu_read_bytes(record, script.size + 1);
            return script;
        }
    return pmu_span("", 0);
}

// The lines came in the record before the code. They end at the first that cannot be read.
static void read_lines(struct pmu_jit_map *map, struct pmu_jit_function *function,
                       struct pmu_span name)
{
    struct pmu_jit_dump *dump = &map->dump;
    struct pmu_cursor record = pmu_cursor(pmu_buffer_span(&dump->next_lines), dump->is_swapped);
    if (pmu_read_u64(&record) != function->address)
        return;
    function->first_line = (uint32_t)dump->lines.count;
    uint32_t file = 0;
    for (uint64_t left = pmu_read_u64(&record); left && !record.overrun; left--) {
        uint64_t offset =
            pmu_read_u64(&record) - (dump->is_v8 ? V8_LINE_SHIFT : 0) - function->address;
        uint32_t line = pmu_read_u32(&record);
        pmu_read_u32(&record); // the column
        struct pmu_span path = dump->is_v8 ? read_path_of_v8(&record, name) : read_text(&record);
        if (!pmu_span_is(path, "\xff")) // as before
            file = pmu_strings_intern(&map->names, path);
        if (offset < function->size)
            pmu_vec_push(&dump->lines, (struct pmu_jit_line){(uint32_t)offset, file, line});
        if (!file)
            break;
    }
    function->line_count = (uint32_t)dump->lines.count - function->first_line;
    dump->next_lines.count = 0;
}

static void read_load(struct pmu_jit_map *map, struct pmu_cursor *record,
                      struct pmu_time_bounds start)
{
    struct pmu_jit_dump *dump = &map->dump;
    pmu_read_array(record, 2, sizeof(uint64_t)); // the pid and tid, and the address once more
    uint64_t address = pmu_read_u64(record), size = pmu_read_u64(record);
    uint64_t number = pmu_read_u64(record);
    struct pmu_span name = pmu_span_head(read_text(record), MAX_NAME_SIZE);
    struct pmu_span code = pmu_read_bytes(record, size);
    struct pmu_jit_function *function =
        record->overrun ? NULL : pmu_jit_map_add(map, address, size, name, start);
    if (!function)
        return;
    function->code = pmu_arena_copy(&dump->code, code).at;
    read_lines(map, function, name);
    *pmu_map_slot(&dump->function_of_number, number) = map->functions.count;
}

static void read_move(struct pmu_jit_map *map, struct pmu_cursor *record,
                      struct pmu_time_bounds start)
{
    pmu_read_array(record, 3, sizeof(uint64_t)); // as for a load, and the old address
    uint64_t address = pmu_read_u64(record);
    pmu_read_u64(record); // the size
    const uint64_t *rank = pmu_map_find(&map->dump.function_of_number, pmu_read_u64(record));
    if (!rank || record->overrun)
        return;
    struct pmu_jit_function old = map->functions.at[*rank - 1];
    struct pmu_jit_function *moved =
        pmu_jit_map_add(map, address, old.size, pmu_strings_get(&map->names, old.name), start);
    if (moved) {
        moved->code = old.code;
        moved->first_line = old.first_line;
        moved->line_count = old.line_count;
    }
}

bool pmu_jit_map_add_dump(struct pmu_jit_map *map, struct pmu_span bytes,
                          struct pmu_jitdump_clock clock, struct pmu_time_bounds seen)
{
    struct pmu_jit_dump *dump = &map->dump;
    if (!dump->has_header) {
        struct pmu_cursor start = pmu_cursor(bytes, true);
        dump->is_swapped = pmu_read_u32(&start) == MAGIC;
        start = pmu_cursor(bytes, dump->is_swapped);
        if (pmu_read_u32(&start) != MAGIC)
            return start.overrun;
    }
    for (struct pmu_cursor record; take_record(&bytes, dump->is_swapped, &record);) {
        map->size_taken += record.left;
        uint32_t kind = pmu_read_u32(&record);
        if (kind == MAGIC) {
            read_header(dump, &record);
            if (record.overrun)
                return false;
            continue;
        }
        pmu_read_u32(&record); // the size
        uint64_t time = pmu_read_u64(&record) - clock.offset;
        struct pmu_time_bounds start = clock.is_monotonic && !dump->uses_cycle_counter && time
                                           ? (struct pmu_time_bounds){time - 1, time}
                                           : seen;
        if (kind == CODE_LOAD)
            read_load(map, &record, start);
        else if (kind == CODE_MOVE)
            read_move(map, &record, start);
        if (kind == DEBUG_INFO) {
            dump->next_lines.count = 0;
            pmu_put_bytes(&dump->next_lines, record.at, record.left);
        }
        if (record.overrun)
            return false;
    }
    return true;
}
