// A reader of the record format that was written from pmu-format(5) alone and shares no code with
// the tools, so that the tests can hold the page and the tools to each other. At a fault it exits.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    TYPE_COUNT = 42,
    MAX_COLUMNS = 34
};
enum {
    WIDTH = 0x0f,
    IS_STRINGS = 0x10,
    IS_COMPRESSED = 0x20,
    RESERVED = 0x40,
    IS_SKIPPABLE = 0x80
};
enum {
    THREAD = 1,
    PERIOD = 3,
    BRANCH_COUNT = 8,
    BRANCH_EDGE = 9,
    LAST_BRANCH_COLUMN = 12
};

struct bytes {
    uint8_t *data;
    size_t size;
};

// A number, or a string of that many bytes.
struct value {
    uint64_t number;
    uint8_t *string;
};

struct column {
    const char *name;
    int name_size;
    char mark; // What follows the name in the schema.
    bool is_present;
    struct value *values; // Of the whole run, but in SMPL of the last chunk.
};

struct table {
    const char *type;
    struct column columns[MAX_COLUMNS];
    size_t column_count, rows;
};

struct coding {
    uint8_t id, form, method;
    uint64_t base;
    struct bytes data;
};

struct reader {
    const char *view;                                                          // For the callbacks.
    void (*on_column)(const struct table *table, const struct coding *coding); // Or NULL.
    void (*on_chunk)(struct reader *reader, const struct table *table, size_t rows);
    struct table tables[TYPE_COUNT];
    size_t partial_results; // That the run has completed.
    void **blocks;          // All that the run has allocated.
    size_t block_count;
};

// Empties the tables, and gives them their columns.
void second_clear(struct reader *reader);

// Reads all of standard input.
void second_read_stream(struct reader *reader);

// NULL for an unknown type.
struct table *second_find(struct reader *reader, const void *type);
bool second_is_samples(const struct table *table);
bool second_is_branch_column(const struct table *table, size_t id);

// The named column of the row with this id. Every column of id 0 is 0.
struct value second_get(struct reader *reader, const char *type, uint64_t id, const char *name);
uint64_t second_number(struct reader *reader, const char *type, uint64_t id, const char *name);
