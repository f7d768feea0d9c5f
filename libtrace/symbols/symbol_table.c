#include "libtrace/symbols/symbol_table.h"

#include <xxhash.h>

#include "libtrace/base/search.h"
#include "libtrace/base/sort.h"
#include "libtrace/symbols/demangle.h"

enum {
    PREFETCH_DISTANCE = 8,
    STRAY_SHARE = 16, // one entry in so many at each end may lie far from the others
};

void pmu_symbol_table_deinit(struct pmu_symbol_table *table)
{
    pmu_vec_deinit(&table->entries);
    pmu_vec_deinit(&table->rank_of_step);
    pmu_strings_deinit(&table->names);
    pmu_vec_deinit(&table->files);
    free(table->links);
    pmu_vec_deinit(&table->buckets);
    pmu_buffer_deinit(&table->scratch);
}

const char *pmu_symbol_table_name(struct pmu_symbol_table *table,
                                  const struct pmu_table_entry *entry)
{
    if (entry->is_spelled)
        return pmu_strings_get(&table->names, table->links[entry - table->entries.at].key).at;
    table->scratch.count = 0;
    if (table->keep_mangled)
        pmu_put(&table->scratch, entry->name);
    else
        pmu_put_demangled(&table->scratch, entry->name);
    if (entry->is_stub)
        pmu_put(&table->scratch, "@plt");
    return pmu_buffer_text(&table->scratch);
}

static bool is_better_alias(struct pmu_symbol_table *table, const struct pmu_table_entry *new,
                            const struct pmu_table_entry *old)
{
    if (new->is_sized != old->is_sized)
        return new->is_sized;
    if (new->binding != old->binding)
        return new->binding > old->binding;
    if (pmu_are_variants(new->name, old->name))
        return false;
    const char *name = pmu_symbol_table_name(table, old);
    size_t underscores = strspn(name, "_"), length = strlen(name);
    name = pmu_symbol_table_name(table, new);
    return strspn(name, "_") != underscores ? strspn(name, "_") < underscores
                                            : strlen(name) > length;
}

// Aliases stay in the order of the file. A kernel's list is in order already.
static void sort_by_address(struct pmu_symbol_table *table)
{
    size_t in_order = 1;
    while (in_order < table->entries.count &&
           table->entries.at[in_order - 1].address <= table->entries.at[in_order].address)
        in_order++;
    if (in_order < table->entries.count)
        pmu_vec_sort_by(&table->entries, address);
}

// Of the entry of this rank and those that enclose it, the rank of the first to cover an address.
static uint32_t covering(const struct pmu_symbol_table *table, size_t rank, uint64_t address)
{
    const struct pmu_table_entry *entries = table->entries.at;
    while (rank && address - entries[rank - 1].address >= entries[rank - 1].size)
        rank = entries[rank - 1].enclosing;
    return (uint32_t)rank;
}

static size_t step_of(const struct pmu_symbol_table *table, uint64_t address)
{
    uint64_t step = (PMU_MAX(address, table->first_step) - table->first_step) >> table->step_shift;
    return PMU_MIN(step, table->entries.count - 1);
}

// With about one step for each entry, a search touches one or two entries and not twenty. Strays,
// such as a kernel's per-CPU variables, lie in the first and the last step.
static void index_steps(struct pmu_symbol_table *table)
{
    const struct pmu_table_entry *entries = table->entries.at;
    size_t count = table->entries.count, strays = count / STRAY_SHARE;
    uint64_t low = entries[strays].address, span = entries[count - 1 - strays].address - low;
    table->first_step = PMU_MAX(entries[0].address, low - PMU_MIN(low, span / 4));
    while (span >> table->step_shift > count / 2)
        table->step_shift++;
    pmu_vec_extend_to(&table->rank_of_step, count + 1);
    uint32_t *ranks = table->rank_of_step.at;
    for (size_t i = 0; i < count; i++)
        ranks[step_of(table, entries[i].address) + 1]++;
    for (size_t step = 1; step <= count; step++)
        ranks[step] += ranks[step - 1];
}

static uint32_t *bucket_of(const struct pmu_symbol_table *table, uint32_t key)
{
    uint64_t hash = key * PMU_HASH_FACTOR >> 32;
    return &table->buckets.at[hash * table->buckets.count >> 32];
}

static void link_entry(struct pmu_symbol_table *table, size_t position, uint32_t key)
{
    uint32_t *first = bucket_of(table, key);
    table->links[position] = (struct pmu_name_link){key, *first};
    *first = (uint32_t)position + 1;
}

// The names are scattered over a large file, so each is fetched ahead of its turn.
static void index_stems(struct pmu_symbol_table *table)
{
    const struct pmu_table_entry *entries = table->entries.at;
    size_t count = table->entries.count;
    table->links = pmu_resize(NULL, count, sizeof(*table->links));
    pmu_vec_extend_to(&table->buckets, count);
    for (size_t i = 0; i < count; i++) {
        __builtin_prefetch(entries[PMU_MIN(i + PREFETCH_DISTANCE, count - 1)].name);
        table->links[i].key = (uint32_t)pmu_name_stem(entries[i].name);
    }
    for (size_t i = 0; i < count; i++)
        link_entry(table, i, table->links[i].key);
}

void pmu_symbol_table_seal(struct pmu_symbol_table *table, enum pmu_alias_rule rule)
{
    sort_by_address(table);
    struct pmu_table_entry *entries = table->entries.at;
    size_t kept = 0, count = table->entries.count;
    for (size_t next = 0; next < count;) {
        struct pmu_table_entry *best = &entries[next++];
        for (; next < count && entries[next].address == best->address; next++)
            if (rule == PMU_ALIAS_LAST || is_better_alias(table, &entries[next], best))
                best = &entries[next];
        struct pmu_table_entry *entry = &entries[kept];
        if (entry != best)
            *entry = *best;
        if (!entry->is_sized && next < count)
            entry->size = PMU_MIN(entry->size, entries[next].address - entry->address);
        entry->enclosing = covering(table, kept, entry->address);
        kept += entry->size && (entry->is_sized || !entry->enclosing);
    }
    table->entries.count = kept;
    if (kept) {
        index_steps(table);
        index_stems(table);
    }
}

size_t pmu_symbol_table_rank(const struct pmu_symbol_table *table, uint64_t address)
{
    if (!table->entries.count)
        return 0;
    const uint32_t *ranks = &table->rank_of_step.at[step_of(table, address)];
    const struct pmu_table_entry *entries = &table->entries.at[ranks[0]];
    return ranks[0] + PMU_FIRST_WHERE(i, ranks[1] - ranks[0], entries[i].address > address);
}

struct pmu_table_entry *pmu_symbol_table_find(const struct pmu_symbol_table *table,
                                              uint64_t address)
{
    uint32_t rank = covering(table, pmu_symbol_table_rank(table, address), address);
    return rank ? &table->entries.at[rank - 1] : NULL;
}

void pmu_symbol_table_prefetch(const struct pmu_symbol_table *table, uint64_t address,
                               unsigned stage)
{
    if (!table->entries.count)
        return;
    const uint32_t *ranks = &table->rank_of_step.at[step_of(table, address)];
    if (stage == 0) {
        __builtin_prefetch(ranks);
        return;
    }
    size_t rank = stage == 1 ? ranks[0] : pmu_symbol_table_rank(table, address);
    const struct pmu_table_entry *entry = &table->entries.at[rank - !!rank];
    const struct pmu_name_link *link = &table->links[rank - !!rank];
    if (stage == 1) {
        __builtin_prefetch(entry);
        __builtin_prefetch(&table->entries.at[ranks[1]]);
        __builtin_prefetch(link);
    } else if (stage == 2) {
        __builtin_prefetch(entry->name);
        __builtin_prefetch(bucket_of(table, link->key));
    } else {
        __builtin_prefetch(&table->links[*bucket_of(table, link->key) - 1]);
        __builtin_prefetch(&table->links[link->next - !!link->next]);
    }
}

static void list_same_keyed(const struct pmu_symbol_table *table,
                            const struct pmu_table_entry *entry, pmu_table_entries *others)
{
    uint32_t key = table->links[entry - table->entries.at].key;
    for (uint32_t rank = *bucket_of(table, key); rank; rank = table->links[rank - 1].next) {
        const struct pmu_table_entry *other = &table->entries.at[rank - 1];
        if (table->links[rank - 1].key == key && other != entry &&
            other->is_spelled == entry->is_spelled)
            pmu_vec_push(others, other);
    }
}

// Links the entries with a stem by their names instead.
static void spell_out(struct pmu_symbol_table *table, uint32_t stem)
{
    PMU_AUTO(pmu_free_at) pmu_u32_vec taken = {0};
    for (uint32_t *rank = bucket_of(table, stem); *rank;) {
        struct pmu_name_link *link = &table->links[*rank - 1];
        if (link->key == stem && !table->entries.at[*rank - 1].is_spelled) {
            pmu_vec_push(&taken, *rank - 1);
            *rank = link->next;
        } else {
            rank = &link->next;
        }
    }
    pmu_each (position, &taken) {
        struct pmu_table_entry *entry = &table->entries.at[*position];
        struct pmu_span name = pmu_span_of(pmu_symbol_table_name(table, entry));
        link_entry(table, *position, pmu_strings_intern(&table->names, name));
        entry->is_spelled = true;
    }
}

void pmu_list_same_named(struct pmu_symbol_table *table, const struct pmu_table_entry *entry,
                         pmu_table_entries *others)
{
    list_same_keyed(table, entry, others);
    if (!others->count || entry->is_spelled)
        return;
    spell_out(table, table->links[entry - table->entries.at].key);
    others->count = 0;
    list_same_keyed(table, entry, others);
}

uint64_t pmu_symbol_table_digest(struct pmu_symbol_table *table)
{
    if (table->digest)
        return table->digest;
    pmu_each (entry, &table->entries)
        table->digest = XXH3_64bits_withSeed(entry->name, strlen(entry->name),
                                             table->digest + entry->address - table->origin);
    return table->digest;
}
