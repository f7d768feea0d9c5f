#include "libtrace/symbols/symbol_table.h"

#include <xxhash.h>

#include "libtrace/symbols/demangle.h"

enum {
    PREFETCH_DISTANCE = 8,
    DIGIT_BITS = 9,
    DIGITS = 1 << DIGIT_BITS,
};

void pmu_symbol_table_deinit(struct pmu_symbol_table *table)
{
    pmu_vec_deinit(&table->entries);
    pmu_vec_deinit(&table->rank_of_step);
    pmu_strings_deinit(&table->names);
    pmu_vec_deinit(&table->uses_of_name);
    pmu_vec_deinit(&table->first_of_stem);
    pmu_buffer_deinit(&table->scratch);
}

static const char *spell(struct pmu_symbol_table *table, const struct pmu_table_entry *entry)
{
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
    if (strcmp(new->name, old->name) == 0)
        return false;
    const char *name = spell(table, old);
    size_t underscores = strspn(name, "_"), length = strlen(name);
    name = spell(table, new);
    return strspn(name, "_") != underscores ? strspn(name, "_") < underscores
                                            : strlen(name) > length;
}

// One pass of a radix sort, by the digit at `shift` of the distance from the `lowest` address.
static void distribute(const struct pmu_table_entry *from, struct pmu_table_entry *to, size_t count,
                       uint64_t lowest, unsigned shift)
{
    uint32_t starts[DIGITS + 1] = {0};
    for (size_t i = 0; i < count; i++)
        starts[((from[i].address - lowest) >> shift) % DIGITS + 1]++;
    for (size_t digit = 1; digit < DIGITS; digit++)
        starts[digit] += starts[digit - 1];
    for (size_t i = 0; i < count; i++)
        to[starts[((from[i].address - lowest) >> shift) % DIGITS]++] = from[i];
}

// Aliases stay in the order of the file. With qsort(), this was most of the cost of a short report.
static void sort_by_address(struct pmu_symbol_table *table)
{
    size_t count = table->entries.count;
    uint64_t lowest = UINT64_MAX, highest = 0;
    bool is_sorted = true;
    pmu_each (entry, &table->entries) {
        is_sorted &= highest <= entry->address;
        lowest = PMU_MIN(lowest, entry->address);
        highest = PMU_MAX(highest, entry->address);
    }
    if (is_sorted)
        return;
    PMU_AUTO_FREE struct pmu_table_entry *spare = pmu_resize(NULL, count, sizeof(*spare));
    for (unsigned shift = 0; shift < 64 && (highest - lowest) >> shift; shift += DIGIT_BITS) {
        struct pmu_table_entry *distributed = spare;
        distribute(table->entries.at, distributed, count, lowest, shift);
        spare = table->entries.at;
        table->entries.at = distributed;
    }
    table->entries.capacity = count;
}

// Of the entry of this rank and those that enclose it, the rank of the first to cover an address.
static uint32_t covering(const struct pmu_symbol_table *table, size_t rank, uint64_t address)
{
    const struct pmu_table_entry *entries = table->entries.at;
    while (rank && address - entries[rank - 1].address >= entries[rank - 1].size)
        rank = entries[rank - 1].enclosing;
    return (uint32_t)rank;
}

// With about one step for each entry, a search touches one or two entries and not twenty.
static void index_steps(struct pmu_symbol_table *table)
{
    const struct pmu_table_entry *entries = table->entries.at;
    size_t count = table->entries.count;
    while ((entries[count - 1].address - entries[0].address) >> table->step_shift > count)
        table->step_shift++;
    for (uint32_t rank = 0; rank < count; rank++) {
        uint64_t step = (entries[rank].address - entries[0].address) >> table->step_shift;
        while (table->rank_of_step.count <= step)
            pmu_vec_push(&table->rank_of_step, rank);
    }
    pmu_vec_push(&table->rank_of_step, (uint32_t)count);
}

// The first of the list of entries that may have the same name as `entry`, plus one.
static uint32_t *first_of_stem(const struct pmu_symbol_table *table,
                               const struct pmu_table_entry *entry)
{
    uint64_t hash = (uint32_t)pmu_name_stem(entry->name);
    return &table->first_of_stem.at[hash * table->first_of_stem.count >> 32];
}

// The names are scattered over a large file, so each is fetched ahead of its turn.
static void index_stems(struct pmu_symbol_table *table)
{
    struct pmu_table_entry *entries = table->entries.at;
    size_t count = table->entries.count;
    pmu_vec_extend_to(&table->first_of_stem, count);
    for (size_t i = 0; i < count; i++) {
        __builtin_prefetch(entries[PMU_MIN(i + PREFETCH_DISTANCE, count - 1)].name);
        uint32_t *first = first_of_stem(table, &entries[i]);
        entries[i].same_stem = *first;
        *first = (uint32_t)i + 1;
    }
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
        struct pmu_table_entry *entry = memmove(&entries[kept], best, sizeof(*best));
        if (!entry->is_sized && next < count)
            entry->size = PMU_MIN(entry->size, entries[next].address - entry->address);
        entry->enclosing = covering(table, kept, entry->address);
        kept += entry->size && (entry->is_sized || !entry->enclosing);
    }
    table->entries.count = kept;
    if (kept)
        index_steps(table);
    if (kept && entries[0].name)
        index_stems(table);
}

size_t pmu_symbol_table_rank(const struct pmu_symbol_table *table, uint64_t address)
{
    if (!table->entries.count || address < table->entries.at[0].address)
        return 0;
    uint64_t step = (address - table->entries.at[0].address) >> table->step_shift;
    if (step >= table->rank_of_step.count - 1)
        return table->entries.count;
    size_t low = table->rank_of_step.at[step], high = table->rank_of_step.at[step + 1];
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (table->entries.at[middle].address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct pmu_table_entry *pmu_symbol_table_find(const struct pmu_symbol_table *table,
                                              uint64_t address)
{
    uint32_t rank = covering(table, pmu_symbol_table_rank(table, address), address);
    return rank ? &table->entries.at[rank - 1] : NULL;
}

const char *pmu_symbol_table_name(struct pmu_symbol_table *table, struct pmu_table_entry *entry)
{
    if (!entry->shown) {
        entry->shown = pmu_strings_intern(&table->names, pmu_span_of(spell(table, entry)));
        pmu_vec_extend_to(&table->uses_of_name, (size_t)entry->shown + 1);
        table->uses_of_name.at[entry->shown]++;
    }
    return pmu_strings_get(&table->names, entry->shown).at;
}

void pmu_list_same_named(struct pmu_symbol_table *table, struct pmu_table_entry *entry,
                         pmu_table_entries *others)
{
    uint32_t first = *first_of_stem(table, entry);
    for (uint32_t rank = entry->is_counted ? 0 : first; rank;) {
        struct pmu_table_entry *member = &table->entries.at[rank - 1];
        pmu_symbol_table_name(table, member);
        member->is_counted = true;
        rank = member->same_stem;
    }
    for (uint32_t rank = table->uses_of_name.at[entry->shown] > 1 ? first : 0; rank;) {
        const struct pmu_table_entry *other = &table->entries.at[rank - 1];
        if (other != entry && other->shown == entry->shown)
            pmu_vec_push(others, other);
        rank = other->same_stem;
    }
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
