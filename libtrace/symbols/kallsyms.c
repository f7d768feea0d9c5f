#include "libtrace/symbols/kallsyms.h"

#include "libtrace/base/cursor.h"

enum {
    LAST_SYMBOL_SIZE = 4096, // the list gives no sizes, and the last symbol has no next to end it
    MAX_SYMBOL_SIZE = 1024 * 1024,
    PART_SIZE = 4096, // at least
    NAME_BLOCK_SIZE = 8 * 1024 * 1024,
    USUAL_COUNT = 256 * 1024, // of a kernel's symbols, at most
};

void pmu_kallsyms_destroy(struct pmu_kallsyms *kallsyms)
{
    if (!kallsyms)
        return;
    pmu_arena_deinit(&kallsyms->names);
    pmu_symbol_table_deinit(&kallsyms->symbols);
    pmu_strings_deinit(&kallsyms->module_names);
    pmu_each (table, &kallsyms->modules)
        pmu_symbol_table_deinit(table);
    pmu_vec_deinit(&kallsyms->modules);
    free(kallsyms);
}

// The value of eight hexadecimal digits, all at once. Any other byte sets a bit in *faults.
static inline uint64_t read_eight_digits(struct pmu_cursor *text, uint64_t *faults)
{
    const uint64_t each = 0x0101010101010101;
    uint64_t bytes = pmu_read_u64(text);
    uint64_t letters = bytes >> 6 & each;
    uint64_t values = ((bytes & 0xf * each) + 9 * letters) & 0xf * each;
    // Only true digits come out the same when the values are spelled again.
    uint64_t are_above_nine = (values + 6 * each) >> 4 & each;
    *faults |= bytes ^ (values + '0' * each + ('a' - '0' - 10) * are_above_nine);
    values = (values << 4 | values >> 8) & 0x00ff00ff00ff00ff;
    values = (values << 8 | values >> 16) & 0x0000ffff0000ffff;
    return (uint32_t)(values << 16 | values >> 32);
}

// Removes the digits of an address. A kernel has over 100,000, so those of the usual width are read
// without a loop.
static bool take_address(struct pmu_span *line, uint64_t *address)
{
    struct pmu_cursor text = pmu_cursor_little_endian(*line);
    uint64_t faults = 0, high = read_eight_digits(&text, &faults);
    *address = high << 32 | read_eight_digits(&text, &faults);
    struct pmu_span rest = pmu_span(text.at, text.left);
    if (!faults && pmu_span_starts(rest, " ")) {
        *line = rest;
        return true;
    }
    rest = *line;
    bool is_number = pmu_parse_hex(pmu_span_take_word(&rest), address);
    *line = rest;
    return is_number;
}

// Removes the tag of a module from a name, and returns the table where the symbol belongs.
static struct pmu_symbol_table *take_table(struct pmu_kallsyms *kallsyms, struct pmu_span *name)
{
    const char *tag = pmu_span_ends(*name, "]") ? memchr(name->at, '[', name->size) : NULL;
    if (!tag)
        return &kallsyms->symbols;
    size_t size = (size_t)(tag - name->at);
    struct pmu_span module = pmu_span(tag + 1, name->size - size - strlen("[]"));
    *name = pmu_span_trim(pmu_span_head(*name, size));
    uint32_t id = pmu_strings_intern(&kallsyms->module_names, module);
    pmu_vec_extend_to(&kallsyms->modules, (size_t)id + 1);
    return &kallsyms->modules.at[id];
}

static void add_symbol(struct pmu_kallsyms *kallsyms, struct pmu_span line)
{
    uint64_t address = 0;
    if (!take_address(&line, &address) || !address || line.size < strlen(" T x") ||
        line.at[2] != ' ')
        return;
    char type = line.at[1];
    struct pmu_span name = pmu_span_trim(pmu_span_after(line, strlen(" T ")));
    if (pmu_span_is(name, "_text"))
        kallsyms->text_address = address;
    if (pmu_span_is(name, "_stext"))
        kallsyms->stext_address = address;
    struct pmu_symbol_table *table = take_table(kallsyms, &name);
    if (!name.size || name.at[0] == '$' ||
        (type != 't' && type != 'T' && !strchr("wWdDbBrR", type)))
        return;
    const char *kept = pmu_arena_copy(&kallsyms->names, name).at;
    *pmu_new_entry(table) = (struct pmu_table_entry){address, MAX_SYMBOL_SIZE, kept};
}

static void seal(struct pmu_symbol_table *table, bool keep_mangled)
{
    table->keep_mangled = keep_mangled;
    pmu_symbol_table_seal(table, PMU_ALIAS_LAST);
    if (table->entries.count) {
        table->origin = table->entries.at[0].address;
        table->entries.at[table->entries.count - 1].size = LAST_SYMBOL_SIZE;
    }
}

// Only the names are kept of the text, which comes in small parts and so stays in the cache.
static struct pmu_error *add_lines(struct pmu_kallsyms *kallsyms, struct pmu_input *input)
{
    for (;;) {
        struct pmu_span lines;
        PMU_TRY(pmu_input_peek(input, PART_SIZE, &lines));
        if (!lines.size)
            return NULL;
        char separator = memchr(lines.at, '\n', lines.size) ? '\n' : '\r';
        const char *last = memrchr(lines.at, separator, lines.size);
        if (last && lines.size >= PART_SIZE)
            lines.size = (size_t)(last + 1 - lines.at);
        pmu_input_skip(input, lines.size);
        pmu_span_take(&lines, "\xef\xbb\xbf");
        pmu_each_part (line, lines, separator)
            add_symbol(kallsyms, line);
    }
}

struct pmu_error *pmu_kallsyms_read(struct pmu_input *input, bool keep_mangled,
                                    struct pmu_kallsyms **result)
{
    struct pmu_kallsyms *kallsyms = PMU_NEW(struct pmu_kallsyms);
    // Large blocks come in huge pages, which cost less to touch.
    pmu_vec_reserve(&kallsyms->symbols.entries, USUAL_COUNT);
    kallsyms->names.block_size = NAME_BLOCK_SIZE;
    struct pmu_error *error = add_lines(kallsyms, input);
    if (error) {
        pmu_kallsyms_destroy(kallsyms);
        return error;
    }
    seal(&kallsyms->symbols, keep_mangled);
    pmu_each (table, &kallsyms->modules)
        seal(table, keep_mangled);
    *result = kallsyms;
    return NULL;
}

uint64_t pmu_kallsyms_anchor(const struct pmu_kallsyms *kallsyms, const char *name)
{
    if (strcmp(name, "_text") == 0)
        return kallsyms->text_address;
    return strcmp(name, "_stext") == 0 ? kallsyms->stext_address : 0;
}

struct pmu_symbol_table *pmu_kallsyms_module(const struct pmu_kallsyms *kallsyms, const char *name)
{
    uint32_t id = pmu_strings_find(&kallsyms->module_names, pmu_span_of(name));
    return id < kallsyms->modules.count && kallsyms->modules.at[id].entries.count
               ? &kallsyms->modules.at[id]
               : NULL;
}
