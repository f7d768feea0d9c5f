#include "libtrace/symbols/kallsyms.h"

#include "libtrace/symbols/files.h"

enum {
    LAST_SYMBOL_SIZE = 4096, // the list gives no sizes, and the last symbol has no next to end it
    MAX_SYMBOL_SIZE = 1024 * 1024,
    SHORT_LINE_SIZE = 32, // the average is longer
};

void pmu_kallsyms_destroy(struct pmu_kallsyms *kallsyms)
{
    if (!kallsyms)
        return;
    pmu_buffer_deinit(&kallsyms->text);
    pmu_symbol_table_deinit(&kallsyms->symbols);
    pmu_strings_deinit(&kallsyms->module_names);
    pmu_each (table, &kallsyms->modules)
        pmu_symbol_table_deinit(table);
    pmu_vec_deinit(&kallsyms->modules);
    free(kallsyms);
}

// Removes the digits of an address. A kernel has over 100,000, so those of the usual width are read
// without a branch for each digit.
static bool take_address(struct pmu_span *line, uint64_t *address)
{
    const size_t width = 2 * sizeof(*address);
    if (line->size <= width || line->at[width] != ' ' || line->at[width / 2] == ' ')
        return pmu_parse_hex(pmu_span_take_word(line), address);
    uint8_t digits[2 * sizeof(*address)], faults = 0;
    for (size_t i = 0; i < width; i++) {
        uint8_t decimal = (uint8_t)(line->at[i] - '0'), letter = (uint8_t)(line->at[i] - 'a');
        faults |= (decimal > 9) & (letter > 5);
        digits[i] = decimal > 9 ? (uint8_t)(letter + 10) : decimal;
    }
    *address = 0;
    for (size_t i = 0; i < width; i += 2)
        *address = *address << 8 | (unsigned)(digits[i] << 4 | digits[i + 1]);
    *line = pmu_span_after(*line, width);
    return !faults;
}

// Removes the tag of a module from a name, and returns the table where the symbol belongs.
static struct pmu_symbol_table *take_table(struct pmu_kallsyms *kallsyms, struct pmu_span *name)
{
    struct pmu_span tag;
    if (!pmu_span_ends(*name, "]") || !pmu_span_cut(*name, '[', name, &tag))
        return &kallsyms->symbols;
    *name = pmu_span_trim(*name);
    uint32_t id = pmu_strings_intern(&kallsyms->module_names, pmu_span_head(tag, tag.size - 1));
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
    pmu_vec_push(&table->entries,
                 (struct pmu_table_entry){.address = address,
                                          .size = MAX_SYMBOL_SIZE,
                                          .name = pmu_end_in_place(&kallsyms->text, name)});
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

struct pmu_kallsyms *pmu_kallsyms_create(struct pmu_buffer text, bool keep_mangled)
{
    struct pmu_kallsyms *kallsyms = PMU_NEW(struct pmu_kallsyms);
    kallsyms->text = text;
    pmu_vec_reserve(&kallsyms->symbols.entries, text.count / SHORT_LINE_SIZE);
    for (struct pmu_span rest = pmu_plain_lines(&kallsyms->text), line; rest.size;) {
        pmu_span_cut(rest, '\n', &line, &rest);
        add_symbol(kallsyms, line);
    }
    seal(&kallsyms->symbols, keep_mangled);
    pmu_each (table, &kallsyms->modules)
        seal(table, keep_mangled);
    return kallsyms;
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
