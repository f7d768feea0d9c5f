#include "libtrace/symbols/go_table.h"

#include "libtrace/base/search.h"

#define MAGIC_1_16 0xfffffffa
#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1

enum {
    MAX_INLINING = 128,
    // Positions in a function's two lists.
    INLINE_PROGRAM = 2,
    INLINE_CALLS = 3,
    // Positions among the words of the runtime's `moduledata`.
    TEXT_WORD = 22,
    FUNCTION_DATA_WORD_1_18 = 38,
    FUNCTION_DATA_WORD_1_20 = 40,
};

static struct pmu_cursor cursor_at(const struct pmu_go_table *table, struct pmu_span bytes,
                                   uint64_t offset)
{
    struct pmu_cursor cursor = pmu_elf_cursor(table->elf, bytes);
    pmu_read_bytes(&cursor, offset);
    return cursor;
}

static uint32_t u32_at(const struct pmu_go_table *table, struct pmu_span bytes, uint64_t offset)
{
    struct pmu_cursor cursor = cursor_at(table, bytes, offset);
    return pmu_read_u32(&cursor);
}

static size_t word_size(const struct pmu_go_table *table)
{
    return table->elf->bits / 8;
}

static uint64_t read_word(const struct pmu_go_table *table, struct pmu_cursor *cursor)
{
    return table->elf->bits == 64 ? pmu_read_u64(cursor) : pmu_read_u32(cursor);
}

static uint64_t word_at(const struct pmu_go_table *table, struct pmu_span bytes, uint64_t position)
{
    struct pmu_cursor cursor = cursor_at(table, bytes, position * word_size(table));
    return read_word(table, &cursor);
}

// "" unless it ends within the bytes.
static const char *text_at(struct pmu_span bytes, uint64_t offset)
{
    struct pmu_span rest = pmu_span_after(bytes, offset);
    return rest.size && memchr(rest.at, '\0', rest.size) ? rest.at : "";
}

// ---- Finding the table ----

static bool read_header(struct pmu_go_table *table, struct pmu_span bytes)
{
    struct pmu_cursor cursor = cursor_at(table, bytes, 0);
    uint32_t magic = pmu_read_u32(&cursor);
    table->version = magic == MAGIC_1_16   ? 16
                     : magic == MAGIC_1_18 ? 18
                     : magic == MAGIC_1_20 ? 20
                                           : 0;
    if (!table->version || pmu_read_u16(&cursor))
        return false;
    table->instruction_size = pmu_read_u8(&cursor);
    if (pmu_read_u8(&cursor) != word_size(table))
        return false;
    uint64_t count = read_word(table, &cursor);
    read_word(table, &cursor); // the number of files
    table->text = table->version >= 18 ? read_word(table, &cursor) : 0;
    struct pmu_span *parts[] = {&table->names, &table->unit_files, &table->files, &table->programs,
                                &table->functions};
    for (size_t i = 0; i < PMU_COUNT_OF(parts); i++)
        *parts[i] = pmu_span_after(bytes, read_word(table, &cursor));
    if (cursor.overrun || count >= table->functions.size / sizeof(uint64_t))
        return false;
    table->count = count;
    return true;
}

// The runtime's `moduledata` starts with the addresses of the table and of its names.
static void read_module_data(struct pmu_go_table *table, uint64_t address, uint64_t of_names)
{
    pmu_each (segment, &table->elf->segments) {
        struct pmu_span data = pmu_elf_bytes_from(table->elf, segment->address);
        for (; segment->is_writable && data.size; data = pmu_span_after(data, word_size(table))) {
            if (word_at(table, data, 0) != address || word_at(table, data, 1) != of_names)
                continue;
            unsigned word =
                table->version == 18 ? FUNCTION_DATA_WORD_1_18 : FUNCTION_DATA_WORD_1_20;
            table->text = word_at(table, data, TEXT_WORD);
            table->function_data = pmu_elf_bytes_from(table->elf, word_at(table, data, word));
            return;
        }
    }
}

bool pmu_go_table_init(struct pmu_go_table *table, const struct pmu_elf *elf)
{
    *table = (struct pmu_go_table){elf};
    struct pmu_elf_section section;
    bool has_own_section = pmu_elf_find_section(elf, ".gopclntab", &section) ||
                           pmu_elf_find_section(elf, ".data.rel.ro.gopclntab", &section);
    // The system's linker puts the table of a PIE or a library among other data.
    if (!has_own_section && !(pmu_elf_has_section(elf, ".go.buildinfo") &&
                              pmu_elf_find_section(elf, ".data.rel.ro", &section)))
        return true;
    struct pmu_span all = pmu_elf_section_bytes(elf, &section), bytes = all;
    while (!read_header(table, bytes) && !has_own_section && bytes.size)
        bytes = pmu_span_after(bytes, word_size(table));
    uint64_t end = section.header.sh_addr + all.size;
    if (table->count && table->version >= 18)
        read_module_data(table, end - bytes.size, end - table->names.size);
    if (table->version >= 18 && !table->text)
        table->count = 0;
    return table->count;
}

// ---- Functions ----

// The index has two numbers for each function: where its code starts, and where its record is.
static uint64_t index_at(const struct pmu_go_table *table, uint64_t position)
{
    return table->version == 16 ? word_at(table, table->functions, position)
                                : u32_at(table, table->functions, position * sizeof(uint32_t));
}

static uint64_t start_of(const struct pmu_go_table *table, uint64_t number)
{
    return table->text + index_at(table, 2 * number);
}

struct function {
    uint64_t start;
    const char *name;
    uint32_t first_file;                                 // among the `unit_files`
    uint32_t file_program, line_program, inline_program; // 0 for none
    uint32_t first_line;                                 // 0 before Go 1.20
    struct pmu_span inlined_calls;
};

static struct function read_function(const struct pmu_go_table *table, uint64_t number)
{
    struct function function = {start_of(table, number)};
    struct pmu_cursor cursor = cursor_at(table, table->functions, index_at(table, 2 * number + 1));
    pmu_read_bytes(&cursor, table->version == 16 ? word_size(table) : sizeof(uint32_t));
    function.name = text_at(table->names, pmu_read_u32(&cursor));
    pmu_read_array(&cursor, 3, sizeof(uint32_t)); // of its arguments, defers and frame
    function.file_program = pmu_read_u32(&cursor);
    function.line_program = pmu_read_u32(&cursor);
    uint32_t program_count = pmu_read_u32(&cursor);
    function.first_file = pmu_read_u32(&cursor);
    function.first_line = table->version == 20 ? pmu_read_u32(&cursor) : 0;
    pmu_read_bytes(&cursor, 3); // its kind and flags
    uint8_t data_count = pmu_read_u8(&cursor);
    struct pmu_span programs = pmu_read_array(&cursor, program_count, sizeof(uint32_t));
    struct pmu_span data = pmu_read_array(&cursor, data_count, sizeof(uint32_t));
    function.inline_program = u32_at(table, programs, INLINE_PROGRAM * sizeof(uint32_t));
    if (data_count > INLINE_CALLS)
        function.inlined_calls = pmu_span_after(
            table->function_data, u32_at(table, data, INLINE_CALLS * sizeof(uint32_t)));
    return function;
}

void pmu_add_go_functions(struct pmu_symbol_table *symbols, const struct pmu_go_table *table)
{
    for (uint64_t number = 0; number < table->count; number++) {
        struct function function = read_function(table, number);
        uint64_t end = start_of(table, number + 1);
        if (function.name[0] && end > function.start)
            *pmu_new_entry(symbols) =
                (struct pmu_table_entry){function.start, end - function.start, function.name,
                                         .binding = PMU_BINDING_GLOBAL, .is_sized = true};
    }
}

// ---- Lines ----

// A program is pairs of changes to a value and to the address. Returns the value at `address`, or
// UINT32_MAX for none, and lowers *end to where that stops holding.
static uint32_t value_at(const struct pmu_go_table *table, const struct function *function,
                         uint32_t program, uint64_t address, uint64_t *end)
{
    struct pmu_cursor cursor = cursor_at(table, table->programs, program);
    uint32_t value = UINT32_MAX;
    for (uint64_t at = function->start; program;) {
        uint32_t change = (uint32_t)pmu_read_varint(&cursor);
        if (cursor.overrun || (!change && at != function->start))
            break;
        value += (change >> 1) ^ -(change & 1);
        at += pmu_read_varint(&cursor) * table->instruction_size;
        if (at > address) {
            *end = PMU_MIN(*end, at);
            return value;
        }
    }
    return UINT32_MAX;
}

struct inlined_call {
    const char *name;
    uint64_t site;       // the address of an instruction that has the call's line
    uint32_t first_line; // 0 before Go 1.20
};

static bool read_call(const struct pmu_go_table *table, const struct function *function,
                      uint64_t call, struct inlined_call *inlined)
{
    uint64_t name_at = table->version == 18 ? call * 20 + 12 : call * 16 + 4;
    struct pmu_cursor cursor = cursor_at(table, function->inlined_calls, name_at);
    uint32_t offset = pmu_read_u32(&cursor);
    inlined->name = text_at(table->names, offset);
    inlined->site = function->start + pmu_read_u32(&cursor);
    inlined->first_line = table->version == 20 ? pmu_read_u32(&cursor) : 0;
    return !cursor.overrun && *inlined->name && (!offset || !inlined->name[-1]);
}

static pmu_id intern_scope(const struct pmu_go_table *table, const struct function *function,
                           struct pmu_catalog *catalog, uint64_t address, pmu_id outermost,
                           unsigned depth, uint64_t *end)
{
    uint32_t file = value_at(table, function, function->file_program, address, end);
    uint32_t line = value_at(table, function, function->line_program, address, end);
    uint32_t call = value_at(table, function, function->inline_program, address, end);
    if (file == UINT32_MAX || line == UINT32_MAX)
        return 0;
    uint64_t file_at = ((uint64_t)function->first_file + file) * sizeof(uint32_t);
    const char *path = text_at(table->files, u32_at(table, table->unit_files, file_at));
    struct pmu_scope scope = {outermost, pmu_intern_text(catalog, path), line};
    struct inlined_call inlined = {0};
    if (call != UINT32_MAX && depth < MAX_INLINING && read_call(table, function, call, &inlined))
        scope.outer = intern_scope(table, function, catalog, inlined.site, outermost, depth + 1,
                                   &(uint64_t){0});
    scope.linkage_name = pmu_intern_text(catalog, scope.outer ? inlined.name : function->name);
    scope.first_line = scope.outer ? inlined.first_line : function->first_line;
    if (scope.outer)
        scope.function = scope.linkage_name;
    return pmu_set_intern(&catalog->scopes, &scope);
}

pmu_id pmu_go_scope(const struct pmu_go_table *table, struct pmu_catalog *catalog, uint64_t address,
                    pmu_id function, uint64_t *end)
{
    *end = UINT64_MAX;
    size_t rank = PMU_FIRST_WHERE(i, table->count, start_of(table, i) > address);
    if (!rank)
        return 0;
    struct function found = read_function(table, rank - 1);
    return intern_scope(table, &found, catalog, address,
                        function ? function : pmu_intern_text(catalog, found.name), 0, end);
}
