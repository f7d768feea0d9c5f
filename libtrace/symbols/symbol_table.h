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

struct pmu_table_entry {
    uint64_t address;
    uint64_t size;    // if not `is_sized`, at most this; sealing cuts it at the next entry
    const char *name; // as in the file; it must outlive the table. NULL in a table of bounds
    const char *file; // the source file of a local symbol, or NULL
    uint8_t binding;  // enum pmu_binding
    bool is_sized;
    bool is_stub; // shown with "@plt"

    // Kept by the table.
    bool is_counted;    // every entry that may have its name has been given its own
    uint32_t enclosing; // the nearest earlier entry that covers this one's start, plus one
    uint32_t same_stem; // the next entry that may have the same name, plus one
    uint32_t shown;     // its name among the table's `names`, once it has been worked out
};

enum pmu_alias_rule {
    PMU_ALIAS_BEST, // sized, not weak, global, fewest leading underscores, longest, first
    PMU_ALIAS_LAST,
};

struct pmu_symbol_table {
    PMU_VEC(struct pmu_table_entry) entries;
    bool keep_mangled;
    uint64_t origin; // what an address in a qualifier counts from

    // The addresses from the first entry on, in equal steps: how many entries lie before each step.
    pmu_u32_vec rank_of_step;
    unsigned step_shift;

    struct pmu_strings names;
    pmu_u32_vec uses_of_name;
    pmu_u32_vec first_of_stem; // hash buckets
    uint64_t digest;           // 0 until it is asked for
    struct pmu_buffer scratch;
};

void pmu_symbol_table_deinit(struct pmu_symbol_table *table);

// Orders the entries, keeps one for each address, and drops labels inside functions.
void pmu_symbol_table_seal(struct pmu_symbol_table *table, enum pmu_alias_rule rule);

// How many entries start at or before an address.
size_t pmu_symbol_table_rank(const struct pmu_symbol_table *table, uint64_t address);

// The innermost entry that covers an address, or NULL.
struct pmu_table_entry *pmu_symbol_table_find(const struct pmu_symbol_table *table,
                                              uint64_t address);

// The name to show. It lasts as long as the table.
const char *pmu_symbol_table_name(struct pmu_symbol_table *table, struct pmu_table_entry *entry);

typedef PMU_VEC(const struct pmu_table_entry *) pmu_table_entries;

// Appends the other entries that are shown with the same name.
void pmu_list_same_named(struct pmu_symbol_table *table, struct pmu_table_entry *entry,
                         pmu_table_entries *others);

// A hash of all names and addresses, which tells builds apart that have no id.
uint64_t pmu_symbol_table_digest(struct pmu_symbol_table *table);
