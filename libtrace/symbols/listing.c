#include "libtrace/symbols/listing.h"

enum {
    LAST_SYMBOL_SIZE = 4096, // kallsyms gives no sizes, and the last symbol has no next to end it
    MAX_SYMBOL_SIZE = 1024 * 1024,
};

static const char *const anchors[] = {"_text", "_stext"};

void pmu_listing_destroy(struct pmu_listing *listing)
{
    if (!listing)
        return;
    pmu_buffer_deinit(&listing->text);
    pmu_symbol_table_deinit(&listing->symbols);
    pmu_strings_deinit(&listing->module_names);
    pmu_each (table, &listing->modules)
        pmu_symbol_table_deinit(table);
    pmu_vec_deinit(&listing->modules);
    pmu_map_deinit(&listing->address_of_anchor);
    free(listing);
}

// The text without any byte-order mark, and with a NUL after it.
static struct pmu_span lines_of(struct pmu_listing *listing)
{
    pmu_buffer_text(&listing->text);
    struct pmu_span text = pmu_buffer_span(&listing->text);
    pmu_span_take(&text, "\xef\xbb\xbf");
    return text;
}

// Removes a line, however it ends. Returns false if it is the last and has no end.
static bool take_line(struct pmu_span *rest, struct pmu_span *line)
{
    *line = pmu_span_head(*rest, strcspn(rest->at, "\r\n"));
    bool is_ended = line->size < rest->size;
    *rest = pmu_span_after(*rest, line->size + 1);
    return is_ended;
}

// Ends a name where it lies in the text.
static const char *terminate(struct pmu_listing *listing, struct pmu_span name)
{
    listing->text.at[(size_t)(name.at - listing->text.at) + name.size] = '\0';
    return name.at;
}

static struct pmu_symbol_table *table_of_module(struct pmu_listing *listing, struct pmu_span tag)
{
    if (!pmu_span_take(&tag, "[") || !pmu_span_ends(tag, "]"))
        return &listing->symbols;
    uint32_t id = pmu_strings_intern(&listing->module_names, pmu_span_head(tag, tag.size - 1));
    pmu_vec_extend_to(&listing->modules, (size_t)id + 1);
    return &listing->modules.at[id];
}

// A kernel has over 100,000 lines, so these go by the fixed layout and not word by word.
static void add_kernel_symbol(struct pmu_listing *listing, struct pmu_span line)
{
    size_t digits = strspn(line.at, "0123456789abcdef");
    if (digits > 2 * sizeof(uint64_t) || line.size < digits + strlen(" T x"))
        return;
    uint64_t address = 0;
    for (size_t i = 0; i < digits; i++)
        address = address << 4 | (uint64_t)((line.at[i] & 0xf) + 9 * (line.at[i] >> 6));
    char type = line.at[digits + 1];
    line = pmu_span_after(line, digits + strlen(" T "));
    struct pmu_span name = pmu_span_head(line, strcspn(line.at, " \t\r\n"));
    if (!address || !name.size || name.at[0] == '$')
        return;
    for (size_t i = 0; name.size <= strlen("_stext") && i < PMU_COUNT_OF(anchors); i++)
        if (pmu_span_is(name, anchors[i]))
            *pmu_map_slot(&listing->address_of_anchor, i) = address;
    if (type != 't' && type != 'T' && !strchr("wWdDbBrR", type))
        return;
    struct pmu_symbol_table *table =
        name.size == line.size
            ? &listing->symbols
            : table_of_module(listing, pmu_span_trim(pmu_span_after(line, name.size)));
    pmu_vec_push(&table->entries, (struct pmu_table_entry){.address = address,
                                                           .size = MAX_SYMBOL_SIZE,
                                                           .name = terminate(listing, name)});
}

static void seal_kernel_table(struct pmu_symbol_table *table, bool keep_mangled)
{
    table->keep_mangled = keep_mangled;
    pmu_symbol_table_seal(table, PMU_ALIAS_LAST);
    if (table->entries.count) {
        table->origin = table->entries.at[0].address;
        table->entries.at[table->entries.count - 1].size = LAST_SYMBOL_SIZE;
    }
}

void pmu_parse_kallsyms(struct pmu_listing *listing, bool keep_mangled)
{
    for (struct pmu_span rest = lines_of(listing), line; rest.size;) {
        take_line(&rest, &line);
        add_kernel_symbol(listing, line);
    }
    seal_kernel_table(&listing->symbols, keep_mangled);
    pmu_each (table, &listing->modules)
        seal_kernel_table(table, keep_mangled);
}

void pmu_parse_jit_map(struct pmu_listing *listing, bool is_complete)
{
    for (struct pmu_span rest = lines_of(listing), line; rest.size;) {
        struct pmu_table_entry entry = {.is_sized = true};
        if ((!take_line(&rest, &line) && !is_complete) ||
            !pmu_parse_hex(pmu_span_take_word(&line), &entry.address) ||
            !pmu_parse_hex(pmu_span_take_word(&line), &entry.size) || !pmu_span_trim(line).size)
            continue;
        entry.name = terminate(listing, pmu_span_trim(line));
        pmu_vec_push(&listing->symbols.entries, entry);
    }
    listing->symbols.keep_mangled = true;
    pmu_symbol_table_seal(&listing->symbols, PMU_ALIAS_LAST);
}

uint64_t pmu_kallsyms_anchor(struct pmu_listing *listing, const char *name)
{
    for (size_t i = 0; i < PMU_COUNT_OF(anchors); i++)
        if (strcmp(name, anchors[i]) == 0)
            return *pmu_map_slot(&listing->address_of_anchor, i);
    return 0;
}

struct pmu_symbol_table *pmu_kallsyms_module(const struct pmu_listing *listing, const char *name)
{
    uint32_t id = pmu_strings_find(&listing->module_names, pmu_span_of(name));
    return id < listing->modules.count && listing->modules.at[id].entries.count
               ? &listing->modules.at[id]
               : NULL;
}
