// A table as it stands in a file, before its cells have types. A zeroed one is empty.
#pragma once

#include "formats/read/importer.h"
#include "formats/read/number_text.h"
#include "formats/read/text.h"
#include "formats/utf8.h"
#include "libtrace/aggregate/column_names.h"
#include "libtrace/aggregate/cost_columns.h"
#include "libtrace/metrics/definitions.h"

enum {
    PMU_MAX_TABLE_COLUMNS = 16 * 1024
};

#define PMU_MARKDOWN_FENCE "```"
#define PMU_EVENT_HEADINGS "event events counter event_name"

typedef PMU_VEC(struct pmu_span) pmu_span_vec;

struct pmu_raw_table {
    pmu_span_vec names; // each with a NUL after it
    pmu_span_vec cells; // row after row
    pmu_u64_vec lines;  // on which each row starts
    struct pmu_arena arena;
    char separator;
    struct pmu_number_format numbers;
    const struct pmu_import_options *options;
    PMU_VEC(bool) is_key; // by column

    // What our tsv and json say of themselves.
    bool is_ours, lacks_end, has_roles;
    const char *kind;
    struct pmu_list key_columns, additive_columns;
    struct pmu_notes notes;
};

#define PMU_AUTO_RAW_TABLE PMU_AUTO(pmu_raw_table_deinit) struct pmu_raw_table

void pmu_raw_table_deinit(struct pmu_raw_table *raw);

// Empty in the column SIZE_MAX, which stands for one that the table lacks.
static inline struct pmu_span pmu_raw_cell(const struct pmu_raw_table *raw, size_t row,
                                           size_t column)
{
    return column == SIZE_MAX ? pmu_span("", 0) : raw->cells.at[row * raw->names.count + column];
}

void pmu_raw_add_name(struct pmu_raw_table *raw, struct pmu_span name);

// Fails if the row has more cells than the header or fewer. Empty ones at the end do not count.
PMU_MUST_CHECK struct pmu_error *pmu_raw_add_row(struct pmu_raw_table *raw,
                                                 const pmu_span_vec *cells, uint64_t line);

// The first column whose name is among `words`, or SIZE_MAX.
size_t pmu_raw_find(const struct pmu_raw_table *raw, const char *words);

// Where the columns of pmu-agg's events begin, or SIZE_MAX if the table is no profile.
size_t pmu_raw_first_cost(const struct pmu_raw_table *raw);

// Whether none of our tools wrote it.
static inline bool pmu_raw_is_users(const struct pmu_raw_table *raw)
{
    return !raw->is_ours && pmu_raw_first_cost(raw) == SIZE_MAX;
}

// `sets` has a number for each row, which starts as 0. Gives other numbers to the rows of a set
// that differ in the column. Returns how many sets there then are.
size_t pmu_raw_divide(const struct pmu_raw_table *raw, size_t column, uint32_t *sets);

// How many different texts a column has, other than the empty one.
size_t pmu_raw_count_distinct(const struct pmu_raw_table *raw, size_t column);

// ---- Readers. Each takes one table off the front of `text`. ----

bool pmu_is_our_tsv(struct pmu_span text);
PMU_MUST_CHECK struct pmu_error *pmu_read_raw_tsv(struct pmu_raw_table *raw, struct pmu_text *text);
void pmu_read_tsv_note(struct pmu_raw_table *raw, struct pmu_span line, const char **text_key);

enum pmu_likeness pmu_recognize_json(struct pmu_span whole);
PMU_MUST_CHECK struct pmu_error *pmu_read_raw_json(struct pmu_raw_table *raw,
                                                   struct pmu_text *text);

// Anyone's CSV, TSV or pipe table. `separator` is 0 if it is to be told from the text.
enum pmu_likeness pmu_recognize_csv(struct pmu_span head);
PMU_MUST_CHECK struct pmu_error *pmu_read_raw_csv(struct pmu_raw_table *raw, struct pmu_text *text,
                                                  char separator);

// One row of such a table, with no look at what it means. Set `separator` and `arena`.
struct pmu_csv_record {
    pmu_span_vec cells;
    char separator;
    struct pmu_arena *arena; // for cells that are not as they stand in the text
    bool is_verbatim;        // pmu-agg wrote it, so its blanks are part of its names
    size_t filled;           // how many cells there are up to the last that is not empty
    uint64_t line;
    bool is_comment, has_open_quote;
};

#define PMU_AUTO_CSV_RECORD PMU_AUTO(pmu_free_at) struct pmu_csv_record

// Takes the next record that is neither empty nor a rule. False at the end.
bool pmu_take_csv_record(struct pmu_text *text, struct pmu_csv_record *record);

// ---- Cells ----

// A cell without the percent sign or unit after its number. It may be in `scratch`.
struct pmu_span pmu_number_in(struct pmu_span cell, struct pmu_buffer *scratch);
bool pmu_cell_is_number(struct pmu_span cell);

// What the cells of a column are, without those that stand for no value.
struct pmu_column_census {
    size_t numbers, texts;
    bool has_fractions; // or units
};

struct pmu_column_census pmu_raw_census(const struct pmu_raw_table *raw, size_t column);

static inline bool pmu_raw_holds_text(const struct pmu_raw_table *raw, size_t column)
{
    struct pmu_column_census census = pmu_raw_census(raw, column);
    return census.texts && census.texts >= census.numbers;
}

// A number, or the reason that there is none.
struct pmu_raw_value {
    struct pmu_decimal number;
    uint32_t status; // enum pmu_count_status
    struct pmu_span unit;
};

// False unless both units are of time.
bool pmu_convert_time(struct pmu_raw_value *value, struct pmu_span unit);

struct pmu_cell pmu_cell_of_decimal(struct pmu_decimal number);

// `name` is that of what it measures, and `unit` holds unless the cell has its own. An elapsed time
// with a unit comes in seconds.
PMU_MUST_CHECK struct pmu_error *pmu_raw_value(const struct pmu_raw_table *raw, size_t row,
                                               size_t column, struct pmu_span name,
                                               struct pmu_span unit, struct pmu_raw_value *value);

// ---- The roles of rows and columns ----

// Takes out the rows that sum up others, with a warning for each.
void pmu_raw_drop_summaries(struct pmu_raw_table *raw);

// Whether a column is a key by the rule of pmu-table(5).
bool pmu_raw_is_key(const struct pmu_raw_table *raw, size_t column, size_t first_measurement);

// Whether the times in a column step on evenly among rows with the same keys, as the ends of
// intervals do.
bool pmu_raw_steps_evenly(const struct pmu_raw_table *raw, size_t time);

// Whether a column holds names, even if one of them looks like a number.
bool pmu_holds_names(struct pmu_span name);

// Whether it holds an event, by its name or because the table has that event's samples.
bool pmu_raw_is_event(const struct pmu_raw_table *raw, struct pmu_span name);

// Sets `is_key`, for a table whose rows are not events.
void pmu_raw_find_keys(struct pmu_raw_table *raw);

// Once `is_key` is set: decides the decimal mark, and spells the numbers in keys plainly.
PMU_MUST_CHECK struct pmu_error *pmu_raw_settle_numbers(struct pmu_raw_table *raw);

// ---- What a raw table becomes ----

PMU_MUST_CHECK struct pmu_error *pmu_raw_to_table(struct pmu_raw_table *raw,
                                                  struct pmu_table *table);

// Whether its rows are events.
bool pmu_raw_has_counts(const struct pmu_raw_table *raw);

// Sends a run for each set of keys, or each column of values. Each gets the remarks of `model`.
PMU_MUST_CHECK struct pmu_error *pmu_raw_send_counts(struct pmu_raw_table *raw,
                                                     struct pmu_run *model, struct pmu_sink *sink);
