#include "libtrace/symbols/qualifier.h"

#include <inttypes.h>
#include <xxhash.h>

#include "libtrace/model/names.h"
#include "libtrace/symbols/demangle.h"
#include "libtrace/symbols/source_path.h"

enum {
    // Beyond this many symbols of one name, demangling or finding units is not worth the time.
    MAX_STUDIED_DUPLICATES = 64,
    HASH_DIGITS = 8,
};

typedef void trait(struct pmu_buffer *text, const struct pmu_symbol_table *table,
                   const struct pmu_table_entry *entry);

static void put_parameters(struct pmu_buffer *text, const struct pmu_symbol_table *table,
                           const struct pmu_table_entry *entry)
{
    (void)table;
    pmu_put_parameters(text, entry->name);
}

static void put_variant(struct pmu_buffer *text, const struct pmu_symbol_table *table,
                        const struct pmu_table_entry *entry)
{
    (void)table;
    pmu_put_variant(text, entry->name);
}

// For Rust, the symbol table's file is a numbered unit of code generation, which does not last.
static void put_file(struct pmu_buffer *text, const struct pmu_symbol_table *table,
                     const struct pmu_table_entry *entry)
{
    const char *file = entry->file ? table->files.at[entry->file - 1] : NULL;
    if (file && !strstr(file, "-cgu.") && !pmu_rust_hash(entry->name).size)
        pmu_put(text, file);
}

static void put_mangling(struct pmu_buffer *text, const struct pmu_table_entry *entry)
{
    struct pmu_span hash = pmu_rust_hash(entry->name), name = pmu_lasting_name(entry->name);
    if (hash.size)
        pmu_put_span(text, hash);
    else
        pmu_putf(text, "#%0*" PRIx32, HASH_DIGITS, (uint32_t)XXH3_64bits(name.at, name.size));
}

// Puts a trait of a symbol, if it has it and none of the others has the same.
static bool put_if_unique(struct pmu_buffer *text, const struct pmu_symbol_ref *symbol,
                          const pmu_table_entries *others, trait *put_trait)
{
    PMU_AUTO_BUFFER own = {0};
    PMU_AUTO_BUFFER theirs = {0};
    put_trait(&own, symbol->table, symbol->entry);
    if (!own.count)
        return false;
    pmu_each (other, others) {
        theirs.count = 0;
        put_trait(&theirs, symbol->table, *other);
        if (pmu_span_equal(pmu_buffer_span(&own), pmu_buffer_span(&theirs)))
            return false;
    }
    pmu_put_span(text, pmu_buffer_span(&own));
    return true;
}

// The symbol table has only the base names of files, but DWARF has their folders.
static bool put_unit_if_unique(struct pmu_buffer *text, const struct pmu_symbol_ref *symbol,
                               const pmu_table_entries *others)
{
    if (!symbol->binary || others->count >= MAX_STUDIED_DUPLICATES ||
        pmu_rust_hash(symbol->entry->name).size)
        return false;
    struct pmu_lines *lines = pmu_binary_lines(symbol->binary);
    PMU_AUTO_FREE char *own = lines ? pmu_lines_unit_path(lines, symbol->entry->address) : NULL;
    if (!own)
        return false;
    PMU_AUTO(pmu_list_deinit) struct pmu_list paths = {0};
    pmu_each (other, others) {
        char *path = pmu_lines_unit_path(lines, (*other)->address);
        if (path)
            pmu_vec_push(&paths, path);
    }
    if (pmu_list_has(&paths, own))
        return false;
    pmu_put(text, pmu_telling_suffix(own, &paths));
    return true;
}

// The mangled name, as far as that helps, and then the source among those that have the same one.
static bool put_mangling_and_source(struct pmu_buffer *text, const struct pmu_symbol_ref *symbol,
                                    const pmu_table_entries *others)
{
    PMU_AUTO(pmu_free_at) pmu_table_entries twins = {0};
    struct pmu_span name = pmu_lasting_name(symbol->entry->name);
    pmu_each (other, others) {
        if (pmu_span_equal(name, pmu_lasting_name((*other)->name)))
            pmu_vec_push(&twins, *other);
    }
    size_t start = text->count;
    if (twins.count < others->count) {
        put_mangling(text, symbol->entry);
        pmu_put(text, twins.count ? "; " : "");
    }
    if (!twins.count || put_if_unique(text, symbol, &twins, put_file) ||
        put_unit_if_unique(text, symbol, &twins))
        return true;
    text->count = start;
    return false;
}

static void put_address(struct pmu_buffer *text, const struct pmu_symbol_ref *symbol)
{
    pmu_putf(text, "0x%" PRIx64 "%c", symbol->entry->address - symbol->table->origin,
             PMU_BUILD_MARK);
    size_t digits = strspn(symbol->build, "0123456789abcdef");
    if (digits)
        pmu_put_bytes(text, symbol->build, PMU_MIN(digits, HASH_DIGITS));
    else
        pmu_putf(text, "%0*" PRIx32, HASH_DIGITS, (uint32_t)pmu_symbol_table_digest(symbol->table));
}

void pmu_put_qualifier(struct pmu_buffer *text, const struct pmu_symbol_ref *symbol)
{
    PMU_AUTO(pmu_free_at) pmu_table_entries others = {0};
    pmu_list_same_named(symbol->table, symbol->entry, &others);
    if (!others.count)
        return;
    if (others.count < MAX_STUDIED_DUPLICATES &&
        (put_if_unique(text, symbol, &others, put_parameters) ||
         put_if_unique(text, symbol, &others, put_variant)))
        return;
    if (!put_if_unique(text, symbol, &others, put_file) &&
        !put_mangling_and_source(text, symbol, &others))
        put_address(text, symbol);
}
