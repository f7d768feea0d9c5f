// What an analysis makes and a renderer shows: named columns, rows of cells, and notes.
// A zeroed table is empty. It owns all of its text.
#pragma once

#include <math.h>

#include "libtrace/base/buffer.h"
#include "libtrace/model/notes.h"

enum pmu_cell_kind {
    PMU_CELL_MISSING,
    PMU_CELL_TEXT,
    PMU_CELL_COUNT,
    PMU_CELL_INTEGER,
    PMU_CELL_ADDRESS, // shown in hexadecimal
    PMU_CELL_REAL,    // finite
};

struct pmu_cell {
    enum pmu_cell_kind kind;
    union {
        const char *text; // from pmu_table_text()
        uint64_t count;   // or an address
        int64_t integer;
        double real;
    };
};

enum pmu_column_role {
    PMU_COLUMN_KEY,
    PMU_COLUMN_ADDITIVE, // may be summed over rows and tables
    PMU_COLUMN_DERIVED,  // may not
};

enum pmu_column_flag {
    PMU_COLUMN_HIDDEN = 1 << 0, // shown only if --fields asks, but kept in records
    PMU_COLUMN_SHARE = 1 << 1,  // a percentage that --percent-limit goes by
};

// How the formats for people set the cells of a column.
enum pmu_column_style {
    PMU_STYLE_PLAIN,   // in a key, text may be shortened like a name
    PMU_STYLE_PERCENT, // numbers get a percent sign
    PMU_STYLE_FIGURE,  // text such as "1.52 ± 0.03", which is aligned like a number
    PMU_STYLE_PROSE,   // may go on in further lines
    // The rest are code, in typewriter type.
    PMU_STYLE_NAME, // may be shortened
    PMU_STYLE_CODE, // may not
    PMU_STYLE_LINE, // of a listing, which may lose its end
};

struct pmu_column {
    const char *name;
    const char *label; // what formats for people show instead of the name, or NULL
    enum pmu_column_role role;
    unsigned flags;
    unsigned decimals; // of reals, in formats for people; 0 for about four significant digits

    // These are for people too, and are not stored.
    enum pmu_column_style style;
    const char *group; // a heading over this column and its neighbours with the same, or NULL
    unsigned spare;    // where room is short, the columns with the highest are left out; 0 never is
    bool is_sort_key;
};

// A piece of a title.
struct pmu_phrase {
    const char *text;
    bool is_code;
};

struct pmu_table {
    const char *kind; // who made it, such as "agg" or "lbr-hist"; NULL for a user's own
    PMU_VEC(struct pmu_column) columns;
    PMU_VEC(struct pmu_cell) cells; // row after row
    size_t row_count;
    pmu_u32_vec row_ids; // empty, or what its maker knows each row by; they move with the rows
    struct pmu_notes notes;
    struct pmu_strings texts;
    pmu_u32_vec column_of_text; // plus one: where the column of that name was last seen

    // For people.
    PMU_VEC(struct pmu_phrase) title; // what the table is
    const char *legend;               // what its marks mean, or NULL
    size_t summary_rows;              // how many of the last rows sum up the others, and stay last
};

#define PMU_AUTO_TABLE PMU_AUTO(pmu_table_deinit) struct pmu_table

void pmu_table_deinit(struct pmu_table *table);

// Makes the empty `copy` equal to `table`.
void pmu_table_copy(struct pmu_table *copy, const struct pmu_table *table);

// A copy of `text` that lasts as long as the table. Equal texts share one address.
const char *pmu_table_keep(struct pmu_table *table, struct pmu_span text);

// Appends to the title.
void pmu_table_add_phrase(struct pmu_table *table, const char *text, bool is_code);
// Its kind, title, legend and notes.
void pmu_table_copy_description(struct pmu_table *to, const struct pmu_table *from);

// Adds a column, copying its texts, and returns its number. Rows that are already there
// get a missing cell.
size_t pmu_table_add_column(struct pmu_table *table, struct pmu_column column);
// Adds several, for the cost of one. Returns the number of the first.
size_t pmu_table_add_columns(struct pmu_table *table, const struct pmu_column *columns,
                             size_t count);

void pmu_table_rename_column(struct pmu_table *table, size_t column, const char *name);

// Adds a row of missing cells. The pointer holds until the next row or column is added.
struct pmu_cell *pmu_table_add_row(struct pmu_table *table);

bool pmu_table_find_column(const struct pmu_table *table, const char *name, size_t *column);

static inline struct pmu_cell *pmu_table_row(const struct pmu_table *table, size_t row)
{
    return table->cells.at + row * table->columns.count;
}

// Keeps the rows whose numbers are listed, in that order.
void pmu_table_pick_rows(struct pmu_table *table, const size_t *rows, size_t count);

// Sorts rows, keeping ties in order. `compare` gets two rows and the context.
void pmu_table_sort(struct pmu_table *table,
                    int (*compare)(const struct pmu_cell *, const struct pmu_cell *, void *),
                    void *context);

static inline struct pmu_cell pmu_table_span(struct pmu_table *table, struct pmu_span text)
{
    return (struct pmu_cell){PMU_CELL_TEXT, .text = pmu_table_keep(table, text)};
}

// Missing if `text` is NULL.
static inline struct pmu_cell pmu_table_text(struct pmu_table *table, const char *text)
{
    return text ? pmu_table_span(table, pmu_span_of(text)) : (struct pmu_cell){0};
}

static inline struct pmu_cell pmu_cell_count(uint64_t count)
{
    return (struct pmu_cell){PMU_CELL_COUNT, .count = count};
}

static inline struct pmu_cell pmu_cell_integer(int64_t integer)
{
    return (struct pmu_cell){PMU_CELL_INTEGER, .integer = integer};
}

static inline struct pmu_cell pmu_cell_address(uint64_t address)
{
    return (struct pmu_cell){PMU_CELL_ADDRESS, .count = address};
}

// Missing if `real` is not finite, as after a division by zero.
static inline struct pmu_cell pmu_cell_real(double real)
{
    return isfinite(real) ? (struct pmu_cell){PMU_CELL_REAL, .real = real} : (struct pmu_cell){0};
}

// The number that pmu_put_cell() writes as `text`, or else a missing cell.
struct pmu_cell pmu_cell_of_number(struct pmu_span text);

// False for a missing cell or text.
bool pmu_cell_number(struct pmu_cell cell, double *value);

// A total order: numbers by value, then text by bytes, then missing cells.
int pmu_cell_compare(struct pmu_cell a, struct pmu_cell b);

// The cell in full precision and unescaped; nothing if it is missing.
void pmu_put_cell(struct pmu_buffer *text, struct pmu_cell cell);
