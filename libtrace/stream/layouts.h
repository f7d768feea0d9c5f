// Which struct each kind of chunk holds rows of, and which member each column is. The writer and
// the reader both work from these tables, and pmu-format(5) lists the same.
#pragma once

#include "libtrace/model/catalog.h"

// In the order in which they are written, so that a row follows all that it refers to.
enum pmu_dictionary {
    PMU_NO_DICTIONARY,
    PMU_STRINGS,
    PMU_REMARKS,
    PMU_EVENTS,
    PMU_LOSSES,
    PMU_THREADS,
    PMU_MODULES,
    PMU_MAPPINGS,
    PMU_LOCATIONS,
    PMU_FRAMES,
    PMU_EDGES,
    PMU_IMAGES,
    PMU_SEGMENTS,
    PMU_SYMBOLS,
    PMU_SCOPES,
    PMU_NAMINGS,
    PMU_CODE_LINES,
    PMU_CODE,
    PMU_SOURCES,
    PMU_DICTIONARY_LIMIT,
};

// A member of 4 or 8 bytes is stored as its bits; a struct pmu_span as a string.
struct pmu_member {
    size_t offset, size;
    bool is_span;
    bool is_skippable;       // a number that older readers may pass over
    unsigned drifting_words; // see pmu_encode_strings()
    enum pmu_dictionary refers_to;
    uint32_t limit; // of an enumeration; 0 for none
};

struct pmu_layout {
    const char *type; // of the chunk
    size_t row_size;
    const struct pmu_member *members; // by column id
    unsigned member_count;
    size_t in_catalog; // the offset of a dictionary's set
    bool has_edges;    // and so is read only for a sink that wants branches
};

extern const struct pmu_layout pmu_dictionary_layouts[PMU_DICTIONARY_LIMIT];

// The rows of any dictionary but the strings.
static inline struct pmu_set *pmu_dictionary_rows(struct pmu_catalog *catalog,
                                                  enum pmu_dictionary dictionary)
{
    return (struct pmu_set *)(void *)((char *)catalog +
                                      pmu_dictionary_layouts[dictionary].in_catalog);
}

// The dictionary that a sample field's ids are from, if it holds ids.
enum pmu_dictionary pmu_dictionary_of_field(enum pmu_field field);

extern const struct pmu_layout pmu_count_layout;          // struct pmu_count
extern const struct pmu_layout pmu_total_layout;          // struct pmu_total_row
extern const struct pmu_layout pmu_function_total_layout; // struct pmu_function_total
extern const struct pmu_layout pmu_record_layout;         // struct pmu_record

// A table is stored as its columns, its cells row after row, its notes, and last its kind.
struct pmu_heading_row {
    struct pmu_span name, label;
    uint32_t role, flags, decimals;
};

struct pmu_cell_row {
    struct pmu_span text;
    uint64_t bits;
    uint32_t kind;
};

struct pmu_note_row {
    struct pmu_span key, text;
    uint64_t total;
    uint32_t kind;
};

extern const struct pmu_layout pmu_heading_layout, pmu_cell_layout, pmu_note_layout;
extern const struct pmu_layout pmu_table_kind_layout; // struct pmu_span

// The one row of the chunk that ends a run.
struct pmu_end_row {
    uint64_t samples, counts, records, tables;
};

extern const struct pmu_layout pmu_end_layout;
