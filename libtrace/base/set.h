// An array of plain structs that can find a row by its contents, so that each distinct row gets
// a dense id: its position. Order is that of arrival, never of hashes. A zeroed set is empty.
//
// Rows are compared as bytes, so they must have no padding. A set is also a PMU_VEC: rows that
// are pushed are indexed at the next look-up, and cost nothing if there is none.
#pragma once

#include <stdbool.h>

#include "libtrace/base/vec.h"

#define PMU_NOT_FOUND UINT32_MAX
#define PMU_HASH_FACTOR 0x9e3779b97f4a7c15U // 2^64 over the golden ratio

struct pmu_index_slot {
    uint32_t hash;
    uint32_t position; // plus one; 0 marks a free slot
};

struct pmu_index {
    struct pmu_index_slot *slots;
    size_t mask; // the number of slots, less one
    size_t used;
};

// Makes room for one more entry.
void pmu_index_grow(struct pmu_index *index);

static inline bool pmu_index_is_full(const struct pmu_index *index)
{
    return index->used * 2 >= index->mask;
}

struct pmu_set {
    void *at;
    size_t count, capacity;
    struct pmu_index index;
    size_t indexed; // rows before this one are in the index
};

#define PMU_SET(type)       \
    union {                 \
        struct pmu_set any; \
        PMU_VEC(type);      \
    }

// The id of the row that equals *row, which is added if there is none.
#define pmu_set_intern(set, ...) \
    pmu_set_look_up(&(set)->any, 1 ? (__VA_ARGS__) : (set)->at, sizeof(*(set)->at), true)
// The id of the row that equals *row, or PMU_NOT_FOUND.
#define pmu_set_find(set, ...) \
    pmu_set_look_up(&(set)->any, 1 ? (__VA_ARGS__) : (set)->at, sizeof(*(set)->at), false)
// Interns `count` rows in their order, and faster than one by one where most are known.
#define pmu_set_intern_all(set, rows, count, ids) \
    pmu_set_look_up_all(&(set)->any, 1 ? (rows) : (set)->at, sizeof(*(set)->at), count, ids)
#define pmu_set_deinit(set) pmu_set_release(&(set)->any)

void pmu_set_release(struct pmu_set *set);

// Indexes the rows that were pushed, and makes room for one more.
void pmu_set_prepare(struct pmu_set *set, size_t row_size);

static inline uint64_t pmu_hash_mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * PMU_HASH_FACTOR;
    return hash ^ (hash >> 32);
}

static inline uint64_t pmu_word_of_row(const void *row, size_t size, size_t at)
{
    uint64_t word = 0;
    memcpy(&word, (const char *)row + at, PMU_MIN(sizeof(word), size - at));
    return word;
}

static inline uint32_t pmu_hash_row(const void *row, size_t size)
{
    uint64_t hash = 0;
    for (size_t at = 0; at < size; at += sizeof(uint64_t))
        hash = (hash + pmu_word_of_row(row, size, at)) * PMU_HASH_FACTOR;
    return (uint32_t)((hash ^ hash >> 32) * PMU_HASH_FACTOR >> 32);
}

// Unlike memcmp(), it does not branch.
static inline bool pmu_rows_differ(const void *a, const void *b, size_t size)
{
    uint64_t difference = 0;
    for (size_t at = 0; at < size; at += sizeof(uint64_t))
        difference |= pmu_word_of_row(a, size, at) ^ pmu_word_of_row(b, size, at);
    return difference;
}

// Inlined, so that the hash and the comparison are specialized for the size of the row.
__attribute__((always_inline)) static inline uint32_t
pmu_set_look_up(struct pmu_set *set, const void *row, size_t row_size, bool add)
{
    if (__builtin_expect(set->indexed < set->count || pmu_index_is_full(&set->index), 0))
        pmu_set_prepare(set, row_size);
    uint32_t hash = pmu_hash_row(row, row_size);
    size_t at = hash & set->index.mask;
    for (; set->index.slots[at].position; at = (at + 1) & set->index.mask) {
        struct pmu_index_slot slot = set->index.slots[at];
        if (slot.hash == hash &&
            memcmp((char *)set->at + (size_t)(slot.position - 1) * row_size, row, row_size) == 0)
            return slot.position - 1;
    }
    if (!add)
        return PMU_NOT_FOUND;
    if (set->count == set->capacity)
        set->at = pmu_vec_regrow(set->at, &set->capacity, set->count + 1, row_size);
    memcpy((char *)set->at + set->count * row_size, row, row_size);
    set->indexed = ++set->count;
    set->index.slots[at] = (struct pmu_index_slot){hash, (uint32_t)set->count};
    set->index.used++;
    return (uint32_t)set->count - 1;
}

// A look-up misses the cache twice: in the index and in the rows. Here each is a loop of its own
// with no branch to guess, so that the misses overlap. What they leave open is settled one by one.
__attribute__((always_inline)) static inline void pmu_set_look_up_all(struct pmu_set *set,
                                                                      const void *all_rows,
                                                                      size_t row_size, size_t count,
                                                                      uint32_t *ids)
{
    enum {
        STRIDE = 256
    };
    for (size_t start = 0; start < count; start += STRIDE) {
        const char *rows = (const char *)all_rows + start * row_size;
        uint32_t *guesses = ids + start, open[STRIDE];
        size_t size = PMU_MIN(STRIDE, count - start), open_count = 0;
        pmu_set_look_up(set, rows, row_size, true); // now there is an index, and a row 0
        const struct pmu_set known = *set;
        for (size_t i = 0; i < size; i++) {
            guesses[i] = pmu_hash_row(rows + i * row_size, row_size);
            __builtin_prefetch(&known.index.slots[guesses[i] & known.index.mask]);
        }
        for (size_t i = 0; i < size; i++) {
            size_t at = guesses[i] & known.index.mask;
            at = (at + (known.index.slots[at].hash != guesses[i])) & known.index.mask;
            guesses[i] = known.index.slots[at].position - (known.index.slots[at].position != 0);
            __builtin_prefetch((const char *)known.at + guesses[i] * row_size);
        }
        for (size_t i = 0; i < size; i++) {
            open[open_count] = (uint32_t)i;
            open_count += pmu_rows_differ((const char *)known.at + guesses[i] * row_size,
                                          rows + i * row_size, row_size);
        }
        for (size_t i = 0; i < open_count; i++)
            guesses[open[i]] = pmu_set_look_up(set, rows + open[i] * row_size, row_size, true);
    }
}
