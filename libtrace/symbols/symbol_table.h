// The symbols of one module, by address, from whatever source. A zeroed table is empty.
// Add the entries, seal the table, and then look things up.
#pragma once

#include "libtrace/base/buffer.h"
#include "libtrace/base/strings.h"

// In order of preference among aliases.
enum pmu_binding {
    PMU_BINDING_WEAK,
    PMU_BINDING_LOCAL,
    PMU_BINDING_GLOBAL,
};

enum {
    PMU_FILE_BITS = 27
};

// A kernel has over 100,000, so they are kept small.
struct pmu_table_entry {
    uint64_t address;
    uint64_t size;    // if not `is_sized`, at most this; sealing cuts it at the next entry
    const char *name; // as in the file; it must outlive the table
    uint32_t file : PMU_FILE_BITS; // of a local symbol: among the table's `files`, plus one
    uint32_t binding : 2;          // enum pmu_binding
    bool is_sized : 1;
    bool is_stub : 1; // shown with "@plt"

    // Kept by the table.
    bool is_spelled : 1; // see pmu_name_link
    uint32_t enclosing;  // the nearest earlier entry that covers this one's start, plus one
};

// Entries of one name are found through a hash table. Demangling is slow, so the key is at first
// the hash of a name's stem. Entries that share it are spelled out when one of them is asked about,
// and then have the id of their name.
struct pmu_name_link {
    uint32_t key;
    uint32_t next; // the next entry in its bucket, plus one
};

enum pmu_alias_rule {
    PMU_ALIAS_BEST, // sized, not weak, global, fewest leading underscores, longest, first
    PMU_ALIAS_LAST,
};

struct pmu_symbol_table {
    PMU_VEC(struct pmu_table_entry) entries;
    PMU_VEC(const char *) files; // of the sources
    bool keep_mangled;
    uint64_t origin; // what an address in a qualifier counts from

    // The addresses from `first_step` on, in equal steps: how many entries lie before each step.
    pmu_u32_vec rank_of_step;
    uint64_t first_step;
    unsigned step_shift;

    struct pmu_name_link *links; // by entry
    pmu_u32_vec buckets;         // the first entry of each, plus one
    struct pmu_strings names;    // that have been spelled out
    uint64_t digest;             // 0 until it is asked for
    struct pmu_buffer scratch;
};

void pmu_symbol_table_deinit(struct pmu_symbol_table *table);

// Room for one more entry. Filling it in place is quicker than pmu_vec_push().
static inline struct pmu_table_entry *pmu_new_entry(struct pmu_symbol_table *table)
{
    pmu_vec_reserve(&table->entries, 1);
    return &table->entries.at[table->entries.count++];
}

// Orders the entries, keeps one for each address, and drops labels inside functions.
void pmu_symbol_table_seal(struct pmu_symbol_table *table, enum pmu_alias_rule rule);

// How many entries start at or before an address.
size_t pmu_symbol_table_rank(const struct pmu_symbol_table *table, uint64_t address);

// The innermost entry that covers an address, or NULL.
struct pmu_table_entry *pmu_symbol_table_find(const struct pmu_symbol_table *table,
                                              uint64_t address);

enum {
    PMU_PREFETCH_STAGES = 4
};

// Looking up an address and its name misses the cache several times in a row. Going through each
// stage for many addresses first lets the misses overlap.
void pmu_symbol_table_prefetch(const struct pmu_symbol_table *table, uint64_t address,
                               unsigned stage);

// The name to show. It lasts until the table is next asked for a name.
const char *pmu_symbol_table_name(struct pmu_symbol_table *table,
                                  const struct pmu_table_entry *entry);

typedef PMU_VEC(const struct pmu_table_entry *) pmu_table_entries;

// Fills an empty list with the other entries that are shown with the same name.
void pmu_list_same_named(struct pmu_symbol_table *table, const struct pmu_table_entry *entry,
                         pmu_table_entries *others);

// A hash of all names and addresses, which tells builds apart that have no id.
uint64_t pmu_symbol_table_digest(struct pmu_symbol_table *table);
